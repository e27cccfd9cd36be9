"""Leads a call through its stages.

harness ─▶ onToolResult ─▶ onRequest ─▶ translate ─▶ cloak ─▶ auth ─▶ send (onError, onUpstreamError) ─▶ provider
harness ◀─ onResponse ◀─ onToolCall ◀─ onStreamChunk ◀─ restore ◀─ translate ◀────────────────────────────┘
                                 afterwards, off the path: record, onComplete
"""

import asyncio
import time
from contextlib import AsyncExitStack
from functools import partial

from cachetools import LRUCache, TTLCache

from seamtap.call import Attempt, Call
from seamtap.pins.call_pins import Pins
from seamtap.pipeline.attempts import Send, Sender, send_attempt
from seamtap.pipeline.complete import CompleteHooks
from seamtap.pipeline.context import CallContext, context_for, may_need_stages
from seamtap.pipeline.delivery import deliver
from seamtap.pipeline.reply import ReplyStages
from seamtap.pipeline.request import apply_pins_and_result_hooks, off_the_loop, run_request_rules
from seamtap.pipeline.side_replies import restore_side_reply
from seamtap.pipeline.translation import Targets, Translator
from seamtap.pipeline.untouched import UntouchedCalls
from seamtap.privacy.request import warm_up
from seamtap.record.recorder import Recorder
from seamtap.rules.budget import check_budgets, has_budget
from seamtap.rules.fallback import ModelFallback
from seamtap.rules.hooks.transports import Hooks
from seamtap.rules.tool_results import Drafts
from seamtap.scope import Scope
from seamtap.wire.http.messages import HttpReply


class Pipeline:
    """Serves the calls of one scope. With no recorder, as in a replay, it skips budgets, translation and onComplete."""

    def __init__(self, run_id: str, hooks: Hooks, pins: Pins, recorder: Recorder | None) -> None:
        self._run_id, self._hooks, self._pins, self._recorder = run_id, hooks, pins, recorder
        self._drafts: Drafts = TTLCache(64, 300)
        self._targets: Targets = LRUCache(256)
        self._in_use: LRUCache[str, str] = LRUCache(256)  # the fallback that answers for each first choice
        self._untouched = UntouchedCalls(run_id, pins)
        self._complete = recorder and CompleteHooks(recorder)

    async def reply_to(self, call: Call, send: Send, closing: AsyncExitStack) -> HttpReply:
        """`closing` is to be left once the reply is over. `errors.error_reply` answers whatever this raises."""
        if context := await self.begin(call):
            return await self.run_stages(context, send, closing)
        closing.callback(self._untouched.add, call)
        return await send_attempt(call, Attempt(call.upstream, call.received), send, closing)

    async def begin(self, call: Call) -> CallContext | None:
        """Returns None where no rule, pin or cloaking applies, so that the call crosses untouched."""
        if not may_need_stages(call, self._pins):
            return None
        await self._untouched.pin_now()
        return await off_the_loop(call.received, partial(context_for, call, self._run_id, self._hooks, self._pins))

    async def run_stages(self, context: CallContext, send: Send, closing: AsyncExitStack) -> HttpReply:
        if self._complete:
            closing.callback(self._complete.start, context)
        draft = await apply_pins_and_result_hooks(context, self._drafts)
        await run_request_rules(context)
        translator = Translator(context, self._targets) if self._recorder else None
        models = ModelFallback(context.rules, self._pins.store, context.route)
        # Each try is translated, cloaked and given its key anew, by `request.prepare_attempt`.
        reply = await Sender(context, send, translator, models, self._check_budgets).until_answered(closing)
        if context.pins.is_final:
            self._announce_switch(context, models)
        if context.pins.is_final or reply.status in (400, 413, 422):  # the harness will not send this request again
            self._drafts.pop(draft, None)
        reply = await restore_side_reply(reply, context.restoring, context.call.steps)
        return await deliver(reply, ReplyStages(context, partial(self._before_the_end, context)), closing)

    def record(self, call: Call) -> None:
        """Hands a call to the recorder, the first time that it is asked to."""
        if not call.ended:
            call.ended = time.perf_counter()
            if self._recorder and not call.handover:
                self._recorder.submit(call)

    def prepare_for(self, scope: Scope) -> None:
        """Loads the hooks and detectors of a new config, so that its first call need not wait."""
        self._drafts.clear()
        self._targets.clear()
        self._hooks.preload(scope.loaded.rules)
        if scope.cloaks:
            warm_up(scope.config.privacy)

    async def close(self) -> None:
        """Finishes what goes on after a call has ended."""
        if self._complete:
            await self._complete.drain()
        await self._hooks.close()
        await self._untouched.pin_now()

    async def _check_budgets(self, context: CallContext) -> None:
        if self._recorder and has_budget(context.rules):
            await self._recorder.caught_up()
            await asyncio.to_thread(check_budgets, context.rules, context.route)

    def _announce_switch(self, context: CallContext, models: ModelFallback) -> None:
        """Tells the user when calls begin to go to a fallback model, and when they return."""
        first, now, say = models.first_choice.label, context.route.label, context.call.scope.notices.say
        if context.route is models.route:
            context.call.notes.append(f"It went to {now}, since {first} {models.reason}.")
            if self._in_use.get(first) != now:
                self._in_use[first] = now
                say(f"{first} {models.reason}, so calls go to {now}.")
        elif now == first and self._in_use.pop(first, ""):
            say(f"calls go to {first} again.")

    async def _before_the_end(self, context: CallContext) -> None:
        """The harness's next call may reach another instance at once, and must find this one's pins and its cost."""
        await context.pins.saved()
        if self._recorder and has_budget(context.rules):
            self.record(context.call)
            await self._recorder.caught_up()
