"""Tools as MCP lists them, and the check of their arguments. Every session pays for each byte of the list."""

from collections.abc import Mapping
from functools import cache
from typing import Annotated, Any

import pydantic
from mcp import types
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from agentpost import InvalidInput
from agentpost.tools import TOOLS, Effect, Tool


class _TerseSchema(GenerateJsonSchema):
    """Without titles, which repeat the names, and without null, which means the same as leaving out."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> JsonSchemaValue:
        return super().default_schema(schema) if schema["default"] else self.generate_inner(schema["schema"])


@cache
def listed_tools() -> list[types.Tool]:
    return [_listed(tool) for tool in TOOLS.values()]


def checked_arguments(tool: Tool, arguments: Mapping[str, Any]) -> dict[str, Any]:
    try:
        given = {name: value for name, value in arguments.items() if value is not None}
        return dict(_model(tool.name).model_validate(given))
    except pydantic.ValidationError as error:
        # Not str(error): that would repeat the input, which may be huge or hold a secret.
        faults = "; ".join(f"{str(each['loc'][0])[:80]}: {each['msg']}" for each in error.errors()[:5])
        raise InvalidInput(f"{faults}. {tool.usage}") from None


def _unless_text(value: object, check: pydantic.ValidatorFunctionWrapHandler) -> object:
    """The tools themselves read a list that comes as text."""
    return value if isinstance(value, str) else check(value)


def _accepted(name: str, annotation: Any) -> Any:
    if name == "data":  # It is listed as JSON text, and a model may send the value itself.
        return Annotated[annotation, pydantic.SkipValidation]
    is_list = annotation in (list[str], list[str] | None)
    return Annotated[annotation, pydantic.WrapValidator(_unless_text)] if is_list else annotation


def _listed(tool: Tool) -> types.Tool:
    schema = _model(tool.name).model_json_schema(schema_generator=_TerseSchema)
    return types.Tool(
        name=tool.name,
        description=tool.description,
        input_schema={key: schema[key] for key in ("type", "properties", "required") if key in schema},
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect is Effect.READS,
            destructive_hint=tool.effect is Effect.OVERWRITES,
            open_world_hint=False,
        ),
    )


@cache
def _model(name: str) -> type[pydantic.BaseModel]:
    fields: dict[str, Any] = {
        each.name: (
            _accepted(each.name, each.annotation),
            ... if each.default is each.empty else each.default,
        )
        for each in TOOLS[name].parameters
    }
    return pydantic.create_model(name, __config__=pydantic.ConfigDict(extra="forbid"), **fields)
