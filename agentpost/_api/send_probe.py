"""A health check that sends, wakes and claims for real, in a scratch office on the same disk."""

import time

from agentpost._admin import file_checks
from agentpost._api.directory import Directory
from agentpost._api.runtime import AgentRuntime
from agentpost._core.errors import AgentPostError
from agentpost._core.findings import Finding
from agentpost._directory.identities import Caller
from agentpost._store.store import Store


def send_probe(store: Store) -> Finding:
    remedy = (
        "The office needs a writable local file system with hard links, flock and FIFOs. In a sandbox, "
        "allow writes to it."
    )
    try:
        with file_checks.scratch_root(store) as root:
            Directory(root).register("probe")
            with AgentRuntime("probe", root=root, caller=Caller(authenticated=True)) as runtime:
                started = time.perf_counter()
                runtime.channel.message("probe", "Is the post running?")
                runtime.mailbox.claim(runtime.get(timeout=5)[0].message_id)
                took = time.perf_counter() - started
    except (AgentPostError, TimeoutError) as error:
        return Finding("send probe", False, str(error), remedy)
    except OSError as error:
        return Finding("send probe", False, f"Cannot write in {store.root}: {error.strerror}.", remedy)
    return Finding("send probe", True, f"a letter was sent, announced and claimed in {took * 1000:.1f} ms")
