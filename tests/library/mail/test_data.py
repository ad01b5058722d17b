"""Structured data goes in and comes out typed, and stays readable on the way."""

import dataclasses
import enum
import json
import re
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Literal, NamedTuple
from uuid import UUID, uuid4

import attrs
import pydantic
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agentpost import (
    MAX_BODY_BYTES,
    AgentChannel,
    AgentRuntime,
    InvalidInput,
    Letter,
    Mailbox,
    Reply,
    SecretDetected,
    TooLarge,
    from_data,
    to_data,
)
from agentpost.tools import Toolbox, as_prompt
from tests.library.support import writable

pytestmark = pytest.mark.usefixtures("directory")
NOON = datetime(2026, 5, 1, 12, tzinfo=UTC)


class Depth(enum.Enum):
    QUICK = 1
    DEEP = 2


class Tone(enum.StrEnum):
    DRY = "dry"


class Source(pydantic.BaseModel, strict=True):
    seen: datetime
    pages: list[int] = pydantic.Field(alias="pageNumbers")


@dataclasses.dataclass
class Step:
    count: int
    steps: list["Step"] = dataclasses.field(default_factory=list)


class Place(NamedTuple):
    folder: "Path"
    note: object


@attrs.frozen
class Job:
    id: UUID
    folder: Path
    depth: Depth
    tone: Tone
    due: datetime | None
    steps: tuple[Step, ...]
    sources: dict[int, Source]
    _price: Decimal
    tags: frozenset[str]
    span: tuple[date, timedelta]
    label: int | str
    mode: Literal["a", "b"]


SOURCE = Source(seen=NOON, pageNumbers=[1])
JOB = Job(
    *(uuid4(), Path("/a b"), Depth.DEEP, Tone.DRY, NOON, (Step(1, [Step(2)]),), {7: SOURCE}),
    *(Decimal("0.10"), frozenset("xy"), (NOON.date(), timedelta(minutes=2)), "7", "a"),
)


def sent(data, body=""):
    return Mailbox("bob").read(AgentChannel("alice").message("bob", body, data=data).message_id)


@pytest.mark.parametrize(
    "value, kind",
    [
        (JOB, Job),
        (SOURCE, Source),
        ([Step(1)], list[Step]),
        (Place(Path("a"), 1), Place),
        (0, int),
        ({}, dict),
        ([], list),
    ],
)
def test_a_value_comes_out_as_it_went_in(value, kind):
    letter = sent(value)
    assert (letter.data_as(kind), letter.body) == (value, "")
    assert from_data(json.loads(json.dumps(to_data(letter))), Letter) == letter


TEXTS = st.text('ab`\n\r"é ') | st.just("```json\n1\n```\n")
JSON = st.recursive(
    st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | TEXTS,
    lambda inner: st.lists(inner | st.none(), max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=40, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(TEXTS, JSON)
def test_any_body_stays_apart_from_any_data(body, data):
    letter = sent(data, body)
    assert (letter.body, letter.data) == (body, data)


def test_data_is_readable_everywhere(cli):
    letter = sent({"city": "Zürich"}, "Look this up.")
    assert letter.path.read_text("utf-8").endswith('\n\nLook this up.\n\n```json\n{"city": "Zürich"}\n```\n')
    assert '{"city": "Zürich"}' in cli("read", "bob", letter.token).stdout
    assert '"data": {"city": "Zürich"}' in as_prompt(letter)
    assert "Zürich" in letter._repr_html_()
    assert [hit.message_id for hit in Mailbox("bob").search("Zürich")] == [letter.message_id]


@pytest.mark.parametrize("old, new", [(b"X-Agent-Data: json\n", b""), (b"123", b"NaN"), (b"123", b"1,,")])
def test_a_block_without_its_header_or_damaged_is_read_as_text(old, new):
    letter = sent({"n": 123})
    headers, _, body = letter.path.read_bytes().partition(b"Content-Length")
    writable(letter.path).unlink()
    changed = headers.replace(old, new) + b"Content-Length" + body if not new else None
    letter.path.write_bytes(changed or headers + b"Content-Length" + body.replace(old, new))
    read = Mailbox("bob").read(letter.token)
    assert read.data is None
    assert '{"n": ' in read.body


@pytest.mark.parametrize(
    "change, named",
    [
        ({"steps": [{"count": "2"}]}, "data.steps[0].count: expected a whole number, not text"),
        ({"steps": [{}]}, "data.steps[0].count: required field missing"),
        ({"steps": ["x"]}, "data.steps[0]: expected an object"),
        ({"tags": "xy"}, "data.tags: expected a list"),
        ({"tone": "wet"}, "data.tone"),
        ({"due": 3}, "data.due"),
        ({"id": "x"}, "data.id"),
        ({"sources": {"7": {"seen": "2026-01-01T00:00:00Z", "pageNumbers": ["x"]}}}, "pageNumbers.0"),
    ],
)
def test_data_that_does_not_fit_names_the_field(change, named):
    with pytest.raises(InvalidInput, match=re.escape(named)):
        sent(sent(JOB).data | change).data_as(Job)


def test_data_that_cannot_be_sent_names_the_field():
    loop = []
    loop.append(loop)
    for value, named in [([Step(b"x")], "data[0].count"), ({"a": float("nan")}, "data.a"), (loop, "itself")]:
        with pytest.raises(InvalidInput, match=re.escape(named)):
            sent(value)
    with pytest.raises(InvalidInput, match="data="):
        sent(None, {"a": 1})
    with pytest.raises(InvalidInput, match="has no data"):
        sent(None, "Text").data_as(Job)
    assert Mailbox("bob").count() == 1


def test_data_counts_towards_the_limit():
    half = "x " * (MAX_BODY_BYTES // 4)
    with pytest.raises(TooLarge, match="body with its data"):
        sent(half, half)


def test_data_passes_the_secret_filter():
    job = {"token": str(uuid4())}
    assert sent(job).data == job
    for data in ({"db": {"password": "Tr0ub4dor&3xq"}}, ["see\nAKIA" + "Q7R2M4XW9TB3LZ6N"]):
        with pytest.raises(SecretDetected, match="of the data"):
            sent(data)


def test_a_handler_returns_a_value_or_a_reply():
    def handler(letter):
        step = letter.data_as(Step)
        return [Step(5), Reply("Done.", data=[1], metadata={"run": "7"}), False, object()][step.count]

    with AgentRuntime("bob") as runtime:
        runtime.serve_in_background(handler)
        value, reply, false, unfit = (
            AgentChannel("alice").ask("bob", data=Step(count), timeout=30) for count in range(4)
        )
    assert value.answer.data_as(Step) == Step(5)
    assert (reply.answer.body, reply.answer.data, reply.answer.metadata["run"]) == ("Done.", [1], "7")
    assert false.answer.data is False
    assert "of type object" in unfit.errors["bob"].body


def test_commands_and_tools_take_data(cli):
    cli("question", "bob", "--from", "alice", "--data", '{"n": 1}')
    (question,) = Mailbox("bob").list()
    assert Toolbox("bob").peek_message(question.message_id)["data"] == {"n": 1}
    Toolbox("bob").reply_message(question.message_id, data="[2]")
    assert Toolbox("alice").wait_for_mail(1, question.message_id)["responses"][0]["data"] == [2]
    assert "not JSON" in Toolbox("bob").send_message("alice", data="{n: 1}")["error"]["message"]
