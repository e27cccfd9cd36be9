"""What the stages of one call share: the operations that apply, the way to ask a hook, and the steps taken."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from seamtap.rules.hooks.transports import Hooks, label_of
from seamtap.rules.matching import MatchedOperation, Stages
from seamtap.rules.outcomes import BlockedError, HookError, UntrustedCodeError
from seamtap.scope import Scope
from seamtap.store.records import Step, milliseconds
from seamtap.wire import jsonio
from seamtap.wire.harness.caller import Caller
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.jsonio import Raw

T = TypeVar("T")


@dataclass(slots=True)
class RuleRunner:
    scope: Scope
    stages: Stages
    hooks: Hooks
    received: HttpRequest
    caller: Caller
    steps: list[Step]
    keeps_quotes: bool = True  # a step may hold a hook's own words, since the record masks it

    def step(
        self,
        matched: MatchedOperation[Any],
        operation: str,
        result: Literal["changed", "unchanged", "blocked", "failed", "skipped"],
        detail: str | None = None,
    ) -> Step:
        self.steps.append(step := Step(matched.stage, matched.rule, operation, result, detail=detail))
        return step

    def hook_step(self, matched: MatchedOperation[Any]) -> Step:
        """Adds the step that `ask` fills in."""
        step = self.step(matched, label_of(matched.operation), "unchanged")
        step.is_hook = True
        return step

    def fail(self, step: Step, error: HookError) -> None:
        """Marks a step as failed, and tells the user the first time. The call goes on without it."""
        step.result, step.detail = "failed", str(error) if self.keeps_quotes else error.summary
        self.scope.notices.say_once(
            (step.rule, step.operation),
            f"{step.stage} of {step.rule} ({step.operation}) failed, and the call went on without it: "
            f"{error.summary}. `seamtap log` marks each call in which a hook failed.",
        )

    async def ask(
        self,
        matched: MatchedOperation[Any],
        step: Step,
        fields: Mapping[str, Raw],
        read: Callable[[Any], T | None] | None,
    ) -> T | None:
        """Give a hook its envelope, and `read` its answer. None stands for no change, and for a failure that passes.

        `read` raises HookError at a wrong shape.
        """
        caller = self.caller
        about = {
            "stage": matched.stage,
            "session": caller.session,
            "client": caller.client,
            "protocol": self.received.endpoint.format.protocol,
            "model": caller.model,
            "purpose": caller.purpose,
        }
        envelope = jsonio.join_object({**encoded(about), **fields})
        started = time.perf_counter()
        try:
            answer = await self.hooks.call(matched.operation, matched.file, envelope)
            outcome = _read(answer, read) if read and answer != envelope else None
            step.result = "unchanged" if outcome is None else "changed"
            return outcome
        except BlockedError as block:
            block.rule, step.result, step.detail = matched.rule, "blocked", block.reason
            block.config_problem = self.scope.loaded.problem
            raise
        except HookError as error:
            # Else a pull, or the agent itself, would turn a guard off by touching its script.
            is_unguarded = isinstance(error, UntrustedCodeError) and matched.stage in ("onRequest", "onToolCall")
            if matched.operation.on_failure == "block" or is_unguarded:
                step.result, step.detail = (
                    "blocked",
                    f"its hook failed: {error if self.keeps_quotes else error.summary}",
                )
                refusal = BlockedError(f"its hook failed ({error.summary}).", matched.rule)
                refusal.config_problem = self.scope.loaded.problem
                raise refusal from None
            self.fail(step, error)
            return None
        finally:
            step.duration_ms = milliseconds(time.perf_counter() - started)


def encoded(fields: Mapping[str, Any]) -> dict[str, Raw]:
    return {name: jsonio.dumps(value) for name, value in fields.items()}


def _read(answer: bytes, read: Callable[[Any], T | None]) -> T | None:
    if not answer.strip():
        return None
    try:
        parsed = jsonio.loads(answer)
    except jsonio.UnreadableError as error:
        raise HookError("its answer cannot be read", str(error)) from None
    if reason := jsonio.as_object(parsed).get("block"):
        raise BlockedError(jsonio.as_text(reason))
    return None if parsed is None else read(parsed)
