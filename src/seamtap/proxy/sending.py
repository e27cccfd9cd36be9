"""Sending a turn's request, and again for as long as its rules ask."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from seamtap.proxy.call import Call
from seamtap.proxy.lookahead import Lookahead
from seamtap.proxy.turn import Turn
from seamtap.proxy.upstream import UnreachableError
from seamtap.rules.http_envelopes import WholeReply
from seamtap.rules.recovery import Recovery, Retry, Setback
from seamtap.wire import jsonio
from seamtap.wire.http import HttpReply, HttpRequest, without_framing
from seamtap.wire.refusals import with_advice
from seamtap.wire.urls import origin_of

Send = Callable[[Call, AsyncExitStack], Awaitable[HttpReply]]  # sends `call.request`; raises UnreachableError


async def send_until_answered(
    turn: Turn, prepare: Callable[[], Awaitable[HttpRequest]], send: Send, closing: AsyncExitStack
) -> HttpReply:
    """Raises BlockedError, or UnreachableError for the last try."""
    call, recovery, rule = turn.call, Recovery(turn.ruling), None
    while True:
        call.request = await prepare()
        call.start_attempt(rule)
        this_try = await closing.enter_async_context(AsyncExitStack())
        outcome: HttpReply | UnreachableError
        try:
            outcome, setback = await _judge(turn, await send(call, this_try), this_try)
        except UnreachableError as error:
            outcome, setback = error, Setback(str(error))
        call.attempts[-1].error = setback.error if setback else None
        decision = await recovery.after(setback, turn.route) if setback else None
        if decision is None:
            if isinstance(outcome, UnreachableError):
                raise outcome
            if setback is None and outcome.status < 300:
                turn.taken()
            return _advised(turn, outcome, setback) if setback else outcome
        await this_try.aclose()
        if not isinstance(decision, Retry):
            call.answered_by_rule = True
            return call.capture(decision.as_http())
        turn.route, rule = decision.route, decision.rule
        await asyncio.sleep(decision.wait)


async def _judge(turn: Turn, reply: HttpReply, closing: AsyncExitStack) -> tuple[HttpReply, Setback | None]:
    stages, endpoint = turn.ruling.stages, turn.call.request.endpoint
    may_recover = bool(stages.on_error or stages.on_upstream_error)
    if not (may_recover and endpoint.is_model_call if reply.status < 400 else may_recover or turn.route.rules):
        return reply, None
    ahead = Lookahead(reply)
    if reply.status < 400 and await ahead.is_stream():
        failure = await ahead.failure_before_content(endpoint.format, closing)
        body = jsonio.dumps(endpoint.format.error_body(failure.status, failure.message)) if failure else b""
        whole: WholeReply | None = WholeReply(reply.status, without_framing(reply.headers), body)
    else:
        whole = await ahead.whole()
        # Gemini streams a JSON array unless it is asked for events.
        data = jsonio.as_object(next(iter(jsonio.as_objects(whole.body)), whole.body)) if whole else {}
        failure = endpoint.format.failure(data)
        ahead.ended_empty = whole is not None and whole.data.strip() in (b"", b"[]")
    is_final = bool(failure and failure.is_final)
    if reply.status >= 400:
        message = failure.message if failure else f"status {reply.status}"
        return ahead.again(), Setback(message, reply.status, whole, is_final=is_final)
    if failure:
        return ahead.again(), Setback(failure.message, failure.status, whole, is_final=is_final)
    if not (ahead.broke_off or (ahead.ended_empty and reply.status < 300)):
        return ahead.again(), None
    message = f"{origin_of(turn.call.request.target)} {'broke off' if ahead.broke_off else 'ended'} before any content."
    return ahead.again(), Setback(message, was_empty=True)


def _advised(turn: Turn, reply: HttpReply, setback: Setback) -> HttpReply:
    """A provider that a rule chose may refuse for good what the harness's own would take."""
    whole = setback.reply
    if not (whole and turn.route.rules and 400 <= reply.status < 500) or reply.status == 429 or setback.is_temporary:
        return reply
    sent = turn.call.request
    if reply.status in (401, 403):
        cure = 'Give that origin a key under "credentials" in the config'
    else:
        cure = (
            "Narrow the rule's match, or fit the request to that model in an onRequest hook, "
            "as by lowering its output limit"
        )
    model = f"{sent.model} at " if sent.model else ""
    advice = f"seamtap: {' and '.join(turn.route.rules)} sent this call to {model}{origin_of(sent.target)}. {cure}."
    return replace(whole, data=with_advice(sent.endpoint.format, reply.status, whole.data, advice)).as_http()
