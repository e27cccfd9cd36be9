"""A short coding session: a stand-in harness talks to the scripted provider through the real proxy."""

from seamtap.config.load import LoadedConfig
from seamtap.demo.harness import converse, tapped
from seamtap.demo.provider import Say, ScriptedProvider, Seen
from seamtap.scope import Scope
from seamtap.server.mounts import Mount
from seamtap.wire.model import ToolCall, Usage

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
    async with ScriptedProvider(_model) as provider, tapped(Mount(Scope(LoadedConfig()), provider.url)) as url:
        await converse(url, _TASK, _TOOL_OUTPUT)


def _model(seen: Seen) -> Say:
    text, calls, usage = _TURNS[sum(message.role == "assistant" for message in seen.messages)]
    return Say(text, calls, usage, pause=0.005)
