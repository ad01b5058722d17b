"""A request for review is pinned to commits that exist."""

import re
import shlex

import pytest

from agentpost import AgentChannel, Caller, InvalidInput, Mailbox
from tests.repositories import commit, git, repository, worktree, write


@pytest.fixture
def main(directory, tmp_path):
    return repository(tmp_path / "shop")


def review(folder, *arguments, **options):
    receipt = AgentChannel("alice", caller=Caller(folder=str(folder))).review("bob", *arguments, **options)
    return Mailbox("bob").read(receipt.message_id)


def diff(letter, folder):
    return git(folder, *shlex.split(re.search("git (diff .*)", letter.body)[1]), "--name-only").split()


def test_the_reviewer_gets_the_whole_branch_as_it_was_when_asked(main):
    work, start = worktree(main, "parser"), git(main, "rev-parse", "HEAD")
    commit(work, "src/one.py")
    tip = commit(work, "src/twö.py")
    commit(main, "docs/meanwhile.md"), write(work, "draft.py")

    letter = review(work / "src", "Mind the index.")
    commit(work, "later.py")

    assert (letter.kind, letter.metadata["commit"], letter.metadata["base"]) == ("question", tip, start)
    assert letter.body.startswith("Mind the index.")
    assert all(text in letter.body for text in ("on parser", "A src/one.py", "A src/twö.py", "uncommitted"))
    assert len(diff(letter, main)) == 2
    assert review(work, "", tip, "main").metadata == letter.metadata


def test_on_the_main_line_the_base_is_the_parent_or_nothing(main):
    assert diff(review(main), main) == ["docs/a.md", "src/api/x.py"]
    commit(main, "new.py")
    assert diff(review(main), main) == ["new.py"]


@pytest.mark.parametrize("name", ["commit", "base"])
@pytest.mark.parametrize(
    "ref", ["nowhere", "", "--output=made", "--all", "^HEAD", "HEAD..main", "HEAD:docs", "f" * 40, "a\nb", 7]
)
def test_a_ref_is_data_and_must_name_a_commit(main, name, ref):
    with pytest.raises(InvalidInput, match=name):
        review(main, **{name: ref})
    assert Mailbox("bob").count() == 0
    assert git(main, "status", "--porcelain") == ""


def test_there_must_be_something_to_review(main, tmp_path):
    with pytest.raises(InvalidInput, match="Nothing changed"):
        review(main, base="HEAD")
    with pytest.raises(InvalidInput, match="no Git repository"):
        review(tmp_path)


def test_a_branch_with_no_commit_of_its_own_has_nothing_to_review(main):
    tip = commit(main, "somebody_elses.py")
    work = worktree(main, "parser")
    write(work, "forgotten.py")
    with pytest.raises(InvalidInput, match="Commit the work"):
        review(work)
    assert diff(review(work, "", tip), main) == ["somebody_elses.py"]


def test_the_command(main, cli):
    tip = commit(main, "new.py")
    cli("review", "bob", "--from", "alice", "--base", "HEAD~", cwd=main)
    [letter] = Mailbox("bob").list()
    assert letter.subject == f"Review {tip[:12]}: Change new.py"
