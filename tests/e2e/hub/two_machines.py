"""The scene of test_anywhere.py. It runs in a network of its own, and makes a second one for the client."""

import os
import subprocess
import sys
import time
from pathlib import Path

from agentpost import AgentChannel, Mailbox
from agentpost_cli.hub.access.tokens import Role
from tests.cli.hub.rig import RunningHub

HUB, CLIENT, LETTERS = "10.77.0.1", "10.77.0.2", 60

MAIL = f"""
import os, sys
from agentpost import AgentClient, HubUnreachable
assert not os.listdir(sys.argv[1])
def surely(call):
    while True:
        try:
            return call()
        except HubUnreachable as error:
            assert "Nothing was changed" in str(error), error
far = AgentClient("far")
for number in range({LETTERS}):
    surely(lambda: far.channel.message("near", str(number)))
    print(surely(lambda: far.mailbox.claim_next()).body, flush=True)
"""
WORKER = """
import sys, time
from agentpost import AgentRuntime
def handle(letter):
    print(letter.body, flush=True)
    time.sleep(0.05)
    return letter.body
AgentRuntime("far", shared=True).serve_in_background(handle, 3)
time.sleep(300)
"""


def run(*words):
    subprocess.run(" ".join(words).split(), check=True)


def main(folder):
    (hidden := folder / "hub").mkdir()
    holder = subprocess.Popen(["unshare", "--net", "--mount", "sh", "-c", "echo; exec sleep 300"], stdout=-1)
    holder.stdout.readline()
    inside = f"nsenter --target {holder.pid} --net --mount --wd={os.getcwd()}"
    run(f"ip link add hub type veth peer name client netns {holder.pid}")
    run(f"ip address add {HUB}/24 dev hub")
    run("ip link set hub up")
    run(inside, f"ip address add {CLIENT}/24 dev client")
    run(inside, "ip link set client up")
    run(inside, f"mount -t tmpfs none {hidden}")

    hub = RunningHub(hidden, "--host", HUB, "--plain-http")
    hub.enrol()
    for name in ("near", "far"):
        hub.directory.register(name)
    near = AgentChannel("near", root=hub.root)
    hub.start()
    variables = {
        **os.environ,
        "AGENTPOST_ROOT": f"http://{HUB}:{hub.port}",
        "AGENTPOST_HUB_TOKEN": hub.tokens.issue(Role.AGENT, ["far"])[1],
        "AGENTPOST_PLAIN_HTTP": "1",
    }

    def client(program):
        command = [*inside.split(), sys.executable, "-c", program, hidden]
        return subprocess.Popen(command, env=variables, stdout=subprocess.PIPE, text=True)

    def lines(process, count):
        return [process.stdout.readline().strip() for _ in range(count)]

    def kill_hub():
        hub.kill()
        hub.start()

    def cut_link():
        run("ip link set hub down")
        time.sleep(6)  # Longer than the silence after which the client tries again.
        run("ip link set hub up")

    numbers = [str(number) for number in range(LETTERS)]
    for body in numbers:
        near.message("far", body)
    mail, claimed = client(MAIL), []
    for fault in (kill_hub, cut_link):
        claimed += lines(mail, 10)
        fault()
    assert claimed + mail.stdout.read().split() == numbers
    inbox = Mailbox("near", root=hub.root)
    assert [letter.body for letter in iter(inbox.claim_next, None)] == numbers

    with near.ask_many("far", numbers, timeout=120) as batch:
        worker = client(WORKER)
        for fault in (kill_hub, cut_link, worker.kill):
            lines(worker, 5)
            fault()
        client(WORKER)
        assert [panel.answer.body for panel in batch.results()] == numbers
    assert inbox.count("read") + inbox.count() == 2 * LETTERS
    print("Nothing was lost or doubled.")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
