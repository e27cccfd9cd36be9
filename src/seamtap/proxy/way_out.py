"""The stages on a request's way out."""

import asyncio
from functools import partial

from seamtap.pins.history import History
from seamtap.pins.places import make_room
from seamtap.privacy.layer import Cloaking
from seamtap.privacy.reply import Restoring
from seamtap.proxy.turn import Turn, off_the_loop
from seamtap.rules.keys import request_with_keys
from seamtap.rules.request import RequestStage
from seamtap.rules.routing import sent_to
from seamtap.rules.tool_results import Drafts, on_tool_results
from seamtap.wire.http import HttpRequest
from seamtap.wire.urls import origin_of


class WayOut:
    def __init__(self, turn: Turn, drafts: Drafts) -> None:
        self._turn, self._drafts = turn, drafts
        self._draft_key: object = None
        self._hidden_ahead = turn.call.hidden
        self.restoring: Restoring | None = None

    async def on_tool_result(self) -> None:
        turn = self._turn
        if (layer := turn.rule_layer) and turn.conversation:
            self._draft_key = await on_tool_results(turn.ruling, layer, self._drafts, turn.conversation.name)
            turn.route.request = await off_the_loop(
                turn.route.request, lambda: turn.route.request.with_prompt(layer.result())
            )

    async def on_request(self) -> None:
        """Raises BlockedError."""
        turn, route = self._turn, self._turn.route
        self._add_owed_results()
        await RequestStage(turn.ruling, route, turn.conversation, turn.rule_layer).run()
        if route.holder and origin_of(route.holder) != origin_of(route.request.target):
            route.request = sent_to(route.request, route.holder)
            turn.call.notes.append(f"It went to {origin_of(route.holder)}, which holds the response that it continues.")
        turn.call.ruled = route.request.body is not turn.ruling.asked.body

    async def cloak(self) -> HttpRequest:
        """The last step before each send. Raises UserError where the request cannot be cloaked."""
        turn = self._turn
        return await (asyncio.to_thread if turn.call.cloaks else partial(off_the_loop, turn.route.request))(
            self._prepare
        )

    def judged(self, status: int) -> None:
        """What hooks made of the results is kept only for a harness that will try the same call again."""
        if self._turn.is_taken or status in (400, 413, 422):
            self._drafts.pop(self._draft_key, None)

    def _add_owed_results(self) -> None:
        """A provider refuses to go on from a reply until each of its calls has a result."""
        turn, route = self._turn, self._turn.route
        for result in reversed(turn.owed_results):
            if before := route.request.prompt:
                route.request = route.request.with_prompt(after := before.led_by(result))
                make_room(turn.call.steps, before, after)
        if turn.owed_results:
            turn.call.notes.append(f"Added a result for {len(turn.owed_results)} call(s) dropped from the last reply.")

    def _prepare(self) -> HttpRequest:
        turn, call, config = self._turn, self._turn.call, self._turn.ruling.config
        request, note = request_with_keys(turn.route, turn.own_origin, turn.ruling.loaded)
        if note and note not in call.notes:
            call.notes.append(note)
        if turn.conversation:
            turn.conversation.forget_try()
        is_widened = False
        if call.cloaks:
            session, is_explained = turn.ruling.caller.session, bool(call.handover and call.handover.privacy)
            cloaking = Cloaking(config.privacy, request, turn.conversation, call.project, session, is_explained)
            request, is_widened = cloaking.run(call.steps), cloaking.is_widened
            turn.cloak_layer, self.restoring = cloaking.layer, cloaking.restoring(request)
            call.cloaked, call.hidden = True, self._hidden_ahead + cloaking.hidden
        if not (turn.conversation and request.prompt):
            return request
        origin = origin_of(request.target)
        history = turn.history = History(turn.conversation, request.prompt, origin, turn.own_origin, call.cloaks)
        call.rewrote_history = self._why_rewritten(history, origin, is_widened)
        prompt, void = history.without_void_thinking()
        if void:
            call.notes.append(f"Left out {void} block(s) of thinking, signed for another history or by another origin.")
            call.rewrote_history = call.rewrote_history or "Thinking that was signed for another history was left out."
        return request.with_prompt(prompt)

    def _why_rewritten(self, history: History, origin: str, is_widened: bool) -> str | None:
        turn, last = self._turn, history.last_origin
        if last not in (None, origin) and (turn.route.rules or history.was_rerouted):
            return (
                f"{' and '.join(turn.route.rules) or 'No rule rerouted it, which'} sent it to {origin}, after {last}."
            )
        if not history.is_rewritten():
            return None
        if turn.call.cloaks != history.was_cloaked or is_widened:
            return f"Cloaking was {'widened' if is_widened else 'turned on' if turn.call.cloaks else 'turned off'}."
        steps = [step for step in turn.call.steps if step.stage == "onRequest" and " " in step.operation]
        blamed = [step for step in steps if step.result != "unchanged"] or steps
        hooks = " and ".join(f"{step.rule} ({step.operation})" for step in blamed)
        return f"The onRequest hook of {hooks or 'a rule that no longer applies'} gave old messages a new form."
