"""Of several agents with one role, the one that works on the sender's code is meant."""

import pytest

from agentpost import AgentChannel, AmbiguousAddress
from tests.repositories import repository, worktree


@pytest.fixture
def shop(directory, tmp_path):
    shop, blog = repository(tmp_path / "shop"), tmp_path / "blog"
    blog.mkdir()
    directory.register("rex", roles="reviewer"), directory.join_folder("rex", worktree(shop, "rex"))
    directory.register("rita", roles="reviewer", project_roots=[str(blog)])
    directory.join_folder("alice", worktree(shop, "alices")), directory.join_folder("bob", blog)
    return shop


def test_the_senders_repository_or_folder_decides(shop):
    assert [AgentChannel(name).resolve("reviewer") for name in ("alice", "bob")] == [("rex",), ("rita",)]
    with pytest.raises(AmbiguousAddress):
        AgentChannel("carol").resolve("reviewer")


def test_a_named_project_comes_before_the_repository(shop, directory):
    directory.register("alice", projects="docs"), directory.register("dot", projects="docs", roles="reviewer")
    assert AgentChannel("alice").resolve("reviewer") == ("dot",)


def test_two_in_the_senders_repository_are_still_ambiguous(shop, directory):
    directory.register("roy", roles="reviewer"), directory.join_folder("roy", shop)
    with pytest.raises(AmbiguousAddress, match=r"rex.*roy"):
        AgentChannel("alice").resolve("reviewer")
