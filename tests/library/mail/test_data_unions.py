"""Unions and pydantic secrets come out as they went in, or are refused."""

from dataclasses import dataclass
from datetime import date

import pytest
from pydantic import BaseModel, SecretStr, field_serializer

from agentpost import InvalidInput, Mailbox


class Ping(BaseModel):
    note: str = ""


class Fetch(BaseModel):
    url: str


@dataclass
class Parse:
    day: date


class Login(BaseModel):
    word: SecretStr


class Logins(BaseModel):
    each: list[Login]


class OpenLogin(Login):
    note: str

    @field_serializer("word", when_used="json")
    def reveal(self, word):
        return word.get_secret_value()


@pytest.fixture
def sent(alice):
    return lambda data: Mailbox("bob").read(alice.message("bob", data=data).message_id)


@pytest.mark.parametrize(
    ("value", "kind"),
    [
        (Fetch(url="a"), Ping | Fetch),
        (Ping(), Fetch | Ping),
        ([Parse(date(2026, 1, 2)), Fetch(url="a"), None, "b"], list[Ping | Fetch | Parse | str | None]),
        ([Fetch(url="a")], list[Ping] | list[Fetch]),
        ({"a": 1}, list[int] | dict[str, int]),
    ],
)
def test_a_union_gives_the_member_that_was_sent(sent, value, kind):
    assert sent(value).data_as(kind) == value


def test_a_newer_senders_field_does_not_change_the_member(sent):
    assert sent({"url": "a", "depth": 2}).data_as(Ping | Fetch) == Fetch(url="a")


def test_data_that_fits_no_member_names_the_field_of_each(sent):
    with pytest.raises(InvalidInput, match=r"data\[0\]: fits neither Fetch .*url.* nor Parse .*day"):
        sent([{"url": 1}]).data_as(list[Fetch | Parse])


def test_a_secret_is_refused_and_does_not_arrive_as_asterisks(sent):
    with pytest.raises(InvalidInput, match=r"data\.job\.each\[0\]\.word is a secret"):
        sent({"job": Logins(each=[Login(word="open")])})


def test_a_secret_that_its_model_reveals_and_plain_asterisks_are_sent(sent):
    login = OpenLogin(word="open", note="*" * 10)
    assert sent(login).data_as(OpenLogin) == login
