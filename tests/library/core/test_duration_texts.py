import pytest

from agentpost import InvalidInput
from agentpost.inputs import parse_duration


@pytest.mark.parametrize(
    ("text", "seconds"),
    [("500ms", 0.5), ("2w", 1_209_600), ("1h30m", 5400), (" 1H 30M ", 5400), ("1m0.5s", 60.5), ("30", 30)],
)
def test_a_duration_may_have_several_parts(text, seconds):
    assert parse_duration(text) == seconds


@pytest.mark.parametrize("text", ["1h30", "1h-30m", "ms", "1mo", "1hm"])
def test_an_unclear_duration_is_refused(text):
    with pytest.raises(InvalidInput, match="is not a duration"):
        parse_duration(text)
