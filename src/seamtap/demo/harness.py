"""A stand-in harness, and a real proxy for it to talk through."""

import os
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from tempfile import TemporaryDirectory

import aiohttp

from seamtap.errors import UserError
from seamtap.home import cache_dir
from seamtap.server.app import Tap
from seamtap.server.listen import listen
from seamtap.server.mounts import Mount
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS, Endpoint
from seamtap.wire.http.captured import read_chunks
from seamtap.wire.model import Block


class CallFailedError(UserError):
    pass


@contextmanager
def temporary_home() -> Iterator[None]:
    """Uses a temporary state folder for the rest of the process, to keep fake data out of the user's."""
    if (cache := cache_dir()).is_dir():  # compiling the detectors again would take seconds
        os.environ.setdefault("SEAMTAP_CACHE", str(cache))
    with TemporaryDirectory(prefix="seamtap-demo-") as home:
        os.environ["SEAMTAP_HOME"] = home
        yield


@asynccontextmanager
async def tapped(mount: Mount) -> AsyncIterator[str]:
    """Gives the proxy's URL."""
    sockets, tap = listen(0), Tap(mount)
    await tap.start(sockets)
    try:
        yield f"http://127.0.0.1:{sockets[0].getsockname()[1]}"
    finally:
        await tap.stop()


async def converse(url: str, task: str, outputs: Mapping[str, str]) -> list[Block]:
    """Returns all that the model said. `outputs` has what each tool answers.

    Like any harness, it writes its provider's JSON itself and resends the whole history on every turn.
    """
    endpoint = Endpoint(FORMATS["anthropic"], is_model_call=True)
    history: list[jsonio.Json] = [{"role": "user", "content": task}]
    request = {
        "model": "claude-sonnet-4-5",
        "max_tokens": 1024,
        "stream": True,
        "tools": [{"name": name, "input_schema": {"type": "object"}} for name in outputs],
        "system": "You are a careful coding agent.",
        "messages": history,
    }
    said: list[Block] = []
    async with aiohttp.ClientSession(headers={"user-agent": "demo"}) as client:
        while True:
            async with client.post(f"{url}/v1/messages", json=request) as response:
                captured = read_chunks(endpoint, response.content_type, "", [(0, await response.read())])
            if captured.failure:
                raise CallFailedError(captured.failure.message.removeprefix("seamtap: "))
            said += (blocks := captured.reply.blocks)
            results = [_result(block, outputs) for block in blocks if block.kind == "tool_call"]
            if not results:
                return said
            history.append({"role": "assistant", "content": [block.node for block in blocks]})
            history.append({"role": "user", "content": results})


def _result(call: Block, outputs: Mapping[str, str]) -> jsonio.Json:
    return {"type": "tool_result", "tool_use_id": call.id, "content": outputs[call.name or ""]}
