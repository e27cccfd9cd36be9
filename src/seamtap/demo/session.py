"""A short coding session: a stand-in harness talks to the scripted provider through the real proxy."""

import aiohttp

from seamtap.config.load import LoadedConfig
from seamtap.demo.provider import Say, ScriptedProvider, Seen
from seamtap.proxy.listen import listen
from seamtap.proxy.server import Tap
from seamtap.proxy.settings import Settings
from seamtap.wire import jsonio
from seamtap.wire.captured import read_chunks
from seamtap.wire.formats import FORMATS, Endpoint
from seamtap.wire.view import Block, ToolCall, Usage

_TASK = "The cart test fails. Find out why and fix it."
_TOOL_OUTPUT = {
    "read_file": "def total(items):\n    return sum(item.price for item in items)",
    "edit_file": "cart.py: 1 line changed",
    "run": "3 passed in 0.04s",
}
_TURNS = [
    (
        "I'll read the code first.",
        [ToolCall("read_file", {"path": "cart.py"}, "call_1")],
        Usage(input=24, output=61, cache_write=14_200),
    ),
    (
        "The total ignores each item's quantity.",
        [
            ToolCall("edit_file", {"path": "cart.py", "old": "item.price", "new": "item.price * item.count"}, "call_2"),
            ToolCall("run", {"command": "pytest -q"}, "call_3"),
        ],
        Usage(input=6, output=148, cache_read=14_200, cache_write=112),
    ),
    (
        "Fixed: the total now counts each item's quantity, and the tests pass.",
        [],
        Usage(input=6, output=37, cache_read=14_312, cache_write=190),
    ),
]


async def record_session() -> None:
    async with ScriptedProvider(_model) as provider:
        sockets = listen(0)
        tap = Tap(Settings(LoadedConfig(), target=provider.url))
        await tap.start(sockets)
        try:
            await _harness(f"http://127.0.0.1:{sockets[0].getsockname()[1]}")
        finally:
            await tap.stop()


def _model(seen: Seen) -> Say:
    text, calls, usage = _TURNS[sum(message.role == "assistant" for message in seen.messages)]
    return Say(text, calls, usage, pause=0.005)


async def _harness(url: str) -> None:
    """Like any harness, it writes its provider's JSON itself and resends the whole history on every turn."""
    endpoint = Endpoint(FORMATS["anthropic"], is_model_call=True)
    history: list[jsonio.Json] = [{"role": "user", "content": _TASK}]
    request = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 1024,
        "stream": True,
        "tools": [{"name": name, "input_schema": {"type": "object"}} for name in _TOOL_OUTPUT],
        "system": "You are a careful coding agent.",
        "messages": history,
    }
    async with aiohttp.ClientSession(headers={"user-agent": "demo"}) as client:
        while True:
            async with client.post(f"{url}/v1/messages", json=request, raise_for_status=True) as response:
                blocks = read_chunks(endpoint, response.content_type, "", [(0, await response.read())]).reply.blocks
            results = [_result(block) for block in blocks if block.kind == "tool_call"]
            if not results:
                return
            history.append({"role": "assistant", "content": [block.node for block in blocks]})
            history.append({"role": "user", "content": results})


def _result(call: Block) -> jsonio.Json:
    return {"type": "tool_result", "tool_use_id": call.id, "content": _TOOL_OUTPUT[call.name or ""]}
