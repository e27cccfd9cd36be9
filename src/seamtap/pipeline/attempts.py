"""Sends a call, and again for as long as its rules ask."""

import asyncio
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack
from dataclasses import replace

from seamtap.call import Attempt, Call
from seamtap.pipeline.context import CallContext
from seamtap.pipeline.lookahead import Lookahead
from seamtap.pipeline.request import prepare_attempt
from seamtap.pipeline.translation import Translator
from seamtap.rules.fallback import ModelFallback
from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.rules.recovery import FailedAttempt, Recovery, Retry
from seamtap.translate import Answer, UntranslatableError
from seamtap.upstream.errors import BrokeOffError, StaleConnectionError, UnreachableError
from seamtap.wire import jsonio
from seamtap.wire.harness.error_wording import with_advice
from seamtap.wire.http.messages import HttpReply, without_framing

# Sends a call's last attempt, and leaves its connection to the stack. Raises UnreachableError.
Send = Callable[[Call, AsyncExitStack], Awaitable[HttpReply]]


class Sender:
    """Sends one call. With no translator, as in a replay, `use` changes nothing."""

    def __init__(
        self,
        context: CallContext,
        send: Send,
        translator: Translator | None,
        models: ModelFallback,
        check_budgets: Callable[[CallContext], Awaitable[None]],
    ) -> None:
        self._context, self._send, self._translator = context, send, translator
        self._models, self._check_budgets = models, check_budgets

    async def until_answered(self, closing: AsyncExitStack) -> HttpReply:
        """Tries until a reply is good or no rule has a remedy. It is in the harness's format, but not yet restored."""
        context, call, recovery = self._context, self._context.call, Recovery(self._context.rules, self._models)
        context.route = self._models.around_rate_limit() or context.route
        rule, checked = None, None
        while True:
            if context.route is not checked:  # each model has its own price
                await self._check_budgets(context)
                checked = context.route
            this_try = await closing.enter_async_context(AsyncExitStack())
            outcome, failed = await self._try(rule, this_try)
            decision = await recovery.after(failed, context.route) if failed else None
            if decision is None:
                if isinstance(outcome, Exception):
                    raise outcome
                if failed is None and outcome.status < 300:
                    context.pins.make_final()
                return _with_advice(context, outcome, failed) if failed else outcome
            await this_try.aclose()
            if not isinstance(decision, Retry):
                call.answered_by_rule = True
                return call.capture(decision.as_http())
            context.route, rule = decision.route, decision.rule
            await asyncio.sleep(decision.wait)

    async def _try(
        self, rule: str | None, closing: AsyncExitStack
    ) -> tuple[HttpReply | Exception, FailedAttempt | None]:
        """Makes one try, and more at once where a refusal teaches what the model takes."""
        context, call = self._context, self._context.call
        try:
            while not isinstance(attempt := await prepare_attempt(context, self._translator), Answer):
                attempt.rule = rule
                reply = await send_attempt(call, attempt, self._send, closing)
                if translated := await self._translator.reply(reply, closing) if self._translator else reply:
                    reply, failed = await _check(context, translated, closing)
                    call.last_attempt.error = failed.error if failed else None
                    return reply, failed
                call.last_attempt.error = "it refused a setting, which the next try leaves out or lowers"
        except UnreachableError as error:
            call.last_attempt.error = str(error)
            return error, FailedAttempt(str(error))
        except UntranslatableError as error:
            context.call.notes.append(f"It could not go to {context.route.label}: {error}")
            is_fallback = context.route is self._models.route
            return error, FailedAttempt(str(error), 400, was_not_sent=True) if is_fallback else None
        call.answered_by_rule = True
        return call.capture(HttpReply.whole(attempt.status, attempt.headers, attempt.body)), None


async def send_attempt(call: Call, attempt: Attempt, send: Send, closing: AsyncExitStack) -> HttpReply:
    """Where a pooled connection fails, the others are likely dead too, so the call goes on with new ones only."""
    attempt.reuses_connection &= all(each.reuses_connection for each in call.attempts)
    call.add_attempt(attempt)
    try:
        reply = await send(call, closing)
    except UnreachableError as error:
        attempt.answered, attempt.error = time.perf_counter(), str(error)
        if not isinstance(error, StaleConnectionError):
            raise
        return await send_attempt(call, replace(attempt, reuses_connection=False, rule=None, error=None), send, closing)
    attempt.answered, attempt.status = time.perf_counter(), reply.status
    captured = call.capture(reply)
    if reply.ends_by_closing:
        captured.chunks = _checked_for_its_end(call, captured.chunks)
    return captured


async def _checked_for_its_end(call: Call, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Where only the closing of the connection ends a reply, only the stream can tell that it broke off."""
    async for chunk in chunks:
        yield chunk
    captured = call.read_reply()
    if captured.streamed and not captured.finished and not captured.failure:
        raise BrokeOffError


async def _check(
    context: CallContext, reply: HttpReply, closing: AsyncExitStack
) -> tuple[HttpReply, FailedAttempt | None]:
    """Reads as much of a reply as it takes to tell whether it failed, if any rule cares."""
    stages, attempt = context.rules.stages, context.call.last_attempt
    format, may_recover = context.route.request.endpoint.format, bool(stages.on_error or stages.on_upstream_error)
    is_model_call = attempt.sent.endpoint.is_model_call
    if not (may_recover and is_model_call if reply.status < 400 else may_recover or context.route.rules):
        return reply, None
    ahead = Lookahead(reply)
    if reply.status < 400 and await ahead.is_stream():
        failure = await ahead.failure_before_content(format, closing)
        body = jsonio.dumps(format.error_body(failure.status, failure.message)) if failure else b""
        whole: WholeReply | None = WholeReply(reply.status, without_framing(reply.headers), body)
    else:
        whole = await ahead.whole()
        # Gemini streams a JSON array unless it is asked for events.
        data = jsonio.as_object(next(iter(jsonio.as_objects(whole.body)), whole.body)) if whole else {}
        failure = format.failure(data)
        ahead.ended_empty = whole is not None and whole.data.strip() in (b"", b"[]")
    is_final = bool(failure and failure.is_final)
    if reply.status >= 400:
        message = failure.message if failure else f"status {reply.status}"
        return ahead.again(), FailedAttempt(message, reply.status, whole, is_final=is_final)
    if failure:
        return ahead.again(), FailedAttempt(failure.message, failure.status, whole, is_final=is_final)
    if not (ahead.broke_off or (ahead.ended_empty and reply.status < 300)):
        return ahead.again(), None
    message = f"{attempt.upstream.origin} {'broke off' if ahead.broke_off else 'ended'} before any content."
    return ahead.again(), FailedAttempt(message, was_empty=True)


def _with_advice(context: CallContext, reply: HttpReply, failed: FailedAttempt) -> HttpReply:
    """A provider that a rule chose may always refuse what the harness's own would take, so the error names the rule."""
    whole, rules, attempt = failed.reply, context.route.rules, context.call.last_attempt
    if not (whole and rules and 400 <= reply.status < 500) or reply.status == 429 or failed.is_temporary:
        return reply
    if (provider := attempt.upstream.provider) and (reply.status not in (401, 403) or attempt.upstream.keeps_login):
        return reply  # it names the model already, and a harness may read its wording
    if provider:
        fix = f"Check the key in ${provider.key.env}" if provider.key else 'Give it a "key" under "providers"'
    elif reply.status in (401, 403):
        fix = 'Give that origin a key under "credentials" in the config'
    else:
        fix = (
            "Narrow the rule's match, or fit the request to that model in an onRequest hook, "
            "as by lowering its output limit"
        )
    model = f"{attempt.sent.model} at " if attempt.sent.model else ""
    advice = f"seamtap: {' and '.join(rules)} sent this call to {model}{attempt.upstream.origin}. {fix}."
    return replace(
        whole, data=with_advice(context.route.request.endpoint.format, reply.status, whole.data, advice)
    ).as_http()
