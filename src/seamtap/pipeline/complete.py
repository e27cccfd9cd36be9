"""Runs onComplete hooks after the harness has had its reply, and adds their steps to the record."""

import asyncio
from dataclasses import replace

from seamtap.pipeline.context import CallContext
from seamtap.record.recorder import Recorder
from seamtap.rules.hooks.envelopes import WholeReply, reply_fields, request_fields
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.runner import encoded
from seamtap.store.records import milliseconds
from seamtap.store.writer import LateSteps
from seamtap.wire import jsonio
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
            error = HookError(f"{len(self._tasks)} calls still wait for it")
            for matched in rules.stages.on_complete:
                rules.fail(rules.step(matched, "hook", "failed"), error)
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
        rules = replace(context.rules, steps=[], keeps_quotes=False)  # late steps are not masked
        async with self._room:
            fields = await asyncio.to_thread(_envelope_fields, context)
            for matched in rules.stages.on_complete:
                step = rules.hook_step(matched)
                try:
                    await rules.ask(matched, step, fields, None)
                except BlockedError as block:  # too late for that
                    rules.fail(step, HookError("it refused", block.reason))
        self._recorder.submit_late(LateSteps(context.call.id, rules.steps))


def _envelope_fields(context: CallContext) -> dict[str, jsonio.Raw]:
    call, reply, captured = context.call, context.given, context.call.read_reply()
    if reply is None and call.status:
        reply = WholeReply(call.status, without_framing(call.reply_headers), captured.body)
    counts = (usage := captured.reply.usage) and {
        "input": usage.input,
        "output": usage.output,
        "cacheRead": usage.cache_read,
        "cacheWrite": usage.cache_write,
    }
    timing = milliseconds(call.ended - call.started)
    fields = encoded({"id": call.id, "status": reply and reply.status, "timingMs": timing, "usage": counts})
    fields["request"] = jsonio.join_object(request_fields(context.route))
    return fields | {"response": jsonio.join_object(reply_fields(reply)) if reply else b"null"}
