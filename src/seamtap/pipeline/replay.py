"""Leads recorded calls through the pipeline under other rules. No provider is asked, and nothing is stored."""

from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from msgspec.structs import replace as amend

from seamtap.call import Call
from seamtap.pins.call_pins import Pins
from seamtap.pins.store import PinStore
from seamtap.pipeline.context import CallContext
from seamtap.pipeline.run import Pipeline
from seamtap.rules.hooks.transports import Hooks
from seamtap.rules.outcomes import BlockedError
from seamtap.scope import Scope
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow, Step
from seamtap.upstream.errors import BrokeOffError
from seamtap.upstream.target import Upstream
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS, Endpoint
from seamtap.wire.http.messages import Headers, HttpReply, HttpRequest, without_framing
from seamtap.wire.http.urls import origin_of
from seamtap.wire.model import Reply
from seamtap.wire.prompt.prompt import Prompt


@dataclass(slots=True)
class Replayed:
    call: CallRow
    recorded: Prompt  # as it was sent
    request: Prompt | None  # as it would be sent; None if it would be blocked
    steps: list[Step] = field(default_factory=list)
    replies: tuple[Reply, Reply] | None = None  # as it was written, and as the harness would get it


class _NoReplyRecordedError(Exception):
    pass


async def replay(
    scope: Scope, hooks: Hooks, session: str, recorded: Iterable[tuple[CallRow, StoredBodies]]
) -> AsyncIterator[Replayed]:
    store = PinStore(scope.notices, stored=False)
    pipeline = Pipeline(session, hooks, Pins(store), recorder=None)
    try:
        for row, bodies in recorded:
            row, bodies = _before_translation(row, bodies)
            if bodies.prompt:
                call = _as_received(scope, row, bodies, bodies.original or bodies.prompt)
                replayed = Replayed(row, bodies.prompt, call.received.prompt, call.steps)
                if context := await pipeline.begin(call):
                    await _run(pipeline, context, bodies, replayed)
                yield replayed
    finally:
        await pipeline.close()
        store.close()


def _before_translation(row: CallRow, bodies: StoredBodies) -> tuple[CallRow, StoredBodies]:
    """Rules work on the harness's form, so that is what a translated call is replayed and compared in."""
    exchange = bodies.exchange
    if not exchange.harness_format:
        return row, bodies
    exchange = amend(exchange, url=origin_of(exchange.url) + (exchange.harness_path or ""))
    in_harness_form = StoredBodies(exchange, bodies.original, b"", bodies.delivered or b"")
    return amend(row, format=bodies.exchange.harness_format), in_harness_form


async def _run(pipeline: Pipeline, context: CallContext, bodies: StoredBodies, replayed: Replayed) -> None:
    format, exchange = context.call.upstream.format, bodies.exchange
    written = jsonio.as_object(jsonio.loads_or_text(bodies.response))

    async def send(call: Call, _: AsyncExitStack) -> HttpReply:
        replayed.request = call.last_attempt.sent.prompt
        if replayed.call.outcome != "complete":
            raise _NoReplyRecordedError
        # The next recorded request holds the reply as it was, whatever these rules make of it.
        context.pins.make_final()
        delivered = jsonio.as_object(jsonio.loads_or_text(bodies.delivered or bodies.response))
        context.pins.pin_partial_reply(format.reply(delivered))
        headers, body = without_framing(Headers(exchange.response_headers)), bodies.response
        if exchange.streamed:
            headers["content-type"], body = "text/event-stream", b"".join(each.raw for each in format.stream(written))
        return HttpReply.whole(replayed.call.status or 200, headers, body)

    replayed.request = None
    with suppress(BlockedError, BrokeOffError, _NoReplyRecordedError):  # a block is told by its step
        async with AsyncExitStack() as closing:
            async for _ in (await pipeline.run_stages(context, send, closing)).chunks:
                pass
    if context.given:
        replayed.replies = format.reply(written), format.reply(jsonio.as_object(context.given.body))


def _as_received(scope: Scope, row: CallRow, bodies: StoredBodies, prompt: Prompt) -> Call:
    url, headers = urlsplit(bodies.exchange.url), without_framing(Headers(bodies.exchange.request_headers))
    path = f"{url.path}?{url.query}" if url.query else url.path
    endpoint = Endpoint(FORMATS[row.format], is_model_call=True, has_prompt=True)
    if any(step.stage == "translate" for step in bodies.exchange.steps):  # the stored headers are seamtap's own
        headers.update(_headers_naming_caller(row))
    request = HttpRequest(row.method, path, headers, prompt.encode(), endpoint)
    request = request.with_model(row.asked_model) if row.asked_model else request
    return Call(scope, request, Upstream(origin_of(bodies.exchange.url), endpoint.format))


def _headers_naming_caller(row: CallRow) -> dict[str, str]:
    """Returns headers from which `identify` reads the row's caller, whichever harness that was."""
    headers = {
        "user-agent": "gemini-cli" if row.client == "gemini" else row.client,
        "x-claude-code-session-id": row.session,
        "x-claude-code-agent-id": row.agent,
        "x-claude-code-request-class": "auxiliary" if row.purpose == "side" else None,
    }
    return {name: value for name, value in headers.items() if value}
