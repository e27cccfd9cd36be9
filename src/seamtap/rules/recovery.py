"""onError and onUpstreamError: what to do about a try that failed before the harness had a byte."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Any

import msgspec

from seamtap.config.rules import ErrorOperation, UpstreamErrorOperation
from seamtap.config.urls import without_credentials
from seamtap.rules.fallback import ModelFallback, Operation
from seamtap.rules.hooks.envelopes import WholeReply, made_reply, read_target, reply_fields, request_fields
from seamtap.rules.outcomes import HookError
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner, encoded
from seamtap.wire import jsonio
from seamtap.wire.http.credentials import credential_parameters
from seamtap.wire.http.messages import Headers
from seamtap.wire.http.rate_limits import reset_time

PATIENCE = 50.0  # seconds from the first try; Gemini CLI gives up on headers after 60
_USUAL_RETRIES, _MOST_HOOK_RETRIES = 3, 10


@dataclass(frozen=True, slots=True)
class FailedAttempt:
    error: str
    status: int | None = None  # None where no reply began; for an error inside a 200, the one that it stands for
    reply: WholeReply | None = None
    is_final: bool = False  # the error is of a kind that never passes, such as a spent quota
    was_empty: bool = False  # a reply began, and ended before any content
    was_not_sent: bool = False  # it could not be translated for this model

    @property
    def provider_wants_retry(self) -> bool | None:
        """None where the provider does not say."""
        if self.is_final:
            return False
        return {"true": True, "false": False}.get(self.reply.headers.get("x-should-retry", "")) if self.reply else None

    def is_among(self, statuses: list[int] | None) -> bool:
        """A reply that came with no content has no status of its own, and counts as any server error."""
        if statuses is None:
            return True
        return any(status >= 500 for status in statuses) if self.was_empty else self.status in statuses

    @property
    def is_temporary(self) -> bool:
        """Whether the vendors' SDKs would try again."""
        if (wanted := self.provider_wants_retry) is not None:
            return wanted
        return self.status is None or self.status in (408, 409, 429) or self.status >= 500


@dataclass(frozen=True, slots=True)
class Retry:
    route: Route
    rule: str
    wait: float = 0


class Recovery:
    def __init__(self, rules: RuleRunner, models: ModelFallback) -> None:
        self._rules, self._models = rules, models
        self._deadline = time.monotonic() + PATIENCE
        self._attempt = 0
        self._uses: Counter[tuple[int, str]] = Counter()

    async def after(self, failed: FailedAttempt, route: Route) -> Retry | WholeReply | None:
        """Decides what follows a failed try. None passes the failure on. Raises BlockedError."""
        self._attempt += 1
        stages = self._rules.stages
        if route is self._models.route:  # however a model of a list fails, the next one is tried
            self._describe(failed, route)
            if fallback := self._models.next():
                return Retry(fallback, fallback.rules[0])
            if failed.was_not_sent:  # the harness is better off with its first choice's error, which says when to retry
                return Retry(self._models.first_choice, route.rules[0])
        if failed.status is not None:
            return await self._first_decision(stages.on_upstream_error, failed, route)
        decision = await self._first_decision(stages.on_error, failed, route)
        if decision is None and failed.was_empty:  # it was reached, so this is also an error of the provider's
            body = jsonio.dumps(route.request.endpoint.format.error_body(502, failed.error))
            as_status = FailedAttempt(failed.error, 502, WholeReply(502, Headers(), body), was_empty=True)
            return await self._first_decision(stages.on_upstream_error, as_status, route)
        return decision

    async def _first_decision(
        self, operations: Sequence[Operation], failed: FailedAttempt, route: Route
    ) -> Retry | WholeReply | None:
        for matched in operations:
            operation = matched.operation
            if isinstance(operation, UpstreamErrorOperation) and not failed.is_among(operation.retry_on):
                continue
            if decision := (
                await self._ask(matched, failed, route)
                or self._retry(matched, failed, route)
                or self._fall_back(matched, failed, route)
                or self._respond(matched)
            ):
                return decision
        return None

    async def _ask(self, matched: Operation, failed: FailedAttempt, route: Route) -> Retry | WholeReply | None:
        if not matched.operation.address or self._use(matched, "hook") > _MOST_HOOK_RETRIES:
            return None
        shown = without_credentials(route.upstream.url)
        fields = encoded({"error": failed.error, "attempt": self._attempt, "target": shown})
        fields["request"] = jsonio.join_object(request_fields(route))
        if failed.reply:
            fields |= encoded({"status": failed.status}) | {"response": jsonio.join_object(reply_fields(failed.reply))}

        def read(answer: Any) -> str | WholeReply | None:
            if not isinstance(answer, dict):
                raise HookError("its answer is no object")
            if retry := answer.get("retry"):
                return (
                    shown
                    if retry is True
                    else read_target(retry).removesuffix(credential_parameters(route.request.path)[0])
                )
            # An envelope that comes back as it went has a `status` too.
            return made_reply(answer) if "body" in answer or ("status" in answer and "attempt" not in answer) else None

        wanted = await self._rules.ask(matched, self._rules.hook_step(matched), fields, read)
        if not isinstance(wanted, str):
            return wanted
        if wanted.rstrip("/") == shown.rstrip("/"):
            return self._after_wait(matched, route, _asked_wait(failed, route) or 0)
        return self._elsewhere(matched, route, wanted)

    def _retry(self, matched: Operation, failed: FailedAttempt, route: Route) -> Retry | None:
        operation = matched.operation
        if isinstance(operation, ErrorOperation):
            most = operation.retry
        elif failed.provider_wants_retry is False:
            most = 0
        elif operation.retry_on is None:
            most = (operation.max or 0) if failed.is_temporary else 0
        else:
            # Beside a hook, `retryOn` only says what the hook is for.
            most = operation.max if operation.max is not None else 0 if operation.address else _USUAL_RETRIES
        if (count := self._use(matched, "retry")) > most:
            return None
        backoff = operation.backoff_ms / 1000 * 2 ** (count - 1) * random.uniform(1, 1.25)
        wait = _asked_wait(failed, route)
        retry = self._after_wait(matched, route, backoff if wait is None else wait)
        if retry:
            self._rules.step(matched, "retry", "changed", f"after {retry.wait * 1000:.0f} ms")
        return retry

    def _after_wait(self, matched: Operation, route: Route, wait: float) -> Retry | None:
        if time.monotonic() + wait > self._deadline:
            self._rules.step(matched, "retry", "skipped", f"the harness would not wait {wait:.0f} s more")
            return None
        return Retry(route, matched.rule, wait)

    def _fall_back(self, matched: Operation, failed: FailedAttempt, route: Route) -> Retry | None:
        if matched.operation.fallback_models:
            fallback = self._models.begin(matched, self._describe(failed, route))
            return Retry(fallback, matched.rule) if fallback else None
        target = matched.operation.fallback_url
        return self._elsewhere(matched, route, target) if target and self._use(matched, "fallback") == 1 else None

    def _describe(self, failed: FailedAttempt, route: Route) -> str:
        """Says how a model failed, and remembers a rate limit."""
        if failed.status != 429:
            return f"answered {failed.status}" if failed.status else "cannot be reached"
        resets = failed.reply and reset_time(failed.reply.headers.items(), jsonio.as_object(failed.reply.body))
        wait = _asked_wait(failed, route)
        return self._models.note_rate_limit(route, resets - time.time() if resets and wait is None else wait)

    def _elsewhere(self, matched: Operation, route: Route, target: str) -> Retry | None:
        """With the request as it was before any rule chose its target, model or key."""
        fresh = route.afresh(matched)
        objection = route.objection_to_rule(matched) or fresh.objection_to(target)
        self._rules.step(
            matched, "fallback", "skipped" if objection else "changed", objection or without_credentials(target)
        )
        fresh.go_to(target, matched.file.config)
        return None if objection else Retry(fresh, matched.rule)

    def _respond(self, matched: Operation) -> WholeReply | None:
        if matched.operation.response is None:
            return None
        try:
            reply = made_reply(msgspec.structs.asdict(matched.operation.response))
        except HookError as error:
            self._rules.fail(self._rules.step(matched, "response", "failed"), error)
            return None
        self._rules.step(matched, "response", "changed", f"status {reply.status}")
        return reply

    def _use(self, matched: Operation, means: str) -> int:
        self._uses[id(matched), means] += 1
        return self._uses[id(matched), means]


def _asked_wait(failed: FailedAttempt, route: Route) -> float | None:
    """In seconds, read as the vendors' SDKs read it."""
    headers = failed.reply.headers if failed.reply else Headers()
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (wait := float(headers.get(name, "")) * unit) >= 0:
                return wait
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())  # asctime names no zone
    failure = route.request.endpoint.format.failure(jsonio.as_object(failed.reply.body)) if failed.reply else None
    return failure.wait if failure else None
