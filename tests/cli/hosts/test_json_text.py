"""Edits to the JSON files that users write."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agentpost_cli.hosts.json_text import edited, parse

WORDS = st.sampled_from(["a", "b", "é", "// x", '",]', "/*", "\\"])
VALUES = st.recursive(
    st.none() | st.integers(2, 4) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
OBJECTS = st.dictionaries(WORDS, VALUES, max_size=3)
GAPS = st.sampled_from(["", " ", "\n", "\n\t", ' // ", ]\n', " /* {, */ "])


def written(value, draw):
    if isinstance(value, dict):
        entries = [f"{json.dumps(key)}{draw(GAPS)}:{written(each, draw)}" for key, each in value.items()]
    elif isinstance(value, list):
        entries = [written(each, draw) for each in value]
    else:
        return f"{draw(GAPS)}{json.dumps(value)}{draw(GAPS)}"
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    comma = "," if entries and draw(st.booleans()) else ""
    return f"{draw(GAPS)}{opening}{','.join(entries)}{comma}{draw(GAPS)}{closing}{draw(GAPS)}"


@settings(derandomize=True, max_examples=200, deadline=None)
@given(OBJECTS, OBJECTS, st.data())
def test_any_text_can_be_made_to_hold_any_object(before, after, data):
    text = written(before, data.draw)
    assert parse(text) == before
    assert parse(edited(text, after)) == after


@pytest.mark.parametrize(
    "text",
    [
        "{}\n",
        '{"plugin":["theirs"]}',
        '{\n    "plugin": ["theirs"],\n    "note": "caf\\u00e9", "size": 1.50\n}\n',
        '// Mine\r\n{\r\n\t"plugin": [\r\n\t\t"theirs", // Why\r\n\t],\r\n}\r\n',
        '{\n  "theme": "dark" // Why\n  // "plugin": []\n}\n',
        "{\n  // Nothing yet\n}\n",
    ],
)
def test_taking_out_what_was_added_gives_the_same_text(text):
    before = parse(text)
    after = before | {"plugin": [*before.get("plugin", []), "ours"], "flags": {"on": True}}
    changed = edited(text, after)
    assert parse(changed) == after
    assert edited(changed, before) == text


@pytest.mark.parametrize(("text", "line"), [('/* a\nb */ {"a" 1}', 2), ('{"a": [,]}', 1)])
def test_a_fault_is_named_by_its_line(text, line):
    with pytest.raises(ValueError, match=f"line {line} "):
        parse(text)


def test_a_form_feed_is_no_blank_in_json():
    with pytest.raises(ValueError, match="Expecting value"):
        parse("// A\n\f// B")
