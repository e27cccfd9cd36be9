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
from seamtap.rules.http_envelopes import WholeReply, made_reply, read_target, reply_fields, request_fields
from seamtap.rules.keys import split_credentials
from seamtap.rules.matching import Ruled
from seamtap.rules.outcomes import HookError
from seamtap.rules.routing import Route, sent_to
from seamtap.rules.ruling import Ruling, encoded
from seamtap.wire import jsonio
from seamtap.wire.http import Headers

PATIENCE = 50.0  # seconds from the first try; Gemini CLI gives up on headers after 60
_USUAL_RETRIES, _MOST_HOOK_RETRIES = 3, 10

_Operation = Ruled[ErrorOperation] | Ruled[UpstreamErrorOperation]


@dataclass(frozen=True, slots=True)
class Setback:
    error: str
    status: int | None = None  # None where no reply began; for an error inside a 200, the one that it stands for
    reply: WholeReply | None = None
    is_final: bool = False  # the error is of a kind that never passes, such as a spent quota
    was_empty: bool = False  # a reply began, and ended before any content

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
    def __init__(self, ruling: Ruling) -> None:
        self._ruling = ruling
        self._deadline = time.monotonic() + PATIENCE
        self._attempt = 0
        self._uses: Counter[tuple[int, str]] = Counter()

    async def after(self, setback: Setback, route: Route) -> Retry | WholeReply | None:
        """None passes the failure on. Raises BlockedError."""
        self._attempt += 1
        stages = self._ruling.stages
        if setback.status is not None:
            return await self._first_decision(stages.on_upstream_error, setback, route)
        decision = await self._first_decision(stages.on_error, setback, route)
        if decision is None and setback.was_empty:  # it was reached, so this is also an error of the provider's
            body = jsonio.dumps(route.request.endpoint.format.error_body(502, setback.error))
            as_status = Setback(setback.error, 502, WholeReply(502, Headers(), body), was_empty=True)
            return await self._first_decision(stages.on_upstream_error, as_status, route)
        return decision

    async def _first_decision(
        self, operations: Sequence[_Operation], setback: Setback, route: Route
    ) -> Retry | WholeReply | None:
        for ruled in operations:
            operation = ruled.operation
            if isinstance(operation, UpstreamErrorOperation) and not setback.is_among(operation.retry_on):
                continue
            if decision := (
                await self._ask(ruled, setback, route)
                or self._retry(ruled, setback, route)
                or self._fall_back(ruled, route)
                or self._respond(ruled)
            ):
                return decision
        return None

    async def _ask(self, ruled: _Operation, setback: Setback, route: Route) -> Retry | WholeReply | None:
        if not ruled.operation.address or self._use(ruled, "hook") > _MOST_HOOK_RETRIES:
            return None
        shown = without_credentials(route.request.target)
        fields = encoded({"error": setback.error, "attempt": self._attempt, "target": shown})
        fields["request"] = jsonio.join_object(request_fields(route.request))
        if setback.reply:
            fields |= encoded({"status": setback.status}) | {
                "response": jsonio.join_object(reply_fields(setback.reply))
            }

        def read(answer: Any) -> str | WholeReply | None:
            if not isinstance(answer, dict):
                raise HookError("its answer is no object")
            if retry := answer.get("retry"):
                return (
                    shown
                    if retry is True
                    else read_target(retry).removesuffix(split_credentials(route.request.path)[0])
                )
            # An envelope that comes back as it went has a `status` too.
            return made_reply(answer) if "body" in answer or ("status" in answer and "attempt" not in answer) else None

        wanted = await self._ruling.ask(ruled, fields, read)
        if not isinstance(wanted, str):
            return wanted
        if wanted.rstrip("/") == shown.rstrip("/"):
            return self._after_wait(ruled, route, _asked_wait(setback, route) or 0)
        return self._elsewhere(ruled, route, wanted)

    def _retry(self, ruled: _Operation, setback: Setback, route: Route) -> Retry | None:
        operation = ruled.operation
        if isinstance(operation, ErrorOperation):
            most = operation.retry
        elif setback.provider_wants_retry is False:
            most = 0
        elif operation.retry_on is None:
            most = (operation.max or 0) if setback.is_temporary else 0
        else:
            # Beside a hook, `retryOn` only says what the hook is for.
            most = operation.max if operation.max is not None else 0 if operation.address else _USUAL_RETRIES
        if (count := self._use(ruled, "retry")) > most:
            return None
        backoff = operation.backoff_ms / 1000 * 2 ** (count - 1) * random.uniform(1, 1.25)
        wait = _asked_wait(setback, route)
        retry = self._after_wait(ruled, route, backoff if wait is None else wait)
        if retry:
            self._ruling.step(ruled, "retry", "changed", f"after {retry.wait * 1000:.0f} ms")
        return retry

    def _after_wait(self, ruled: _Operation, route: Route, wait: float) -> Retry | None:
        if time.monotonic() + wait > self._deadline:
            self._ruling.step(ruled, "retry", "skipped", f"the harness would not wait {wait:.0f} s more")
            return None
        return Retry(route, ruled.rule, wait)

    def _fall_back(self, ruled: _Operation, route: Route) -> Retry | None:
        target = ruled.operation.fallback
        return self._elsewhere(ruled, route, target) if target and self._use(ruled, "fallback") == 1 else None

    def _elsewhere(self, ruled: _Operation, route: Route, target: str) -> Retry | None:
        """With the request as it was before any rule chose its target, model or key."""
        asked = self._ruling.asked
        request = route.request.readdressed(target=asked.target, own_target=asked.own_target)
        fresh = Route(request.with_model(asked.model) if asked.model else request, route.holder, rules=[ruled.rule])
        fresh.chosen_by = ruled.file
        objection = route.objection_to_rule(ruled) or fresh.objection_to(target)
        self._ruling.step(
            ruled, "fallback", "skipped" if objection else "changed", objection or without_credentials(target)
        )
        fresh.request = sent_to(fresh.request, target)
        return None if objection else Retry(fresh, ruled.rule)

    def _respond(self, ruled: _Operation) -> WholeReply | None:
        if ruled.operation.response is None:
            return None
        try:
            reply = made_reply(msgspec.structs.asdict(ruled.operation.response))
        except HookError as error:
            self._ruling.on_failure(self._ruling.step(ruled, "response", "failed", str(error)))
            return None
        self._ruling.step(ruled, "response", "changed", f"status {reply.status}")
        return reply

    def _use(self, ruled: _Operation, means: str) -> int:
        self._uses[id(ruled), means] += 1
        return self._uses[id(ruled), means]


def _asked_wait(setback: Setback, route: Route) -> float | None:
    """In seconds, read as the vendors' SDKs read it."""
    headers = setback.reply.headers if setback.reply else Headers()
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        with suppress(ValueError):
            if (wait := float(headers.get(name, "")) * unit) >= 0:
                return wait
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(headers.get("retry-after", ""))
        return max(0, date.replace(tzinfo=date.tzinfo or UTC).timestamp() - time.time())  # asctime names no zone
    failure = route.request.endpoint.format.failure(jsonio.as_object(setback.reply.body)) if setback.reply else None
    return failure.wait if failure else None
