"""Have a hub run an operation. All that differs among operations comes from their declarations."""

import os
from collections.abc import Callable, Mapping
from contextlib import closing, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from agentpost._core.async_calls import despite_cancellation
from agentpost._core.checks import check_plain_function
from agentpost._core.errors import AgentPostError, Forbidden
from agentpost._core.letters import Letter
from agentpost._core.operations import Access, Operation
from agentpost._core.telemetry import current_traceparent
from agentpost._core.times import seconds_until
from agentpost._directory.identities import Caller, Identity, IdentityRule, named_identity
from agentpost._mail.drafts import Attachments
from agentpost._mail.replying import being_served
from agentpost._remote.addresses import parse_address, token_for
from agentpost._remote.link import Frame, Hangup, link_to
from agentpost._remote.values import PROTOCOL, decode, plain_argument
from agentpost._store.joined_hubs import joined_hub
from agentpost._store.send_keys import CALL_KEY_START
from agentpost._store.system.clock import uptime

handled_mail: ContextVar[tuple[str, str, tuple[str, ...]]] = ContextVar("handled_mail", default=("", "", ()))
"""Inside a handler: its hub, its agent and the ids of its letters, from which the hub counts hops."""


class HubBackend:
    def __init__(self, url: str, token: str | None, caller: Caller | None) -> None:
        address = parse_address(url)
        self.root, self._caller = str(address), caller or Caller()
        self.link = link_to(address, token_for(address, token))

    def require(self, name: str) -> str:
        """Return a registered agent's name. Each call checks it again, so once is enough here."""
        if not (isinstance(name, str) and name in self.link.names):
            typed = plain_argument("name", name)
            self.link.names[name] = self.call(
                {"object": "Directory", "method": "_agent", "with": {"name": typed}}
            )
        return self.link.names[name]

    def run(self, declared: Operation, arguments: tuple[Any, ...], keywords: Mapping[str, Any]) -> Any:
        owner, method = declared.body.__qualname__.split(".")
        given = declared.bind(arguments[1:], keywords)
        if declared.on_client:
            return declared.on_client(self, arguments[0], given)
        if declared.access is Access.LOCAL:
            raise Forbidden(f"{owner}.{method} needs the office's own machine, so no token may call it.")
        request = self.request(declared, getattr(arguments[0], "name", None), given)
        if not declared.waits:
            return self.call(request, changes=declared.changes)
        callbacks = {name: given[name] for name in request["callbacks"]}
        return HubWait(partial(self.call, request, callbacks, changes=True), partial(self._unclaim, request))

    def request(self, declared: Operation, agent: str | None, given: Mapping[str, Any]) -> Frame:
        owner, method = declared.body.__qualname__.split(".")
        callbacks = [name for name, value in given.items() if name.startswith("on_") and value is not None]
        for name in callbacks:
            check_plain_function(given[name], f"option {name}")
        if given.get("attachments"):
            given = {**given, "attachments": self.upload(given["attachments"])}
        plain = {name: plain_argument(name, value) for name, value in given.items() if name not in callbacks}
        if "key" in declared.parameters and plain.get("key") is None:
            plain["key"] = new_key()
        request: Frame = {
            "object": owner,
            "method": method,
            "agent": agent,
            "with": plain,
            "callbacks": callbacks,
        }
        if owner.endswith("Board") or "commit" in declared.parameters:
            from agentpost._tasks.client_folder import describe_folder

            request["folder"] = describe_folder(self._caller.folder, declared.parameters, plain)
        if self._caller.stands_by:
            request["standby_of"] = self._caller.session_agent
        hub, handler, letters = handled_mail.get()
        if (hub, handler) == (self.root, agent):
            request |= {"handling": letters, "serving": being_served.get()}
        return {**request, "traceparent": current_traceparent()}

    def call(
        self,
        request: Frame,
        callbacks: Mapping[str, Callable[[Any], object]] | None = None,
        hangup: Hangup | None = None,
        *,
        changes: bool = False,
    ) -> Any:
        """Return the result, or None on a hangup. A callback runs once, also if the call is repeated."""
        uncalled, tries = dict(callbacks or {}), repeatable(request)
        with closing(self.link.frames(tries, changes=changes, hangup=hangup)) as frames:
            for frame in frames:
                if "result" in frame:
                    return decode(frame["result"], self.with_local_files)
                if callback := uncalled.pop(frame.get("callback", ""), None):
                    callback(decode(frame["value"]))
        # The hub may have answered just as the caller hung up. It must not count that as delivered.
        with suppress(AgentPostError):
            *_, last = self.link.frames(lambda: {**tries(), "abandon": True}, changes=False)
            return decode(last["result"])
        return None

    def upload(self, attachments: Attachments) -> list[Frame]:
        from agentpost._remote.file_transfer import upload_all

        return upload_all(self.link, attachments)

    def with_local_files(self, letter: Letter) -> Letter:
        from agentpost._remote.file_transfer import with_local_files

        return with_local_files(self.link, letter)

    def identify(self, folder: str | None, named: str | None) -> Identity:
        """As on a folder, but the join and then the token take the place of markers and roots."""
        if identity := named_identity(named, self._caller.session_agent):
            return Identity(self.require(identity.name), identity.rule)
        joined = joined_hub(folder or self._caller.folder or ".")
        if joined and joined.url == self.root and token_for(self.link.address, None) == joined.token:
            return Identity(self.require(joined.agent), IdentityRule.MARKER, joined.folder)
        own = self.call({"object": "Directory", "method": "_own_agent"})
        return Identity(self.link.names.setdefault(own, own), IdentityRule.TOKEN)

    def release(self, agent: str, message_id: str) -> None:
        request = {"object": "Mailbox", "method": "release", "agent": agent}
        self.call({**request, "with": {"message_id": message_id}}, changes=True)

    def _unclaim(self, request: Frame, result: object) -> None:
        for message_id in getattr(result, "claimed", ()):
            self.release(request["agent"], message_id)


def new_key() -> str:
    """Make the key by which a hub knows a repeated send or claim, also after a restart."""
    return f"{CALL_KEY_START}{os.urandom(12).hex()}"


def repeatable(request: Frame) -> Callable[[], Frame]:
    """Give a request the id by which the hub knows a repeat. Each try gets what is left of its timeout."""
    whole = {**request, "protocol": PROTOCOL, "id": os.urandom(12).hex()}
    given = request.get("with", {})
    if given.get("timeout") is None:
        return lambda: whole
    ends = uptime() + seconds_until(given["timeout"])
    return lambda: {**whole, "with": {**given, "timeout": round(max(0, ends - uptime()), 3)}}


class HubWait:
    """A call that waits. `undo` gets a result that came too late for a caller who was cancelled."""

    def __init__(self, call: Callable[[Hangup], Any], undo: Callable[[Any], object]) -> None:
        self._call, self._undo, self._hangup = call, undo, Hangup()

    def result(self) -> Any:
        return self._call(self._hangup)

    async def result_async(self) -> Any:
        import anyio

        results, errors = [], []

        def run() -> None:
            try:
                results.append(self.result())
            except Exception as error:
                errors.append(error)

        try:
            async with anyio.create_task_group() as tasks:

                async def wait() -> None:
                    # Waits must not use up the threads of other calls, so each has its own limiter.
                    await anyio.to_thread.run_sync(run, limiter=anyio.CapacityLimiter(1))
                    tasks.cancel_scope.cancel()

                tasks.start_soon(wait)
                try:
                    await anyio.sleep_forever()
                finally:
                    self._hangup()
            await anyio.lowlevel.checkpoint_if_cancelled()
        except BaseException:
            if results and results[0]:
                await despite_cancellation(partial(self._undo, results[0]))
            raise
        if errors:
            raise errors.pop()
        return results[0]

    def abandon(self) -> None:
        self._hangup()
