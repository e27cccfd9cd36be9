"""Pins the calls that crossed untouched, so that a rule which is added later leaves their history alone."""

import asyncio
import threading
from collections import deque

from seamtap.call import Call
from seamtap.faults import report_fault
from seamtap.pins.call_pins import Pins
from seamtap.pins.history import History
from seamtap.rules.request import RequestStage
from seamtap.wire.harness.caller import identify
from seamtap.wire.jsonio import UnreadableError

_DELAY = 0.2  # the work shares the interpreter with the streams, so it is done in batches


class UntouchedCalls:
    def __init__(self, run_id: str, pins: Pins) -> None:
        self._run_id, self._pins = run_id, pins
        self._waiting: deque[Call] = deque(maxlen=256)
        self._pinning = threading.Lock()

    def add(self, call: Call) -> None:
        if call.received.endpoint.is_model_call and not call.handover and 200 <= (call.status or 0) < 300:
            self._waiting.append(call)
            if len(self._waiting) == 1:
                loop = asyncio.get_running_loop()
                loop.call_later(_DELAY, loop.run_in_executor, None, self._pin_waiting)

    async def pin_now(self) -> None:
        if self._waiting or self._pinning.locked():
            await asyncio.to_thread(self._pin_waiting)

    def _pin_waiting(self) -> None:
        with self._pinning:
            while self._waiting:
                try:
                    self._pin(self._waiting.popleft())
                except UnreadableError:
                    pass
                except Exception as error:
                    report_fault(error)

    def _pin(self, call: Call) -> None:
        if conversation := self._pins.conversation_of(call, identify(call.received, self._run_id)):
            origin = call.upstream.origin
            RequestStage.pin_nothing(conversation.begin_pass("rules", conversation.request, role="rules"))
            History(conversation, conversation.request, origin, origin, cloaked=False).note_as_sent()
            if conversation.name is None:
                conversation.answered(call.read_reply().reply.blocks)
            conversation.save()
