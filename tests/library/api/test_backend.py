"""Every operation reaches its back end through one seam, and the other calls have async forms too."""

from types import SimpleNamespace

import anyio
import pytest

from agentpost import PostOffice
from agentpost.operations import operations_of
from agentpost.relay import link_status_async
from tests.library.api.test_operations import OPERATIONS


class StandIn:
    """A back end with no folder, which answers each call with the call itself."""

    def run(self, declared, arguments, keywords):
        call = declared, arguments[1:]

        async def result_async():
            return call

        return SimpleNamespace(result=lambda: call, result_async=result_async) if declared.waits else call


@pytest.mark.parametrize(("owner", "name"), OPERATIONS)
def test_a_stand_in_back_end_gets_the_call_and_gives_the_result(owner, name, root):
    called = object.__new__(owner)
    called._office = StandIn()
    expected = operations_of(owner)[name], ("argument",)
    assert getattr(called, name)("argument") == expected
    assert anyio.run(getattr(called, f"{name}_async"), "argument") == expected
    assert not root.exists()


@pytest.mark.anyio
async def test_the_async_feed_misses_nothing_after_the_call_and_can_be_cancelled(alice):
    events = await PostOffice().events_async("bob")
    sent = await alice.message_async("bob", "Hello")
    assert (await anext(events)).envelope.message_id == sent.message_id
    with anyio.move_on_after(0):
        await anext(events)
    assert await anext(events, None) is None


@pytest.mark.anyio
async def test_the_functions_have_async_forms(directory):
    assert await link_status_async() is None
