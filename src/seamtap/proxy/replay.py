"""Recorded calls, led through the stages of other rules. No provider is asked, and nothing is stored."""

from collections.abc import AsyncIterator, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from seamtap.pins.shelf import Shelf
from seamtap.proxy.call import Call
from seamtap.proxy.settings import Settings
from seamtap.proxy.turn import Turn
from seamtap.proxy.turns import Turns
from seamtap.proxy.upstream import Upstream
from seamtap.proxy.way_back import WayBack
from seamtap.proxy.way_out import WayOut
from seamtap.rules.hooks import Hooks
from seamtap.rules.http_envelopes import WholeReply
from seamtap.rules.outcomes import BlockedError
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow, Step
from seamtap.wire import jsonio
from seamtap.wire.formats import FORMATS, Endpoint
from seamtap.wire.http import Headers, HttpRequest, without_framing
from seamtap.wire.request import Request
from seamtap.wire.urls import origin_of
from seamtap.wire.view import Reply


@dataclass(slots=True)
class Replayed:
    call: CallRow
    recorded: Request  # as it was sent
    request: Request | None  # as it would be sent; None if it would be blocked
    steps: list[Step] = field(default_factory=list)
    replies: tuple[Reply, Reply] | None = None  # as it was written, and as the harness would get it


async def replay(
    settings: Settings, session: str, recorded: Iterable[tuple[CallRow, StoredBodies]]
) -> AsyncIterator[Replayed]:
    upstream, shelf = Upstream(settings.notify), Shelf(settings.notify, stored=False)
    hooks = Hooks(upstream.post_to_hook, settings.notify)
    turns = Turns(settings, session, hooks, shelf)
    try:
        for row, bodies in recorded:
            if bodies.prompt:
                call = Call(_as_asked(row, bodies, bodies.original or bodies.prompt))
                replayed = Replayed(row, bodies.prompt, call.request.prompt, call.steps)
                if turn := await turns.begin(call):
                    with suppress(BlockedError):  # its step tells of it
                        await _run_stages(turn, WayOut(turn, turns.drafts), bodies, replayed)
                yield replayed
    finally:
        await hooks.close()
        await upstream.close()
        shelf.close()


async def _run_stages(turn: Turn, way_out: WayOut, bodies: StoredBodies, replayed: Replayed) -> None:
    replayed.request = None
    await way_out.on_tool_result()
    await way_out.on_request()
    turn.call.request = await way_out.cloak()
    replayed.request, format = turn.call.request.prompt, turn.call.request.endpoint.format
    if replayed.call.outcome != "complete":
        return
    headers = without_framing(Headers(bodies.exchange.response_headers))
    written = WholeReply(replayed.call.status or 200, headers, bodies.response)
    turn.taken()
    # The next recorded request holds the reply as it was, whatever these rules make of it.
    turn.pin_partial_reply(format.reply(jsonio.as_object(jsonio.loads_or_text(bodies.delivered or bodies.response))))
    given = await WayBack(turn, None, turn.saved).edit(written, bodies.exchange.streamed)
    replayed.replies = format.reply(jsonio.as_object(written.body)), format.reply(jsonio.as_object(given.body))


def _as_asked(row: CallRow, bodies: StoredBodies, prompt: Request) -> HttpRequest:
    url, headers = urlsplit(bodies.exchange.url), without_framing(Headers(bodies.exchange.request_headers))
    path = f"{url.path}?{url.query}" if url.query else url.path
    endpoint = Endpoint(FORMATS[row.format], is_model_call=True, has_prompt=True)
    request = HttpRequest(row.method, origin_of(bodies.exchange.url), path, headers, prompt.encode(), endpoint)
    return request.with_model(row.asked_model) if row.asked_model else request
