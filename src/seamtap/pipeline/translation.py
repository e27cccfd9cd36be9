"""Fits a request to the provider that `use` named, and brings the reply back into the harness's format.

A reply is translated before anything else works on it, so restoring and hooks see the harness's own tools.
"""

import asyncio
import re
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing
from dataclasses import replace

from cachetools import LRUCache

from seamtap.pins.conversation import Conversation
from seamtap.pipeline.context import CallContext
from seamtap.pipeline.lookahead import Lookahead
from seamtap.store.records import Step, milliseconds
from seamtap.translate import Answer, Target, Translation, target_for, translate_request
from seamtap.upstream.errors import BrokeOffError, UnreachableError
from seamtap.upstream.target import Upstream
from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.framing import SSE, EventReader
from seamtap.wire.http.messages import HttpReply, without_framing
from seamtap.wire.http.vendors import is_same_service
from seamtap.wire.model import Failure

_KEEP_ALIVE_GAP = 1.0
# Anthropic pings while its model is silent, and harnesses rely on that. Most others send nothing.
_SILENCE_GAP, _MOST_SILENCES = 5.0, 60  # a provider may also be dead, so after 5 minutes the harness's timeout runs
_MOST_LESSONS = 8
_KEPT_HEADERS = ("retry-after", "retry-after-ms", "x-should-retry", "request-id", "x-request-id")
_ABOUT_REASONING = re.compile(rb"(?i)signature|encrypted.content|thinking.{0,20}block")


class _SavedReasoning:
    """Keeps a provider's reasoning in the conversation's pins."""

    def __init__(self, conversation: Conversation | None, origin: str) -> None:
        self._conversation, self._key = conversation, b"reasoning %b" % origin.encode()
        self._generation = (conversation and conversation.note(self._key)) or b"0"
        self.was_used = False

    def get(self, key: bytes, /) -> bytes | None:
        saved = self._conversation.note(b"said %b %b" % (self._generation, key)) if self._conversation else None
        self.was_used |= bool(saved)
        return saved

    def put(self, key: bytes, value: bytes, /) -> None:
        if self._conversation:
            self._conversation.set_note(b"said %b %b" % (self._generation, key), value)

    def start_afresh(self) -> None:
        """Gives up all that is saved. The old steps then count as another model's."""
        self._generation, self.was_used = b"%d" % (int(self._generation) + 1), False

    def save_generation(self) -> None:
        if self._conversation and self._generation != b"0":
            self._conversation.set_note(self._key, self._generation)


class Translator:
    """Translates the attempts of one call. `targets` holds what refusals have taught, for the calls to come."""

    def __init__(self, context: CallContext, targets: "Targets") -> None:
        self._context, self._targets, self._first_choice = context, targets, context.route
        self._saved: dict[str, _SavedReasoning] = {}
        self._retry_with: Target | None = None
        self._lessons = 0
        self.translation: Translation | None = None  # of the last attempt

    def translate(self) -> Translation | Answer | None:
        """Returns None where no `use` applies. It may block, and raises UntranslatableError."""
        route, conversation, started = self._context.route, self._context.pins.conversation, time.perf_counter()
        upstream, self.translation = route.upstream, None
        if upstream.provider is None:
            return None
        target, self._retry_with = self._retry_with or self._target(upstream), None
        saved = self._saved.setdefault(upstream.origin, _SavedReasoning(conversation, upstream.origin))
        saved.save_generation()
        own_url = upstream.url if upstream.keeps_login else None
        is_detour = route is not self._first_choice and not is_same_service(upstream.url, route.harness_upstream.url)
        result = translate_request(route.request, target, saved, own_url, is_detour)
        step = Step("translate", upstream.name or "", target.format.name, "changed")
        self._context.call.steps.append(step)
        if isinstance(result, Translation):
            self.translation, step.changes = result, list(map(str, result.changes))
        else:
            step.detail = "the tokens were counted here, by an estimate"
        step.duration_ms = milliseconds(time.perf_counter() - started)
        return result

    async def reply(self, reply: HttpReply, closing: AsyncExitStack) -> HttpReply | None:
        """Returns the reply in the harness's format, or None where it taught enough for another try."""
        translation, is_answer = self.translation, 200 <= reply.status < 300
        if translation is None or (is_answer and not translation.converts_reply):
            return reply
        ahead, format = Lookahead(reply), translation.target.format
        is_stream = is_answer and await ahead.is_stream(trusts_label=translation.streams)
        # Harnesses act on an error's status, as when they compact, so one that comes first is no part of a stream.
        if is_stream and (failure := await ahead.failure_before_content(format, closing)):
            return self._error(translation, reply, failure.status, jsonio.dumps(_error_body(format, failure)))
        if is_stream and translation.streams:
            headers = Answer.of_events([]).headers
            return _with_headers_of(reply, HttpReply(200, headers, self._stream(translation, ahead.again())))
        if (whole := await Lookahead(ahead.again()).whole()) is None:
            raise UnreachableError(f"the reply of {translation.target.origin} broke off, or cannot be decoded.")
        if not is_answer:
            return self._error(translation, reply, reply.status if reply.status >= 400 else 502, whole.data)
        data = jsonio.dumps(format.assemble(SSE.decode(whole.data, SSE.content_type))) if is_stream else whole.data
        answer = translation.reply(data)
        return _with_headers_of(reply, HttpReply.whole(answer.status, answer.headers, answer.body))

    def _error(self, translation: Translation, reply: HttpReply, status: int, body: bytes) -> HttpReply | None:
        if self._learn(translation, status, body):
            return None
        if self._context.route.upstream.keeps_login and not translation.converts_reply:
            # The harness knows its own vendor's errors, and reads their headers.
            return HttpReply.whole(status, without_framing(reply.headers), body)
        answer = translation.error(status, reply.headers, body)
        return _with_headers_of(reply, HttpReply.whole(answer.status, answer.headers, answer.body))

    def _target(self, upstream: Upstream) -> Target:
        assert upstream.provider and upstream.model
        if (target := self._targets.get(key := _key_of(upstream))) is None:
            target = replace(target_for(upstream.provider, upstream.model), format=upstream.format, url=upstream.url)
            self._targets[key] = target
        return target

    def _learn(self, translation: Translation, status: int, body: bytes) -> bool:
        """Takes a model's limits from its refusal, and tells whether the request would now be another."""
        upstream, self._lessons = self._context.route.upstream, self._lessons + 1
        if self._lessons > _MOST_LESSONS:
            return False
        saved = self._saved[upstream.origin]
        if status == 400 and saved.was_used and _ABOUT_REASONING.search(body):
            # It was signed for a history that has changed since, and would be refused on every turn.
            saved.start_afresh()
            return True
        if (lesson := translation.learn(status, body)) is None:
            return False
        self._targets[_key_of(upstream)] = replace(lesson.target, room=None)
        self._retry_with = lesson.target if lesson.retry else None
        return lesson.retry

    async def _stream(self, translation: Translation, reply: HttpReply) -> AsyncIterator[bytes]:
        stream, last_byte = translation.stream(), time.monotonic()
        reader = EventReader(reply.headers.get("content-encoding", ""))
        progress = self._context.route.request.endpoint.format.progress_event(self._context.rules.caller.client)
        async with aclosing(_with_silences(reply.chunks)) as chunks:
            async for chunk in chunks:
                if chunk is None:
                    yield SSE.encode(stream.keep_alive())
                    continue
                try:
                    received = reader.read(chunk)
                except jsonio.UnreadableError:
                    raise BrokeOffError from None
                events = [event for each in received for event in stream.feed(each)]
                # A tool call is held until it is whole, and the harness must not take that for silence.
                if time.monotonic() - last_byte >= _KEEP_ALIVE_GAP and not stream.has_ended:
                    is_progress = not all(map(translation.target.format.is_idle, received))
                    events, last_byte = [*events, *[progress] * is_progress], time.monotonic()
                if events:
                    yield SSE.encode(events)
        if events := [event for each in reader.read(None) for event in stream.feed(each)] + stream.close():
            yield SSE.encode(events)


Targets = LRUCache[tuple[str | None, str, str, str | None], Target]


async def _with_silences(chunks: AsyncIterator[bytes]) -> AsyncGenerator[bytes | None, None]:
    """Gives each chunk, and None whenever the provider has been silent for a while."""
    while True:
        pending = asyncio.ensure_future(anext(chunks, None))
        try:
            for _ in range(_MOST_SILENCES):
                if (await asyncio.wait([pending], timeout=_SILENCE_GAP))[0]:
                    break
                yield None
            if (chunk := await pending) is None:
                return
        finally:
            pending.cancel()
        yield chunk


def _key_of(upstream: Upstream) -> tuple[str | None, str, str, str | None]:
    return upstream.name, upstream.url, upstream.format.name, upstream.model


def _error_body(format: Format, failure: Failure) -> jsonio.Json:
    body = format.error_body(failure.status, failure.message)
    return body | {"error": body["error"] | {"code": "insufficient_quota"}} if failure.is_final else body


def _with_headers_of(source: HttpReply, reply: HttpReply) -> HttpReply:
    for name in _KEPT_HEADERS:
        if name in source.headers:
            reply.headers.setdefault(name, source.headers[name])
    return reply
