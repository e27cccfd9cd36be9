"""What the stages of one call share: the operations that apply, the way to ask a hook, and the steps taken."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, TypeVar

from seamtap.config.loaded import LoadedConfig
from seamtap.config.schema import Config
from seamtap.rules.hooks import Hooks, label_of
from seamtap.rules.matching import Ruled, Stages
from seamtap.rules.outcomes import BlockedError, HookError, without_quotes
from seamtap.store.records import Step, milliseconds
from seamtap.wire import jsonio
from seamtap.wire.caller import Caller
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import Raw

T = TypeVar("T")


@dataclass(slots=True)
class Ruling:
    loaded: LoadedConfig
    stages: Stages
    hooks: Hooks
    asked: HttpRequest
    caller: Caller
    steps: list[Step]
    on_failure: Callable[[Step], None]

    @property
    def config(self) -> Config:
        return self.loaded.config

    def step(
        self,
        ruled: Ruled[Any],
        operation: str,
        result: Literal["changed", "unchanged", "blocked", "failed", "skipped"],
        detail: str | None = None,
    ) -> Step:
        self.steps.append(step := Step(ruled.stage, ruled.rule, operation, result, detail=detail))
        return step

    async def ask(
        self, ruled: Ruled[Any], fields: Mapping[str, Raw], read: Callable[[Any], T | None] | None
    ) -> T | None:
        """Give a hook its envelope, and `read` its answer. None stands for no change, and for a failure that passes.

        `read` raises HookError at a wrong shape. Afterwards the hook's step is the last of `steps`.
        """
        caller = self.caller
        about = {
            "stage": ruled.stage,
            "session": caller.session,
            "client": caller.client,
            "protocol": self.asked.endpoint.format.protocol,
            "model": caller.model,
            "purpose": caller.purpose,
        }
        envelope = jsonio.join_object({**encoded(about), **fields})
        step, started = Step(ruled.stage, ruled.rule, label_of(ruled.operation), "unchanged"), time.perf_counter()
        try:
            answer = await self.hooks.call(ruled.operation, ruled.file, envelope)
            outcome = _read(answer, read) if read and answer != envelope else None
            step.result = "unchanged" if outcome is None else "changed"
            return outcome
        except BlockedError as block:
            block.rule, step.result, step.detail = ruled.rule, "blocked", block.reason
            block.config_problem = self.loaded.problem
            raise
        except HookError as error:
            if ruled.operation.on_failure == "block":
                step.result, step.detail = "blocked", f"its hook failed: {error}"
                refusal = BlockedError(f"its hook failed ({without_quotes(str(error))}).", ruled.rule)
                refusal.config_problem = self.loaded.problem
                raise refusal from None
            step.result, step.detail = "failed", str(error)
            self.on_failure(step)
            return None
        finally:
            step.duration_ms = milliseconds(time.perf_counter() - started)
            self.steps.append(step)


def encoded(fields: Mapping[str, Any]) -> dict[str, Raw]:
    return {name: jsonio.dumps(value) for name, value in fields.items()}


def _read(answer: bytes, read: Callable[[Any], T | None]) -> T | None:
    if not answer.strip():
        return None
    try:
        parsed = jsonio.loads(answer)
    except jsonio.UnreadableError as error:
        raise HookError(f"its answer cannot be read: {error}") from None
    if reason := jsonio.as_object(parsed).get("block"):
        raise BlockedError(jsonio.as_text(reason))
    return None if parsed is None else read(parsed)
