"""A hub compares the paths of clients on other systems."""

from agentpost._core.path_styles import as_tree


def test_only_a_letter_is_a_drive():
    assert as_tree("C:/Src") == "/c:/src/"
    assert as_tree("/:/Src") == "/:/Src/"
