import pytest

from agentpost import AgentChannel, Mailbox


@pytest.mark.parametrize(
    "spellings",
    [
        ("Łódź", "lodz"),
        ("Đà Nẵng", "da nang"),
        ("Ørsted", "orsted"),
        ("Straße", "STRASSE"),
        ("cœur", "coeur"),
        ("ışık", "IŞIK"),  # noqa: RUF001
        ("развёртывание", "развертывание"),
        ("οδός", "ΟΔΟΣ"),
        ("أحمد", "احمد"),
        ("v1.2.3", "1.2.3"),
    ],
)
def test_each_spelling_finds_both_and_its_own_first(directory, spellings):
    sent = [AgentChannel("alice").message("bob", f"see ({each}) now").message_id for each in spellings]
    AgentChannel("alice").message("bob", "see dev1.2.3 or v1.2.4 now")
    found = [[hit.message_id for hit in Mailbox("bob").search(each)] for each in spellings]
    assert found == [sent, sent[::-1]]


@pytest.mark.parametrize("text", ["cafe.\u0301", "cafe.\u0301.txt", "get\u00b8User", "na\u00a8ive"])
def test_an_accent_without_a_letter_is_searched_like_any_text(directory, text):
    sent = AgentChannel("alice").message("bob", f"see {text} now").message_id
    AgentChannel("alice").message("bob", "see nothing now")
    assert [hit.message_id for hit in Mailbox("bob").search(text)] == [sent]
