"""A call's request is freed when the call ends, and not only by the garbage collector's next full run."""

import asyncio
import gc
from urllib.parse import urlsplit

from seamtap.config.loaded import LoadedConfig
from seamtap.demo.harness import tapped
from seamtap.demo.provider import ScriptedProvider
from seamtap.privacy.sent_request import SentRequest
from seamtap.scope import Scope
from seamtap.server.mounts import Mount
from tests.agents import Anthropic
from tests.rules.conftest import calls_then_ends
from tests.running import Endpoint


async def test_no_cycle_holds_a_cloaked_request(seamtap, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    gc.collect()
    gc.set_debug(gc.DEBUG_SAVEALL)
    monkeypatch.setattr(gc, "freeze", lambda: None)
    try:
        async with (
            ScriptedProvider(calls_then_ends("ls")) as provider,
            tapped(Mount(Scope(LoadedConfig(), cloak=True), provider.url)) as url,
        ):
            tap, agent = Endpoint(urlsplit(url).port), Anthropic()
            for _ in range(3):
                await asyncio.to_thread(lambda: agent.answer(tap, agent.ask(tap, "Mail carl.fox@corp.io."), "ok"))
        gc.collect()
        held = sum(isinstance(each, SentRequest) for each in gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
    assert (len(provider.seen), held) == (6, 0)
