"""Reading the start of a reply, or all of it, and still being able to pass it on as it came."""

import asyncio
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack
from dataclasses import replace
from typing import Any, TypeVar

from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.upstream.errors import BrokeOffError
from seamtap.wire.encoding import MAX_BODY, Decoder, decode, known_encodings
from seamtap.wire.format import Format
from seamtap.wire.framing import EventReader
from seamtap.wire.http.messages import HttpReply, without_framing
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.model import Failure
from seamtap.wire.sse import is_event_stream

T = TypeVar("T")

_LONGEST_LOOK = 30.0  # seconds for which headers wait on a first token


def start_task(work: Coroutine[Any, Any, T], closing: AsyncExitStack) -> asyncio.Task[T]:
    """Starts a task that is cancelled when its call ends."""
    task = asyncio.create_task(work)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    closing.callback(task.cancel)
    return task


class Lookahead:
    def __init__(self, reply: HttpReply) -> None:
        self._reply = reply
        self._encoding = known_encodings(reply.headers.get("content-encoding", ""))
        self._received: list[bytes] = []
        self._pending: asyncio.Task[bytes] | None = None
        self.broke_off = False
        self.ended_empty = False  # a stream came to a clean end, with no content and no reason for that

    def again(self) -> HttpReply:
        return replace(self._reply, chunks=self._chunks())

    async def is_stream(self, trusts_label: bool = True) -> bool:
        """Tells whether the reply is server-sent events. With `trusts_label`, its content type can decide."""
        content_type = self._reply.headers.get("content-type", "")
        label, decoder, start = content_type if trusts_label else "", Decoder(self._encoding), b""
        try:
            start = decoder.feed(b"".join(self._received))
            while len(start.lstrip()) < 16 and not is_event_stream(label, start) and (chunk := await self._next()):
                start = start.lstrip() + decoder.feed(chunk)
        except UnreadableError:
            return False
        return is_event_stream(content_type, start)

    async def whole(self) -> WholeReply | None:
        """Reads the whole reply. Returns None where it broke off, is too large, or cannot be decoded."""
        size = sum(map(len, self._received))
        while size <= MAX_BODY and (chunk := await self._next()):
            size += len(chunk)
        if self.broke_off or size > MAX_BODY:
            return None
        try:
            data = decode(b"".join(self._received), self._encoding)
        except UnreadableError:
            return None
        return WholeReply(self._reply.status, without_framing(self._reply.headers), data)

    async def failure_before_content(self, format: Format, closing: AsyncExitStack) -> Failure | None:
        """Reads a stream up to its first content. Where it finds no error, see `broke_off` and `ended_empty`."""
        reader, deadline = EventReader(self._encoding), asyncio.get_running_loop().time() + _LONGEST_LOOK
        chunk: bytes | None = b"".join(self._received)
        while True:
            try:
                events = reader.read(chunk)
            except UnreadableError:
                return None
            for event in events:
                if (failure := format.failure_in(event)) or format.has_token(event):
                    return failure
                if format.is_final(event):
                    self.ended_empty = not event.data
                    return None
            if chunk is None:
                self.ended_empty = not self.broke_off
                return None
            # A read that is cancelled would end the stream, so one that takes too long is left running.
            self._pending = start_task(self._next(), closing)
            await asyncio.wait([self._pending], timeout=deadline - asyncio.get_running_loop().time())
            if not self._pending.done():
                return None
            chunk = self._pending.result() or None

    async def _next(self) -> bytes:
        try:
            self._received.append(chunk := await anext(self._reply.chunks, b""))
        except BrokeOffError:
            self.broke_off, chunk = True, b""
        return chunk

    async def _chunks(self) -> AsyncIterator[bytes]:
        if early := b"".join(self._received):
            self._received.clear()
            yield early
        if self._pending:
            await self._pending
            if late := b"".join(self._received):
                yield late
        if self.broke_off:
            raise BrokeOffError
        async for chunk in self._reply.chunks:
            yield chunk
