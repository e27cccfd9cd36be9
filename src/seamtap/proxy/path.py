"""The path of a call. However a call ends, it reaches the record once."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

from aiohttp import web

from seamtap.proxy.admit import RefusedError, admit, with_body
from seamtap.proxy.call import Call
from seamtap.proxy.recorder import Recorder
from seamtap.proxy.relay import relay
from seamtap.proxy.settings import Settings
from seamtap.proxy.upstream import BrokeOffError, UnreachableError, Upstream, chunks_of
from seamtap.wire.formats import endpoint_of
from seamtap.wire.http import HttpReply, end_to_end
from seamtap.wire.jsonio import LimitError


class CallPath:
    def __init__(self, settings: Settings, upstream: Upstream, recorder: Recorder) -> None:
        self._settings = settings
        self._upstream = upstream
        self._recorder = recorder

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        try:
            call = Call(admit(incoming, self._settings))
        except RefusedError as refusal:
            format = endpoint_of(incoming.method, incoming.path, incoming.headers).format
            return await relay(incoming, HttpReply.error(format, refusal.status, str(refusal)))
        try:
            async with AsyncExitStack() as open_replies:
                return await relay(incoming, await self._reply_to(call, incoming, open_replies), call)
        except asyncio.CancelledError:
            call.ending = call.ending or "aborted"
            raise
        finally:
            call.ended = time.perf_counter()
            self._recorder.submit(call)

    async def drain(self) -> None:
        """Finish what goes on after a call has ended."""

    async def _reply_to(self, call: Call, incoming: web.Request, open_replies: AsyncExitStack) -> HttpReply:
        try:
            call.request = await with_body(call.request, incoming)
            response = await open_replies.enter_async_context(await self._upstream.send(call.request))
            reply = HttpReply(response.status, end_to_end(response.headers), chunks_of(response), response.reason)
            reply = call.capture(reply)
            if not any(name in response.headers for name in ("content-length", "transfer-encoding")):
                reply.chunks = _checked_for_its_end(call, reply.chunks)
            return reply
        except LimitError as error:
            call.ending = "blocked"
            return call.capture(HttpReply.error(call.request.endpoint.format, 413, f"the request is refused: {error}."))
        except UnreachableError as error:
            return call.capture(HttpReply.error(call.request.endpoint.format, 502, str(error)))


async def _checked_for_its_end(call: Call, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Where only the closing of the connection ends a reply, only the stream can tell that it broke off."""
    async for chunk in chunks:
        yield chunk
    captured = call.read_reply()
    if captured.streamed and not captured.finished and not captured.failure:
        raise BrokeOffError
