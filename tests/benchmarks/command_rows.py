"""Commands, as a process"""

from agentpost import Directory
from agentpost.hosting import HostSession
from tests.benchmarks.harness import BODY, COMMAND, fill


def rows(bench):
    root = bench.office("ann", "bob")
    ids = fill(root, "ann", "bob", 2000)

    def row(label, arguments, target=5, **variables):
        return bench.in_p(
            label, lambda: bench.run(COMMAND, "--root", root, *arguments(), **variables), target
        )

    yield row("message", lambda: ["message", "bob", BODY, "--from", "ann"])
    yield row("message --json", lambda: ["message", "bob", BODY, "--from", "ann", "--json"])
    yield row("read", lambda: ["read", "bob", ids[-1]])
    yield row("next", lambda: ["next", "bob"])
    yield row("reply", lambda: ["reply", ids.pop(), BODY, "--from", "bob"])
    yield row("list, with 2,000 unread", lambda: ["list", "bob"])

    HostSession("claude", "s", root=root).join("ann", str(bench.folder))
    in_session = {"CLAUDE_CODE_SESSION_ID": "s", "AGENTPOST_ROOT": str(root)}
    yield bench.in_p(
        "message, sender by host session", lambda: bench.run(COMMAND, "message", "bob", BODY, **in_session), 5
    )
    yield row(
        "The same with --root, for which the host's settings are read",
        lambda: ["message", "bob", BODY],
        **in_session,
    )
    directory = Directory(root)
    directory.join_folder("ann", bench.folder)
    yield row("message, sender by marker", lambda: ["message", "bob", BODY])
    (bench.folder / ".agentpost.toml").unlink()

    for number in range(1000):
        directory.register(
            f"agent-{number}", roles=[f"keeper {number}"], project_roots=[f"/projects/{number}"]
        )
    directory.register("ann", project_roots=[bench.folder])
    yield row("message to a label, sender by folder, 1,000 agents", lambda: ["message", "keeper 7", BODY])
