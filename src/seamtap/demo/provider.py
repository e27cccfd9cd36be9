"""A provider that follows a script, in all four formats. The demo, the tests and the benchmarks share it."""

import asyncio
import inspect
import threading
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Self

from aiohttp import web

from seamtap.wire import jsonio
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.formats.registry import endpoint_of
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.model import Block, Message, ToolCall, Usage

__all__ = ["Say", "ScriptedProvider", "Seen", "ToolCall", "Usage"]


@dataclass(frozen=True)
class Seen(HttpRequest):
    """A request as the provider got it."""

    connection: web.BaseRequest  # for a script that writes its own stream

    @property
    def json(self) -> Any:
        return jsonio.loads(self.plain)

    @property
    def messages(self) -> list[Message]:
        return self.prompt.messages() if self.prompt else []

    def blocks(self, kind: str) -> list[Block]:
        return [block for message in self.messages for block in message.blocks if block.kind == kind]


@dataclass(frozen=True)
class Say:
    text: str = ""
    calls: list[ToolCall] = field(default_factory=list)
    usage: Usage | None = None  # by default, a token for every four bytes
    piece: int = 16  # characters to a delta
    pause: float = 0  # seconds between events


Move = Say | web.StreamResponse
Script = Callable[[Seen], Move | Awaitable[Move]]


class ScriptedProvider:
    """Gives every request to `script`. `Say` answers a model call in its format, and any other request with `{}`."""

    def __init__(self, script: Script) -> None:
        self.script = script
        self.seen: list[Seen] = []
        self.url = ""

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=2 * MAX_BODY)
        app.router.add_route("*", "/{path:.*}", self._answer)
        self._runner = web.AppRunner(app, auto_decompress=False, handler_cancellation=True, shutdown_timeout=0.1)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()

    @contextmanager
    def in_thread(self) -> Iterator[Self]:
        loop = asyncio.new_event_loop()
        thread = threading.Thread(target=loop.run_forever, daemon=True)
        thread.start()
        try:
            yield asyncio.run_coroutine_threadsafe(self.__aenter__(), loop).result()
        finally:
            asyncio.run_coroutine_threadsafe(self.__aexit__(), loop).result()
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()

    async def _answer(self, request: web.Request) -> web.StreamResponse:
        endpoint = endpoint_of(request.method, request.path, request.headers)
        body = await request.read()
        seen = Seen(request.method, request.raw_path, Headers(request.headers), body, endpoint, request)
        self.seen.append(seen)
        move = self.script(seen)
        move = await move if inspect.isawaitable(move) else move
        return await _say(seen, move) if isinstance(move, Say) else move


async def _say(seen: Seen, say: Say) -> web.StreamResponse:
    if not seen.endpoint.is_model_call:
        return web.json_response({})
    format = seen.endpoint.format
    usage = say.usage or Usage(len(seen.plain) // 4, len(f"{say.text}{say.calls}") // 4)
    body = format.compose(seen.model or "scripted", say.text, say.calls, usage)
    if not seen.wants_stream:
        return web.Response(body=jsonio.dumps(body), content_type="application/json")
    response = web.StreamResponse(headers={"content-type": "text/event-stream"})
    with suppress(ConnectionError):  # the caller hung up
        await response.prepare(seen.connection)
        for event in format.stream(body, say.piece):
            await response.write(event.raw)
            if say.pause:
                await asyncio.sleep(say.pause)
    return response
