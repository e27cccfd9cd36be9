"""Runs onComplete hooks after the harness has had its reply, and adds their steps to the record."""

import asyncio
from dataclasses import replace

from seamtap.pipeline.context import CallContext
from seamtap.record.recorder import Recorder
from seamtap.rules.complete import on_complete
from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.rules.outcomes import HookError
from seamtap.store.records import Step
from seamtap.store.writer import LateSteps
from seamtap.wire.http.messages import without_framing

_MOST_AT_ONCE, _MOST_WAITING_BYTES = 8, 64 * 2**20
_GRACE = 5.0


class CompleteHooks:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tasks: dict[asyncio.Task[None], int] = {}  # and the size of its call
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)

    def start(self, context: CallContext) -> None:
        """Call this before the recorder gets the call."""
        rules = context.rules
        if sum(self._tasks.values()) > _MOST_WAITING_BYTES:
            for matched in rules.stages.on_complete:
                rules.fail(
                    rules.step(matched, "hook", "failed"), HookError(f"{len(self._tasks)} calls still wait for it")
                )
        elif rules.stages.on_complete:
            task = asyncio.create_task(self._complete(context))
            self._tasks[task] = context.call.size
            task.add_done_callback(self._tasks.pop)

    async def drain(self) -> None:
        if self._tasks:
            for task in (await asyncio.wait(self._tasks, timeout=_GRACE))[1]:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _complete(self, context: CallContext) -> None:
        call, steps = context.call, list[Step]()
        async with self._room:
            captured, reply = await asyncio.to_thread(call.read_reply), context.given
            if reply is None and call.status:
                reply = WholeReply(call.status, without_framing(call.reply_headers), captured.body)
            rules = replace(context.rules, steps=steps, keeps_quotes=False)  # late steps are not masked
            await on_complete(rules, call.id, call.ended - call.started, context.route, reply, captured.reply.usage)
        self._recorder.submit_late(LateSteps(call.id, steps))
