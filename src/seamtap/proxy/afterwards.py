"""What follows a call off the path: its onComplete hooks, and their place in its record."""

import asyncio
from dataclasses import replace

from seamtap.proxy.recorder import Recorder
from seamtap.proxy.turn import Turn
from seamtap.rules.complete import on_complete
from seamtap.rules.http_envelopes import WholeReply
from seamtap.rules.outcomes import without_quotes
from seamtap.store.records import Step
from seamtap.store.writer import LateSteps
from seamtap.wire.http import without_framing

_MOST_AT_ONCE, _MOST_WAITING_BYTES = 8, 64 * 2**20
_GRACE = 5.0


class Afterwards:
    def __init__(self, recorder: Recorder) -> None:
        self._recorder = recorder
        self._tasks: dict[asyncio.Task[None], int] = {}  # and the size of its call
        self._room = asyncio.Semaphore(_MOST_AT_ONCE)

    def start(self, turn: Turn) -> None:
        """Before the call is given to the recorder."""
        ruling = turn.ruling
        if sum(self._tasks.values()) > _MOST_WAITING_BYTES:
            for ruled in ruling.stages.on_complete:
                ruling.on_failure(ruling.step(ruled, "hook", "failed", f"{len(self._tasks)} calls still wait for it"))
        elif ruling.stages.on_complete:
            task = asyncio.create_task(self._complete(turn))
            self._tasks[task] = turn.call.size
            task.add_done_callback(self._tasks.pop)

    async def drain(self) -> None:
        if self._tasks:
            for task in (await asyncio.wait(self._tasks, timeout=_GRACE))[1]:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _complete(self, turn: Turn) -> None:
        call, steps = turn.call, list[Step]()
        async with self._room:
            captured, reply = await asyncio.to_thread(call.read_reply), turn.given
            if reply is None and call.status:
                reply = WholeReply(call.status, without_framing(call.reply_headers), captured.body)
            ruling = replace(turn.ruling, steps=steps)
            await on_complete(
                ruling, call.id, call.ended - call.started, turn.route.request, reply, captured.reply.usage
            )
        for step in steps:
            step.detail = without_quotes(step.detail)
        self._recorder.submit_late(LateSteps(call.id, steps))
