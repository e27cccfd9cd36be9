"""Getting a reply to the harness while stages work on it.

Text is changed as it streams. Tool calls, and the end of the stream, are held until the whole reply has been through
every stage; what was held then goes out as it came, or is made anew from the changed reply.
"""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import takewhile

from seamtap.proxy.lookahead import Lookahead, start_task
from seamtap.proxy.upstream import BrokeOffError
from seamtap.proxy.way_back import WayBack
from seamtap.rules.http_envelopes import WholeReply
from seamtap.rules.outcomes import BlockedError
from seamtap.wire import jsonio
from seamtap.wire.encoding import Decoder
from seamtap.wire.http import HttpReply, without_framing
from seamtap.wire.live_text import LiveText
from seamtap.wire.sse import Event, EventParser

# Gemini CLI waits 60 s for headers, and every harness gives up after 300 s of silence.
_HEADERS_WAIT, _KEEP_ALIVE_EVERY = 8.0, 5.0


async def deliver(reply: HttpReply, way_back: WayBack, closing: AsyncExitStack) -> HttpReply:
    """Raises BlockedError."""
    is_answer = way_back.expects_answer and 200 <= reply.status < 300
    if not is_answer and not way_back.has_response_hooks(streamed=False):
        return reply
    ahead = Lookahead(reply)
    if await ahead.is_stream():
        return await _Stream(ahead.again(), way_back, closing).reply() if is_answer else ahead.again()
    whole = await ahead.whole()
    if whole is None:
        way_back.could_not_read(broke_off=ahead.broke_off)
        return ahead.again()
    edited = await (
        _edit_array(whole, way_back) if is_answer and jsonio.as_objects(whole.body) else way_back.edit(whole)
    )
    await way_back.end(edited)
    return ahead.again() if edited is whole else edited.as_http()


async def _edit_array(whole: WholeReply, way_back: WayBack) -> WholeReply:
    """Gemini streams a JSON array unless it is asked for events."""
    format = way_back.format
    assembled = whole.with_body(format.assemble([Event.of(data) for data in jsonio.as_objects(whole.body)]))
    edited = await way_back.edit(assembled, streamed=True)
    if edited is assembled or not format.is_reply(edited.body):
        return whole if edited is assembled else edited
    return edited.with_body([event.data for event in format.stream(edited.body)])


class _Stream:
    def __init__(self, reply: HttpReply, way_back: WayBack, closing: AsyncExitStack) -> None:
        self._reply, self._way_back, self._closing = reply, way_back, closing
        self._format = way_back.format
        self._decoder, self._parser = Decoder(reply.headers.get("content-encoding", "")), EventParser()
        self._text = LiveText(self._format, way_back.text_filter) if way_back.changes_text else None
        self._written: list[Event] = []
        self._sent: list[Event] = []
        self._held: list[Event] = []
        self._is_holding = way_back.has_response_hooks(streamed=True)
        self._is_over = False
        self._unedited: object = None
        self._finishing: asyncio.Task[WholeReply | None] | None = None
        closing.callback(lambda: way_back.cut_short(self._sent))

    async def reply(self) -> HttpReply:
        status, headers = self._reply.status, without_framing(self._reply.headers)
        if self._is_holding:
            # A hook that answers soon can still choose the status and the headers.
            self._finishing = start_task(self._finish(), self._closing)
            await asyncio.wait([self._finishing], timeout=_HEADERS_WAIT)
            if self._finishing.done() and not isinstance(self._finishing.exception(), BrokeOffError):
                if edited := self._finishing.result():
                    status, headers = edited.status, edited.headers
                if edited and not self._is_reply(edited):
                    await self._way_back.end(edited)
                    headers = headers.copy()
                    headers["content-type"] = "application/json"
                    return replace(edited, headers=headers).as_http()
        return HttpReply(status, headers, self._chunks())

    async def _chunks(self) -> AsyncIterator[bytes]:
        while not self._is_holding and not self._is_over:
            if passing := await self._read():
                yield self._send(passing)
        finishing = self._finishing or start_task(self._finish(), self._closing)
        while not (await asyncio.wait([finishing], timeout=_KEEP_ALIVE_EVERY))[0]:
            yield self._keep_alive()
        try:
            edited = finishing.result()
        except BlockedError as block:
            yield self._send(self._format.refusal_events(self._way_back.refusal(block), self._sent))
            return
        rest = self._send(self._rest(edited))
        if edited:
            await self._way_back.end(edited)
        if rest:
            yield rest
        async for _ in self._reply.chunks:  # to its end, so that the connection serves again
            pass

    async def _read(self) -> list[Event]:
        """Take in one chunk. Returns the events that need not be held."""
        chunk = await anext(self._reply.chunks, None)
        try:
            events = self._parser.close() if chunk is None else self._parser.feed(self._decoder.feed(chunk))
        except jsonio.UnreadableError:
            raise BrokeOffError from None
        self._written += events
        self._is_over = chunk is None or any(map(self._format.is_last, events))
        if self._text:
            events = [changed for event in events for changed in self._text.change(event)]
            events += self._text.close() if chunk is None else []
        passing: list[Event] = []
        for event in events:
            self._is_holding = self._is_holding or self._must_wait(event)
            (self._held if self._is_holding else passing).append(event)
        return passing

    def _must_wait(self, event: Event) -> bool:
        return self._format.is_final(event) or (self._format.has_tool_call(event.data) and self._way_back.holds_calls)

    async def _finish(self) -> WholeReply | None:
        """The reply after every stage, or None where the provider gave no whole one."""
        while not self._is_over and not self._failures():
            await self._read()
        body = self._format.assemble(self._written)
        if self._format.failure(body):
            return None
        if not any(map(self._format.is_final, reversed(self._written))):
            if self._is_holding:  # what no stage has seen must not run
                raise BrokeOffError
            return None
        whole = WholeReply(self._reply.status, without_framing(self._reply.headers), jsonio.dumps(body))
        self._unedited = whole.body
        return await self._way_back.edit(whole, streamed=True)

    def _rest(self, edited: WholeReply | None) -> list[Event]:
        if edited is None:  # of a failed reply, no stage has seen what was held
            silent = list(takewhile(lambda event: not self._format.has_token(event), self._held))
            return silent + [event for event in self._failures() if event not in silent]
        if not self._is_reply(edited):
            failure = self._format.failure(jsonio.as_object(edited.body))
            return self._format.refusal_events(failure.message if failure else str(edited.body), self._sent)
        if edited.body is self._unedited or edited.body == self._format.assemble(self._sent + self._held):
            return self._held
        return self._format.resume(edited.body, self._sent, self._held)

    def _failures(self) -> list[Event]:
        return [event for event in self._held[-3:] if self._format.failure(event.data)]

    def _is_reply(self, edited: WholeReply) -> bool:
        return edited.body is self._unedited or (edited.status < 300 and self._format.is_reply(edited.body))

    def _keep_alive(self) -> bytes:
        if self._sent:
            return self._format.keep_alive.raw
        # OpenAI's SDK refuses a stream that opens with anything but its opening event, which says nothing yet.
        if self._held and not (self._format.has_token(self._held[0]) or self._format.is_final(self._held[0])):
            return self._send([self._held.pop(0)])
        return self._format.keep_alive.raw if self._held else b""

    def _send(self, events: list[Event]) -> bytes:
        self._sent += events
        return b"".join(event.raw for event in events)
