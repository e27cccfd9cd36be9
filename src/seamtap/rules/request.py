"""onRequest."""

from functools import partial

import msgspec

from seamtap.config.rules import Match, RequestOperation
from seamtap.config.urls import without_credentials
from seamtap.pins.apply import PinPass
from seamtap.pins.conversation import Conversation
from seamtap.pins.step_positions import make_room
from seamtap.rules.hooks.envelopes import read_request, request_fields
from seamtap.rules.matching import MatchedOperation
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner
from seamtap.wire.http.messages import Headers
from seamtap.wire.prompt.prompt import Prompt

_INJECTED = b"injected"


class RequestStage:
    def __init__(
        self, rules: RuleRunner, route: Route, conversation: Conversation | None, layer: PinPass | None
    ) -> None:
        self._rules, self._route, self._conversation = rules, route, conversation
        self._operations = rules.stages.on_request
        self._injections = self._pin_injections(layer)
        self._skipped_rules: set[tuple[int, str]] = set()

    @staticmethod
    def pin_nothing(layer: PinPass) -> None:
        """For a conversation that began with no rule."""
        if layer.note(_INJECTED) is None:
            layer.set_note(_INJECTED, msgspec.msgpack.encode([]))

    async def run(self) -> None:
        """Changes the route in place. Raises BlockedError."""
        to_come = sum(bool(each.operation.inject_system) for each in self._operations)
        if not to_come:
            self._inject(None)
        # A rule's model is one for that rule's target, so they are skipped together.
        for matched in self._operations:
            if (target := matched.operation.set_target) and self._route.objection_to(target):
                self._skipped_rules.add((matched.file.depth, matched.rule))
        for matched in self._operations:
            operation = matched.operation
            if operation.block:
                reason = "" if operation.block is True else operation.block
                self._rules.step(matched, "block", "blocked", reason or None)
                raise BlockedError(reason, matched.rule)
            if operation.inject_system:
                to_come -= 1
                self._inject(1 if to_come else None)
            if operation.set_target:
                self._set_target(matched, operation.set_target)
            if operation.use:
                self._use(matched, operation.use)
            if operation.set_model:
                self._set_model(matched, operation.set_model)
            if operation.address:
                await self._ask(matched)

    def _pin_injections(self, layer: PinPass | None) -> list[tuple[str, str]]:
        """Rule and text. A conversation keeps those with which it began."""
        wanted = [(each.rule, text) for each in self._operations if (text := each.operation.inject_system)]
        if layer is None:
            return []
        if (pinned := layer.note(_INJECTED)) is not None:
            return msgspec.msgpack.decode(pinned, type=list[tuple[str, str]])
        layer.set_note(_INJECTED, msgspec.msgpack.encode(wanted))
        return wanted

    def _inject(self, count: int | None) -> None:
        now = self._injections[:count]
        del self._injections[: len(now)]
        for rule, text in now:
            if before := self._route.request.prompt:
                after = self._route.request.endpoint.with_instruction(before, text)
                self._route.request = self._route.request.with_prompt(after)
                make_room(self._rules.steps, before, after)
                matched = MatchedOperation(None, "onRequest", rule, Match())
                step = self._rules.step(matched, "injectSystem", "skipped" if after is before else "changed")
                old = set(map(id, before.parts))
                step.parts = [index for index, part in enumerate(after.parts) if id(part) not in old]

    def _set_target(self, matched: MatchedOperation[RequestOperation], target: str) -> None:
        if objection := self._route.objection_to_rule(matched) or self._route.objection_to(target):
            self._rules.step(matched, "setTarget", "skipped", objection)
            return
        self._route.reroute(matched, target, self._route.request)
        self._rules.step(matched, "setTarget", "changed", without_credentials(target))

    def _use(self, matched: MatchedOperation[RequestOperation], name: str) -> None:
        if not self._route.request.endpoint.has_prompt:
            return
        if objection := self._route.objection_to_rule(matched):
            self._rules.step(matched, "use", "skipped", objection)
            return
        self._route.use(name, matched.file.config, matched.rule)
        self._route.chosen_by = matched.file
        self._rules.step(matched, "use", "changed", name)

    def _set_model(self, matched: MatchedOperation[RequestOperation], model: str) -> None:
        if objection := self._route.objection_to_rule(matched):
            self._rules.step(matched, "setModel", "skipped", objection)
            return
        if (matched.file.depth, matched.rule) in self._skipped_rules:
            self._rules.step(matched, "setModel", "skipped", "its rule's target was skipped")
            return
        before = self._route.request
        self._route.reroute(matched, None, before.with_model(model))
        self._rules.step(matched, "setModel", "unchanged" if self._route.request is before else "changed", model)

    async def _ask(self, matched: MatchedOperation[RequestOperation]) -> None:
        route, before, step = self._route, self._route.request, self._rules.hook_step(matched)
        answer = await self._rules.ask(matched, step, request_fields(route), partial(read_request, route=route))
        if answer is None:
            return
        request, keys, target, use = answer
        step.parts = self._changed_parts(before.prompt, request.prompt)
        objection = route.objection_to_rule(matched) if target or request.model != before.model else None
        if objection := objection or route.objection_to(target or route.upstream.url):
            self._rules.step(matched, "target", "skipped", objection)
            request, keys, target = request.with_model(before.model) if before.model else request, Headers(), None
        route.reroute(matched, target, request)
        if use:
            self._use(matched, use)
        route.add_hook_keys(keys)

    def _changed_parts(self, before: Prompt | None, after: Prompt | None) -> list[int]:
        if not (self._conversation and before and after) or before is after:
            return []
        shapes = self._conversation.summaries
        old = {shape.blocks for shape in shapes.of(before)}
        return [index for index, shape in enumerate(shapes.of(after)) if shape.blocks not in old]
