"""Write docs/reference.md from the docstrings: `python -m tests.docs.reference`.

It reads signatures from the source, so that every version of Python writes the same page.
"""

import ast
import inspect
import re
from enum import Enum
from functools import cache
from importlib import import_module
from itertools import pairwise
from pathlib import Path
from typing import is_typeddict

import agentpost

PAGE = Path(__file__).parents[2] / "docs/reference.md"
PACKAGE = Path(agentpost.__file__).parent
FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
PROTOCOLS = {"__enter__": "`with`", "__aenter__": "`async with`", "__aiter__": "`async for`"}
INTRODUCTION = """# API reference

Every public name, from its docstring. [Embedding](embedding.md) shows how the pieces fit together.
This page is generated: change the docstring, then run `python -m tests.docs.reference`."""


def render():
    sections = {title: [] for title in ("Objects", "Values", "Options", "Functions and constants", "Errors")}
    for name in agentpost.__all__:
        value = getattr(agentpost, name)
        title = _section_of(value)
        sections[title].append(_error_row(value) if title == "Errors" else _entry(name, value))
    sections["Errors"] = [_table(("Class", "Code", "Meaning"), sections["Errors"])]
    for path in sorted(PACKAGE.glob("[!_]*.py")):
        module = import_module(f"agentpost.{path.stem}")
        entries = [_entry(name, getattr(module, name)) for name in module.__all__]
        sections[module.__name__] = [inspect.getdoc(module), *entries]
    sections["Type aliases"] = _aliases("\n".join(part for parts in sections.values() for part in parts))

    contents = " · ".join(
        f"[{title}](#{title.lower().replace(' ', '-').replace('.', '')})" for title in sections
    )
    body = [part for title, parts in sections.items() for part in (f"## {title}", *parts)]
    return "\n\n".join([INTRODUCTION, contents, *body]) + "\n"


def _section_of(value):
    if not inspect.isclass(value):
        return "Functions and constants"
    if issubclass(value, Exception):
        return "Errors"
    if is_typeddict(value):
        return "Options"
    return "Objects" if re.search(r"\._(api\.|client)", value.__module__) else "Values"


def _entry(name, value):
    if inspect.isclass(value):
        parts = _class_parts(value)
    elif inspect.iscoroutinefunction(value) and hasattr(value, "__wrapped__"):
        parts = [value.__doc__]
    elif inspect.isfunction(value):
        node = _definition(value.__module__, value.__name__)
        parts = [f"`{_signature(node, name)}`", ast.get_docstring(node)]
    else:
        _, said = _assignments()[name]
        parts = [f"`{value!r}`" if isinstance(value, int | float | str) else "", said]
    return "\n\n".join(filter(None, [f"### {name}", *parts]))


def _class_parts(kind):
    node = _definition(kind.__module__, kind.__name__)
    if issubclass(kind, Enum):
        rows = [(f"`{kind[each.targets[0].id].value}`", said) for each, said in _fields(node, ast.Assign)]
        return [ast.get_docstring(node), _table(("Value", "Meaning"), rows)]
    bases = [ast.unparse(base) for base in node.bases if _is_shown(base)]
    members = [each for ancestor in _own_and_hidden(kind) for each in ancestor.body]
    methods = {each.name: each for each in members if isinstance(each, FUNCTIONS)}
    rows = [
        (f"`{each.target.id}`", f"`{ast.unparse(each.annotation)}`", said)
        for each, said in _fields(node, ast.AnnAssign)
        if not each.target.id.startswith("_")
    ]
    attributes = [f"`{name}`" for name in _public_attributes(methods.get("__init__"))]
    usable = [use for method, use in PROTOCOLS.items() if method in methods]
    twins = [f"`{each.targets[0].id}`" for each in members if "= async_twin(" in ast.unparse(each)]
    return [
        "__init__" in methods
        and f"`{_signature(methods['__init__'], kind.__name__).removesuffix(' -> None')}`",
        ast.get_docstring(node),
        bases and f"It extends `{'`, `'.join(bases)}`.",
        attributes and f"Attributes: {', '.join(attributes)}.",
        usable and f"It works with {', '.join(usable)}.",
        rows and _table(("Field", "Type", "Meaning"), rows),
        *(_method(each) for name, each in methods.items() if not name.startswith("_")),
        twins and f"Async twins, with the same arguments: {', '.join(twins)}.",
    ]


def _public_attributes(initialiser):
    nodes = ast.walk(initialiser) if initialiser else ()
    stored = (
        each.attr for each in nodes if isinstance(each, ast.Attribute) and isinstance(each.ctx, ast.Store)
    )
    return [name for name in stored if not name.startswith("_")]


def _is_shown(base):
    name = ast.unparse(base)
    return name.startswith("tuple") or name in agentpost.__all__


def _own_and_hidden(kind):
    """Return the definitions of a class and of those bases that have no entry of their own."""
    ours = [each for each in kind.__mro__ if each.__module__.startswith("agentpost")]
    shown = [each for each in ours if each is kind or each.__name__ not in agentpost.__all__]
    return [_definition(each.__module__, each.__name__) for each in shown]


def _method(node):
    if any(ast.unparse(each).endswith("property") for each in node.decorator_list):
        heading = f"{node.name}: {_unquoted(node.returns)}"
    else:
        heading = _signature(node, node.name)
    heading = re.sub(r"-> Pending\[(.*)\]$", r"-> \1", heading)
    if any(ast.unparse(each).startswith("tool(") for each in node.decorator_list):
        heading = heading.rpartition(" -> ")[0] + " -> dict[str, Any]"
    said = ast.get_docstring(node)
    return f"- `{heading}`" + ("\n\n" + re.sub(r"(?m)^(?=.)", "  ", said) if said else "")


def _signature(node, name):
    given = node.args
    for each in filter(None, [*given.args, *given.kwonlyargs, given.vararg, given.kwarg]):
        each.annotation = each.annotation and ast.Name(_unquoted(each.annotation))
    arguments = re.sub(r"^(self|cls)\b(, )?", "", ast.unparse(given)).replace("=", " = ")
    prefix = "async " if isinstance(node, ast.AsyncFunctionDef) else ""
    return f"{prefix}{name}({arguments}) -> {_unquoted(node.returns)}"


def _unquoted(annotation):
    is_quoted = isinstance(annotation, ast.Constant) and isinstance(annotation.value, str)
    return annotation.value if is_quoted else ast.unparse(annotation)


def _fields(node, kinds):
    """Yield each assignment with the docstring that follows it."""
    for statement, following in pairwise([*node.body, None]):
        if isinstance(statement, kinds):
            is_said = isinstance(following, ast.Expr) and isinstance(following.value, ast.Constant)
            yield statement, " ".join(following.value.value.split()) if is_said else ""


def _error_row(kind):
    return f"`{kind.__name__}`", f"`{kind.code}`" if hasattr(kind, "code") else "", inspect.getdoc(kind)


def _aliases(text):
    signatures = " ".join(re.findall(r"`[^`\n]+`", text))
    rows = [
        (f"`{name}`", f"`{ast.unparse(value)}`", said)
        for name, (value, said) in sorted(_assignments().items())
        if isinstance(value, ast.BinOp | ast.Subscript)
        and name not in agentpost.__all__
        and re.fullmatch(r"([A-Z][a-z]+)+", name)
        and re.search(rf"[ \[`]{name}\b", signatures)
    ]
    return [
        "Signatures use these short forms. They are not exported.",
        _table(("Alias", "Type", "Meaning"), rows),
    ]


def _table(columns, rows):
    used = [position for position in range(len(columns)) if any(row[position] for row in rows)]
    lines = [columns, ["---"] * len(columns), *rows]
    cells = ([" ".join(line[each].split()).replace("|", r"\|") for each in used] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


@cache
def _tree(path):
    return ast.parse(Path(path).read_text(encoding="utf-8"))


def _definition(module, name):
    tree = _tree(import_module(module).__file__)
    return next(each for each in tree.body if getattr(each, "name", None) == name)


@cache
def _assignments():
    """Return the value and the docstring of each module-level name. A public module's comes first."""
    found = {}
    for path in sorted(PACKAGE.rglob("*.py"), key=lambda path: (len(path.parts), path)):
        for statement, said in _fields(_tree(str(path)), (ast.Assign, ast.AnnAssign)):
            target = statement.targets[0] if isinstance(statement, ast.Assign) else statement.target
            found.setdefault(ast.unparse(target), (statement.value, said))
    return found


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
