"""Getting a reply to the harness while stages work on it.

Text is changed as it streams. Tool calls, and the end of the stream, are held until the whole reply has been through
every stage. What was held then goes out as it came if nothing changed and all clients read it alike, and is otherwise
made anew from the reply that the stages saw.
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from itertools import takewhile

from seamtap.pipeline.lookahead import Lookahead, start_task
from seamtap.pipeline.reply import ReplyStages
from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.rules.outcomes import BlockedError
from seamtap.upstream.errors import BrokeOffError
from seamtap.wire import jsonio
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.framing import SSE, EventReader, Framing, decode_stream
from seamtap.wire.http.messages import HttpReply, without_framing
from seamtap.wire.sse import Event
from seamtap.wire.stream.blank_text import BlankText
from seamtap.wire.stream.live_text import LiveText
from seamtap.wire.stream.malformed import is_misshapen, is_stand_in, well_formed

_HEADERS_WAIT = 8.0  # Gemini CLI waits 60 s for headers
# Harnesses give up on a silent provider, and must do so no later and no sooner for seamtap's holding. So they get a
# keep-alive only when the provider has sent something, at most this often, and by the clock only while hooks run.
_KEEP_ALIVE_GAP, _HOOK_KEEP_ALIVE_EVERY = 1.0, 5.0


async def deliver(reply: HttpReply, stages: ReplyStages, closing: AsyncExitStack) -> HttpReply:
    """Returns the reply that the harness gets, with the reply stages applied. Raises BlockedError."""
    if 300 <= reply.status < 400 and (location := reply.headers.get("location")):
        stages.check_redirect(location)
    is_answer = stages.expects_answer and 200 <= reply.status < 300
    if not is_answer and not stages.has_response_hooks(streamed=False):
        return reply
    ahead = Lookahead(reply)
    if await ahead.is_stream(trusts_label=not is_answer or stages.expects_stream):
        return await _Stream(ahead.again(), stages, closing).reply() if is_answer else ahead.again()
    received = await ahead.whole()
    must_read = is_answer and stages.must_read(streamed=False)
    whole = _readable(received, stages) if received and must_read else received
    if whole is None and ahead.broke_off:
        return replace(reply, chunks=_cut()) if must_read else ahead.again()
    if whole is None and must_read:
        cause = "is not the JSON of its format" if received else f"is over {MAX_BODY >> 20} MB or wrongly compressed"
        return stages.withhold_unread(cause)
    if whole is None:
        stages.could_not_read()
        return ahead.again()
    stream = decode_stream(whole.data) if is_answer else None
    edited = await (_edit_whole_stream(whole, *stream, stages) if stream else stages.edit(whole))
    await stages.end(edited)
    return ahead.again() if edited is received else edited.as_http()


def _readable(whole: WholeReply, stages: ReplyStages) -> WholeReply | None:
    """Repairs broken JSON. Gives None for a body in which a client might find a tool call that seamtap does not."""
    if isinstance(whole.body, dict | list):
        return None if is_misshapen(stages.format, jsonio.as_object(whole.body)) else whole
    if b"{" not in whole.data:
        return whole
    with suppress(jsonio.UnreadableError):
        if isinstance(repaired := jsonio.loads_repaired(whole.data), dict | list):
            return _readable(whole.with_body(repaired), stages)
    return None


async def _cut() -> AsyncIterator[bytes]:
    yield b""
    raise BrokeOffError


async def _edit_whole_stream(
    whole: WholeReply, framing: Framing, events: list[Event], stages: ReplyStages
) -> WholeReply:
    """Runs the stages on a stream that was read to its end, and writes it again in the same framing."""
    format = stages.format
    assembled = whole.with_body(format.assemble(events))
    edited = await stages.edit(assembled, streamed=True)
    if edited is assembled and format.has_one_reading(events, assembled.body):
        return whole
    if not format.is_reply(edited.body):
        return edited
    return replace(edited, data=framing.encode(format.stream(edited.body)))


class _Stream:
    def __init__(self, reply: HttpReply, stages: ReplyStages, closing: AsyncExitStack) -> None:
        self._reply, self._stages, self._closing = reply, stages, closing
        self._format = stages.format
        self._reader = EventReader(reply.headers.get("content-encoding", ""))
        self._text = LiveText(self._format, stages.text_filter) if stages.changes_text else None
        self._blank = BlankText(self._format) if stages.replaces_text and self._format.refuses_blank_text else None
        self._must_read = stages.must_read(streamed=True)
        self._written: list[Event] = []
        self._sent: list[Event] = []
        self._held: list[Event] = []
        self._failures: list[Event] = []  # those that are held
        self._is_holding = stages.has_response_hooks(streamed=True)
        self._is_over = False
        self._unedited: object = None
        self._finishing: asyncio.Task[WholeReply | None] | None = None
        self._keep_alives: asyncio.Queue[Event | None] = asyncio.Queue()  # None follows the last
        self._last_byte = self._last_progress = time.monotonic()  # that the harness got
        closing.callback(lambda: stages.cut_short(self._sent))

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
                    await self._stages.end(edited)
                    headers = headers.copy()
                    headers["content-type"] = "application/json"
                    return replace(edited, headers=headers).as_http()
        return HttpReply(status, headers, self._chunks())

    async def _chunks(self) -> AsyncIterator[bytes]:
        while not self._is_holding and not self._is_over:
            passing, keep_alive = await self._read()
            if data := self._send(passing) or self._keep_alive(keep_alive):
                yield data
        finishing = self._finishing or start_task(self._finish(), self._closing)
        while (keep_alive := await self._keep_alives.get()) and not finishing.done():
            if data := self._keep_alive(keep_alive):
                yield data
        try:
            edited = await finishing
        except BlockedError as block:
            yield self._send(self._format.refusal_events(self._stages.block_message(block), self._sent))
            return
        rest = self._send(self._rest(edited))
        if edited:
            await self._stages.end(edited)
        if rest:
            yield rest
        async for _ in self._reply.chunks:  # to its end, so that the connection serves again
            pass

    async def _read(self) -> tuple[list[Event], Event | None]:
        """Takes in one chunk. Returns the events that need not be held, or else a keep-alive if one is due."""
        passing: list[Event] = []
        events = self._parse(await anext(self._reply.chunks, None))
        for event in events:
            self._written.append(event)
            for changed in self._text.change(event) if self._text else (event,):
                passing += self._pass_or_hold(changed, event)
        if self._is_over:
            for changed in self._text.close() if self._text else ():
                passing += self._pass_or_hold(changed, changed)
            self._held += self._blank.release() if self._blank else []
        return passing, self._due_keep_alive(events, is_sending=bool(passing))

    def _due_keep_alive(self, events: list[Event], is_sending: bool) -> Event | None:
        now, is_progress = time.monotonic(), not all(map(self._format.is_idle, events))
        is_due = (
            not self._is_over and now - (self._last_progress if is_progress else self._last_byte) >= _KEEP_ALIVE_GAP
        )
        if is_sending or is_due:
            self._last_byte, self._last_progress = now, now if is_progress else self._last_progress
        if is_sending or not is_due:
            return None
        if is_progress:
            return self._stages.progress_event
        # The provider's own ping or comment, since harnesses differ in which of those they count.
        own = (event for event in events if not (is_stand_in(event) or event.name == "error"))
        return next(own, self._format.keep_alive)

    def _parse(self, chunk: bytes | None) -> list[Event]:
        format = self._format
        try:
            events = self._reader.read(chunk)
        except jsonio.UnreadableError:
            raise BrokeOffError from None
        if self._must_read:
            events = [well_formed(format, event) for event in events]
            if chunk is None and any(map(is_stand_in, events)):  # the stream ended inside an event
                raise BrokeOffError
        end = next((n for n, event in enumerate(events, 1) if format.is_last(event)), None)
        self._is_over = chunk is None or end is not None
        if end is None:
            return events
        # Some harnesses stop reading at the end, and others go on.
        after = (each for each in events[end:] if not (format.has_token(each) or format.has_tool_call(each.data)))
        return [*events[:end], *after]

    def _pass_or_hold(self, event: Event, written: Event) -> list[Event]:
        events = [event]
        if not self._is_holding and self._blank:
            events = self._blank.feed(event, written)
            self._is_holding = self._blank.was_emptied
        self._is_holding = self._is_holding or self._must_wait(event)
        if not self._is_holding:
            return events
        self._held += [*events, *self._blank.release()] if self._blank else events
        self._failures += [event] if self._format.failure_in(event) else []
        return []

    def _must_wait(self, event: Event) -> bool:
        return self._format.is_final(event) or (self._stages.holds_calls and self._format.has_tool_call(event.data))

    async def _finish(self) -> WholeReply | None:
        """Reads the rest and runs every stage. Returns None where the provider gave no reply to work on."""
        try:
            while not self._is_over and not self._failures:
                if keep_alive := (await self._read())[1]:
                    self._keep_alives.put_nowait(keep_alive)
            return await self._edit()
        finally:
            self._keep_alives.put_nowait(None)

    async def _edit(self) -> WholeReply | None:
        format, written = self._format, self._written
        body = format.assemble(written)
        if self._failures or format.failure(body):
            return None
        if not format.is_complete(written):
            if not self._is_holding:
                return None
            if format.stops_inside_call(written) or not any(map(format.has_token, written)):
                raise BrokeOffError
        whole = WholeReply(self._reply.status, without_framing(self._reply.headers), jsonio.dumps(body))
        self._unedited = whole.body
        ticking = asyncio.create_task(self._keep_alive_for_hooks())
        try:
            return await self._stages.edit(whole, streamed=True)
        finally:
            ticking.cancel()

    async def _keep_alive_for_hooks(self) -> None:
        while True:
            await asyncio.sleep(_HOOK_KEEP_ALIVE_EVERY)
            self._keep_alives.put_nowait(self._stages.progress_event)

    def _rest(self, edited: WholeReply | None) -> list[Event]:
        format, held = self._format, self._held
        if edited is None:  # of a failed reply, no stage has seen what was held
            silent = list(takewhile(lambda event: not self._has_content(event), held))
            failures = (event for event in self._failures[:1] if event not in silent)
            return silent + [format.without_content(each) if self._has_content(each) else each for each in failures]
        if not self._is_reply(edited):
            failure = format.failure(jsonio.as_object(edited.body))
            return format.refusal_events(failure.message if failure else str(edited.body), self._sent)
        has_calls = any(format.has_tool_call(event.data) for event in held)
        is_clear = not has_calls or format.has_one_reading(self._written, jsonio.as_object(self._unedited))
        if is_clear and (edited.body is self._unedited or edited.body == format.assemble(self._sent + held)):
            return held
        return [*filter(is_stand_in, held), *format.resume(edited.body, self._sent, held)]

    def _has_content(self, event: Event) -> bool:
        return self._format.has_token(event) or self._format.has_tool_call(event.data)

    def _is_reply(self, edited: WholeReply) -> bool:
        return edited.body is self._unedited or (edited.status < 300 and self._format.is_reply(edited.body))

    def _keep_alive(self, event: Event | None) -> bytes:
        if event is None or not (self._sent or self._held):
            return b""
        # OpenAI's SDK refuses a stream that opens with anything but its opening event, which says nothing yet.
        if not self._sent and not (self._has_content(self._held[0]) or self._format.is_final(self._held[0])):
            return self._send([self._held.pop(0)])
        return event.raw

    def _send(self, events: list[Event]) -> bytes:
        self._sent += events
        return SSE.encode(events)
