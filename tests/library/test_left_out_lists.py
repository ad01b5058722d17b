"""The lists of what is left out on Windows stay true. Every system checks them."""

from tests.e2e.windows.leaving_out import listed


def test_each_name_has_a_reason_and_exists(pytestconfig):
    for name, reason in listed().items():
        file, *parts = name.partition("[")[0].split("::")
        assert reason, f"{name} has no reason"
        source = (pytestconfig.rootpath / file).read_text(encoding="utf-8")
        *classes, test = parts or [""]
        assert all(f"class {each}:" in source for each in classes), f"{name} does not exist"
        assert not test or f"def {test}(" in source, f"{name} does not exist"
