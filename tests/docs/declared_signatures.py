"""A Griffe extension that shows each call as its caller sees it.

Griffe reads the source. There an async twin is an assignment, and so is a call that each system has its own
module for. A decorator changes what some methods return.
"""

import griffe


class DeclaredSignatures(griffe.Extension):
    def on_function_instance(self, *, func, **_):
        decorators = {each.callable_path.rpartition(".")[2] for each in func.decorators}
        if "waiting_operation" in decorators:
            func.returns = func.returns.slice  # The body returns `Pending[X]`, and the caller gets `X`.
        elif "tool" in decorators:
            func.returns = "dict[str, Any]"

    def on_attribute_instance(self, *, attr, **_):
        if isinstance(attr.value, griffe.ExprCall) and str(attr.value.function) == "attrs.field":
            attr.value = next((each.value for each in attr.value.arguments if each.name == "default"), None)
        elif attr.labels == {"instance-attribute"}:
            attr.value = None  # How `__init__` works it out is private.

    def on_members(self, *, obj, **_):
        for name, member in list(obj.members.items()):
            value = None if member.is_alias else getattr(member, "value", None)
            if isinstance(value, griffe.ExprCall) and str(value.function) == "async_twin":
                plain = obj.members[str(value.arguments[0])]
                twin = griffe.Function(
                    name, parameters=plain.parameters, returns=plain.returns, lineno=member.lineno, parent=obj
                )
                twin.docstring = griffe.Docstring(griffe.dynamic_import(member.path).__doc__, parent=twin)
                twin.labels.add("async")
                obj.set_member(name, twin)
            elif isinstance(value, griffe.ExprAttribute) and str(value) == f"_system.{name}":
                obj.set_member(name, griffe.Alias(name, value.canonical_path))
