"""Git in a checkout with locks: what the hosts' hooks deny, and what the pre-commit check lets through."""

from pathlib import Path

import pytest

from agentpost import Directory, blocking_locks
from agentpost.hosting import endangered_work
from tests.repositories import board, commit, git, repository, worktree, write

DISCARDING = r"""
git stash
git stash push -m "not src" 2>&1 | tail -1
git stash save docs
git stash -u && git pull --rebase; git stash pop
git stash push -- src
git reset --hard
git fetch && git reset -q origin/main --hard
git checkout -- .
git checkout .
git checkout HEAD -- src/api/x.py
git checkout -f main
git switch --discard-changes main
git restore .
git restore -s HEAD -SW 'src/*.py'
git restore $(git diff --name-only)
git diff --name-only | xargs -r git checkout --
git clean -fd
git clean -xfd -e docs
git rm -rf src
git -C docs stash
git -C docs -C .. -c core.x=y --no-pager restore src
cd docs && git restore ../src
cd docs; git checkout -- :/
(cd docs && git status) && git restore .
cd docs && cd "$(git rev-parse --show-toplevel)" && git restore .
if true; then GIT_PAGER=cat /usr/bin/git stash >/dev/null; fi
timeout 10 git stash || true
bash -lc 'cd src && git checkout -- .'
bash -ce 'git stash' name
bash -o pipefail -c -- 'git stash'
bash <<< 'git stash'
eval "git stash"
said=$(git stash)
echo "it's $(cd src && git restore .)" > log
git commit -m "Never run `git stash`"
cat <(git stash)
"""
HARMLESS = r"""
git status && git diff | head
git stash list
git stash show -p
git stash pop
git stash --help
git stash push -m src docs
git stash --staged
git reset
git reset --soft HEAD~1
git checkout main
git checkout -b src
git checkout -- docs/a.md
git restore docs > src
git restore --staged .
git clean -nd
git clean -fdX
git clean -fd docs
git rm -rf --cached src
cd docs && git restore .
git -C docs clean -fd
git commit -m "Never run git stash; git reset --hard"
echo git stash # ; git stash
grep -r 'git stash' . ';' git stash
git commit -m 'Never run `git stash` or $(git stash)'
git commit -m "Never run \`git stash\`"
echo $(cd src) && git -C docs restore .
bash script.sh 'git stash'
git commit -m "it's
"""


@pytest.fixture
def main(directory):
    return repository(Path.cwd())


@pytest.fixture
def alices_work(main):
    board("alice", main).lock("src")
    for path in ("src/api/x.py", "src/new/y.py", "docs/a.md", "docs/new.md"):
        write(main, path)


def is_denied(command, folder=".", agent="bob"):
    return bool(endangered_work(command, str(folder), agent=agent))


def test_the_commands_that_discard_are_told_from_the_harmless_ones(alices_work):
    mailed = "agentpost message alice <<'EOF'\nDon't run `git stash`\ngit stash\nEOF\n"
    discarding = [*DISCARDING.strip().splitlines(), f"{mailed}git \\\n  stash"]
    discarding += ["cd ~no\0body; git stash", mailed.replace("'EOF'", "EOF"), "bash <<'EOF'\ngit stash\nEOF"]
    assert [each for each in discarding if not is_denied(each)] == []
    assert [
        each for each in (*HARMLESS.splitlines(), mailed, f'git commit -m "$({mailed})"') if is_denied(each)
    ] == []
    assert not is_denied("git stash", agent="alice")


def test_only_work_that_would_be_lost_counts(main):
    board("alice", main).lock("src")
    write(main, "docs/a.md")
    assert not is_denied("git stash -u")
    write(main, "src/new/y.py")
    assert [is_denied(f"git {each}") for each in ("stash", "reset --hard", "clean -f")] == [False] * 3
    assert is_denied("git stash -u") and is_denied("git clean -fd")


def test_only_the_owners_checkout_is_guarded(main):
    alices, bobs = worktree(main, "alices"), worktree(main, "bobs")
    board("alice", main).lock("src")
    Directory().join_folder("alice", alices)
    write(alices, "src/api/x.py"), write(bobs, "src/api/x.py")
    assert not is_denied("git reset --hard", bobs)
    assert is_denied("git -C ../alices reset --hard", bobs)
    assert is_denied(f"git worktree remove --force {alices.as_posix()}")
    assert not is_denied(f"git worktree remove --force {bobs.as_posix()}")
    assert is_denied("git worktree remove -f alices", bobs)
    assert is_denied("git worktree remove -f alices", alices)
    assert not is_denied("git worktree remove -f bobs", alices)


@pytest.mark.parametrize("host", ["claude", "codex"])
def test_the_hook_denies_it_and_starts_git_only_then(host, alices_work, bob, hook, programs, tmp_path):
    def run(command):
        return hook(host, "PreToolUse", tool_name="Bash", tool_input={"command": command})

    denial = run("git stash")["hookSpecificOutput"]
    assert denial["permissionDecision"] == "deny"
    assert "src is locked by alice" in denial["permissionDecisionReason"]

    (tmp_path / "bin/git").unlink(missing_ok=True)
    programs("git", f"open({str(tmp_path / 'started')!r}, 'w').close()")
    assert run("git status") is None
    assert blocking_locks("src/x.py") and not blocking_locks("docs")
    assert not (tmp_path / "started").exists()


@pytest.mark.parametrize("action", ["merge", "merge --squash", "cherry-pick", "rebase"])
def test_the_leads_merge_of_a_locked_area_is_not_blocked(main, bob, cli, action):
    alices = worktree(main, "alices")
    board("alice", alices).lock("src")
    commit(alices, "src/api/x.py", "hers\n"), commit(alices, "src/api/x.py", "hers again\n")
    commit(main, "src/api/x.py", "his\n")
    cli("lock-check", "--install")

    assert git(main, *action.split(), "alices", check=False).returncode == 1
    assert not blocking_locks("src/api/x.py", agent="bob")
    assert blocking_locks("src/unrelated.py", agent="bob")
    write(main, "src/api/x.py", "both\n"), git(main, "add", "src"), git(main, "commit", "-m", "Merge")
    if action == "rebase":
        git(main, "rebase", "--continue")
    assert blocking_locks("src/api/x.py", agent="bob")


@pytest.mark.parametrize("hooks_path", [None, ".githooks", "./tools/hooks"])
def test_the_check_runs_for_a_commit_in_a_worktree(main, cli, hooks_path):
    bobs = worktree(main, "bobs")
    if hooks_path:
        git(main, "config", "core.hooksPath", hooks_path)
    board("alice", main).lock("src")

    installed = cli("lock-check", "--install", cwd=main / "docs")
    assert ("added later" in installed.stderr) is bool(hooks_path)
    assert git(bobs, "status", "--porcelain") == ""
    write(bobs, "src/api/x.py")
    assert "src is locked by alice" in git(bobs, "commit", "-am", "One", check=False).stderr
