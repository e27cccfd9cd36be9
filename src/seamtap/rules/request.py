"""onRequest."""

from functools import partial

import msgspec

from seamtap.config.rules import Match, RequestOperation
from seamtap.config.urls import without_credentials
from seamtap.pins.conversation import Conversation
from seamtap.pins.layer import Layer
from seamtap.pins.places import make_room
from seamtap.rules.http_envelopes import read_request, request_fields
from seamtap.rules.matching import Ruled
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.routing import Route, sent_to
from seamtap.rules.ruling import Ruling
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.request import Request
from seamtap.wire.urls import origin_of

_INJECTED = b"injected"


class RequestStage:
    def __init__(self, ruling: Ruling, route: Route, conversation: Conversation | None, layer: Layer | None) -> None:
        self._ruling, self._route, self._conversation = ruling, route, conversation
        self._operations = ruling.stages.on_request
        self._injections = self._pin_injections(layer)
        self._skipped_rules: set[tuple[int, str]] = set()

    @staticmethod
    def pin_nothing(layer: Layer) -> None:
        """For a conversation that began with no rule."""
        if layer.note(_INJECTED) is None:
            layer.set_note(_INJECTED, msgspec.msgpack.encode([]))

    async def run(self) -> None:
        """Changes the route in place. Raises BlockedError."""
        to_come = sum(bool(each.operation.inject_system) for each in self._operations)
        if not to_come:
            self._inject(None)
        # A rule's model is one for that rule's target, so they are skipped together.
        for ruled in self._operations:
            if (target := ruled.operation.set_target) and self._route.objection_to(target):
                self._skipped_rules.add((ruled.file.depth, ruled.rule))
        for ruled in self._operations:
            operation = ruled.operation
            if operation.block:
                reason = "" if operation.block is True else operation.block
                self._ruling.step(ruled, "block", "blocked", reason or None)
                raise BlockedError(reason, ruled.rule)
            if operation.inject_system:
                to_come -= 1
                self._inject(1 if to_come else None)
            if operation.set_target:
                self._set_target(ruled, operation.set_target)
            if operation.set_model:
                self._set_model(ruled, operation.set_model)
            if operation.address:
                await self._ask(ruled)

    def _pin_injections(self, layer: Layer | None) -> list[tuple[str, str]]:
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
                make_room(self._ruling.steps, before, after)
                ruled = Ruled(None, "onRequest", rule, Match())
                step = self._ruling.step(ruled, "injectSystem", "skipped" if after is before else "changed")
                old = set(map(id, before.parts))
                step.parts = [index for index, part in enumerate(after.parts) if id(part) not in old]

    def _set_target(self, ruled: Ruled[RequestOperation], target: str) -> None:
        if objection := self._route.objection_to_rule(ruled) or self._route.objection_to(target):
            self._ruling.step(ruled, "setTarget", "skipped", objection)
            return
        self._reroute(ruled, sent_to(self._route.request, target))
        self._ruling.step(ruled, "setTarget", "changed", without_credentials(target))

    def _set_model(self, ruled: Ruled[RequestOperation], model: str) -> None:
        if objection := self._route.objection_to_rule(ruled):
            self._ruling.step(ruled, "setModel", "skipped", objection)
            return
        if (ruled.file.depth, ruled.rule) in self._skipped_rules:
            self._ruling.step(ruled, "setModel", "skipped", "its rule's target was skipped")
            return
        before = self._route.request
        self._reroute(ruled, before.with_model(model))
        self._ruling.step(ruled, "setModel", "unchanged" if self._route.request is before else "changed", model)

    async def _ask(self, ruled: Ruled[RequestOperation]) -> None:
        before = self._route.request
        answer = await self._ruling.ask(ruled, request_fields(before), partial(read_request, given=before))
        if answer is None:
            return
        request, keys = answer
        self._ruling.steps[-1].parts = self._changed_parts(before.prompt, request.prompt)
        is_rerouted = (request.target, request.model) != (before.target, before.model)
        objection = self._route.objection_to_rule(ruled) if is_rerouted else None
        if objection := objection or self._route.objection_to(request.target):
            self._ruling.step(ruled, "target", "skipped", objection)
            request = request.readdressed(target=before.target, own_target=before.own_target)
            request, keys = request.with_model(before.model) if before.model else request, Headers()
        self._reroute(ruled, request)
        self._route.keys.update(keys)

    def _reroute(self, ruled: Ruled[RequestOperation], request: HttpRequest) -> None:
        route, before = self._route, self._route.request
        if origin_of(request.target) != origin_of(before.target):
            route.keys = Headers()  # they were meant for the origin before
            route.chosen_by = ruled.file
        if (request.target, request.model) != (before.target, before.model) and ruled.rule not in route.rules:
            route.rules.append(ruled.rule)
        route.request = request

    def _changed_parts(self, before: Request | None, after: Request | None) -> list[int]:
        if not (self._conversation and before and after) or before is after:
            return []
        shapes = self._conversation.shapes
        old = {shape.marks for shape in shapes.of(before)}
        return [index for index, shape in enumerate(shapes.of(after)) if shape.marks not in old]
