"""Print each fact of the documented surface on a line, for the release that this runs under."""

import enum
import inspect
import json
import os
import re
import subprocess
import sys
import typing
import urllib.request
from importlib import import_module
from pathlib import Path

import anyio
from mcp import Client, StdioServerParameters

import agentpost
from agentpost_cli import catalogue, frame

COMMAND = [sys.executable, "-P", "-m", "agentpost_cli"]


def python_names():
    public = sorted(Path(agentpost.__file__).parent.glob("[!_]*.py"))
    for module in [agentpost, *(import_module(f"agentpost.{path.stem}") for path in public)]:
        for name in module.__all__:
            yield from described(f"{module.__name__}.{name}", getattr(module, name))


def described(name, value):
    yield name
    if inspect.isfunction(value):
        yield from parameters(name, value)
    elif not inspect.isclass(value):
        yield f"{name} = {value}" if isinstance(value, int | float | str) else name
    elif issubclass(value, enum.Enum):
        yield from (f"{name}.{each.name} = {each.value}" for each in value)
    elif typing.is_typeddict(value):
        yield from (f"{name}[{key}]" for key in value.__annotations__)
    else:
        yield from (f"{name} is a {base.__name__}" for base in value.__mro__ if is_public(base))
        yield from (f"{name} has the code {value.code}",) if hasattr(value, "code") else ()
        declared = (field for base in value.__mro__ for field in inspect.get_annotations(base))
        yield from (f"{name}.{field}" for field in declared if not field.startswith("_"))
        for member, each in inspect.getmembers(value):
            if member in ("__init__", "__enter__", "__aenter__", "__aiter__") or not member.startswith("_"):
                yield f"{name}.{member}"
                yield from parameters(f"{name}.{member}", each) if inspect.isfunction(each) else ()


def is_public(kind):
    return kind.__module__ == "builtins" or kind.__name__ in agentpost.__all__


def parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind is each.VAR_KEYWORD:
            yield from (f"{name}({key}=)" for key in keywords_of(each.annotation))
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{name}({each.name}) is argument {position}"
        yield f"{name}({each.name}=)"
        if each.default is each.empty:
            yield f"{name}({each.name}=) is required"
        elif isinstance(each.default, int | float | str):
            yield f"{name}({each.name}) defaults to {each.default}"


def keywords_of(annotation):
    """Return the keys of the options that `**options: Unpack[...]` names."""
    named = (getattr(agentpost, name) for name in agentpost.__all__ if name in str(annotation))
    return [key for kind in named if typing.is_typeddict(kind) for key in kind.__annotations__]


def commands():
    yield from (f"exit code {name} = {value}" for name, value in vars(frame).items() if type(value) is int)
    for name, entry in catalogue.COMMANDS.items():
        yield f"agentpost {name}"
        actions = () if entry.is_raw else frame.build_parser(name, catalogue.load(name))._actions
        for position, action in enumerate(each for each in actions if not each.option_strings):
            yield f"agentpost {name} ARGUMENT{position}"
            yield from [f"agentpost {name} ARGUMENT{position} is required"] * action.required
        for action in actions:
            for option in action.option_strings:
                yield f"agentpost {name} {option}{'' if action.nargs == 0 else ' VALUE'}"
                yield from (f"agentpost {name} {option} {choice}" for choice in action.choices or ())
                yield from [f"agentpost {name} {option} is required"] * action.required


def fields(name, schema, components=None, parents=()):
    if reference := schema.get("$ref"):
        if reference not in parents:
            yield from fields(
                name, components[reference.rpartition("/")[2]], components, (*parents, reference)
            )
        return
    yield from (f"{name} may be {choice}" for choice in schema.get("enum", ()))
    for key, part in schema.get("properties", {}).items():
        yield f"{name}.{key}"
        yield from fields(f"{name}.{key}", part, components, parents)
    if not parents[1:] and " gives" not in name:
        yield from (f"{name}.{key} is required" for key in schema.get("required", ()))
    for part in [*schema.get("oneOf", ()), *schema.get("anyOf", ()), *schema.get("allOf", ())]:
        yield from fields(name, part, components, parents)
    for part in schema.get("items"), schema.get("additionalProperties"):
        yield from fields(name, part, components, parents) if isinstance(part, dict) else ()


async def tools():

    server = StdioServerParameters(command=COMMAND[0], args=[*COMMAND[1:], "mcp"], env=dict(os.environ))
    async with Client(server) as client:
        listed = (await client.list_tools()).tools
    return [
        fact
        for tool in listed
        for fact in (f"tool {tool.name}", *fields(f"tool {tool.name}", tool.input_schema))
    ]


def routes():
    with subprocess.Popen([*COMMAND, "serve", "--port", "0", "--json"], stdout=subprocess.PIPE) as hub:
        try:
            url = json.loads(hub.stdout.readline())["url"].rstrip("/")
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            schema = json.load(direct.open(f"{url}/schema/openapi.json"))
        finally:
            hub.terminate()
    components = schema["components"]["schemas"]
    for path, methods in schema["paths"].items():
        for method, route in methods.items():
            for each in spelt_out(path, route):
                yield from described_route(f"{method.upper()} {each}", route, components)


def spelt_out(path, route):
    """Return a path once for each word that one of its parts may be. Any other part is `*`."""
    paths = [path]
    for each in route.get("parameters", ()):
        if each["in"] == "path":
            words = each["schema"].get("enum", ["*"])
            paths = [one.replace(f"{{{each['name']}}}", word) for one in paths for word in words]
    return [re.sub(r"{.*?}", "*", one) for one in paths]


def described_route(name, route, components):
    yield name
    for each in route.get("parameters", ()):
        if each["in"] != "path":
            yield f"{name} ?{each['name']}"
            yield from [f"{name} ?{each['name']} is required"] * each.get("required", False)
    successes = {f"gives {code}": each for code, each in route["responses"].items() if code < "400"}
    for label, part in {"takes": route.get("requestBody", {}), **successes}.items():
        for content in part.get("content", {}).values():
            yield from fields(f"{name} {label} ", content.get("schema", {}), components)


if __name__ == "__main__":
    agentpost.Directory().register("alice")
    print(*sorted({*python_names(), *commands(), *anyio.run(tools), *routes()}), sep="\n")
