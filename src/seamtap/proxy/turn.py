"""One call that rules, pins or cloaking have a say in: what its stages share, and the pins that they leave."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from seamtap.pins.cloaked import CloakHistory
from seamtap.pins.conversation import Conversation
from seamtap.pins.history import History
from seamtap.pins.layer import Layer
from seamtap.pins.shelf import Shelf
from seamtap.proxy.call import Call
from seamtap.rules.http_envelopes import WholeReply
from seamtap.rules.routing import Route
from seamtap.rules.ruling import Ruling
from seamtap.wire import jsonio
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import Json
from seamtap.wire.urls import origin_of
from seamtap.wire.view import Reply

T = TypeVar("T")

# Up to these sizes, splitting a request and looking at what is new in it take less than the hop to a thread.
_SMALL, _FEW_NEW = 2 * 2**20, 256 * 1024
_SAVE_WAIT = 0.5
_NOT_RUN = "seamtap dropped this call, so it did not run."


async def off_the_loop(request: HttpRequest, work: Callable[[], T]) -> T:
    is_light = len(request.body) < _SMALL and "content-encoding" not in request.headers
    is_light = is_light and (request.prompt is None or request.prompt.unhashed_size() < _FEW_NEW)
    return work() if is_light else await asyncio.to_thread(work)


class Turn:
    def __init__(
        self, call: Call, ruling: Ruling, shelf: Shelf, cloaked: CloakHistory, conversation: Conversation | None
    ) -> None:
        self.call, self.ruling, self.conversation = call, ruling, conversation
        self._shelf, self._cloaked = shelf, cloaked
        asked = ruling.asked
        self.own_origin = origin_of(asked.target)
        self.route = Route(asked)
        self.rule_layer: Layer | None = None
        self.cloak_layer: Layer | None = None
        self.history: History | None = None
        self.given: WholeReply | None = None  # the reply as the harness got it
        self.is_taken = False  # a provider answered 2xx
        self.owed_results: list[Json] = []  # for calls that the provider holds and the harness never got
        self._saving: list[Future[bool] | None] = []
        self._state = asked.prompt.held_state() if asked.prompt else None
        if self._state:
            self.route.holder = (shelf.recall(_named("holder", self._state)) or b"").decode() or asked.target
            self.owed_results = jsonio.loads(shelf.recall(_named("owed", self._state)) or b"[]")

    def decide_cloaking(self, flag: bool | None, configured: bool, session: str | None) -> bool:
        """What was cloaked stays cloaked, until --no-cloak. Tells whether it cloaks only for want of knowing."""
        if flag or (configured and flag is None):
            before: bool | None = True
        else:
            before = self._cloaked.was_cloaked(self.conversation, session, self._state)
        self.call.cloaks = flag is not False and before is not False
        if before is not False:
            self._saving += self._cloaked.note(self.call.cloaks, self.conversation, session, self._state)
        return self.call.cloaks and before is None

    def open_rule_layer(self) -> None:
        if self.conversation:
            layer = self.rule_layer = self.conversation.layer("rules", self.conversation.request, role="rules")
            for new in layer.new:
                if new.written:
                    layer.pin(new, None)

    def taken(self) -> None:
        """The provider has the request, so its pins are final."""
        if self.conversation and self.call.request.endpoint.is_model_call:
            self.is_taken = True
            self._saving.append(self.conversation.save())
            if self.owed_results and (state := self.conversation.request.lasting_state()):
                self._saving.append(self._shelf.remember(_named("owed", state), b"[]"))

    def pin_reply(self, written: Reply, restored: Reply, given: Reply) -> None:
        if not (self.conversation and self.is_taken):
            return
        if written.stop_reason not in ("length", "error"):
            if self.rule_layer and self.rule_layer.pin_answers(restored.blocks, given.blocks, unchanged_too=False):
                self.conversation.has_changes = True
            if self.cloak_layer:
                self.cloak_layer.pin_answers(written.blocks, restored.blocks, unchanged_too=True)
        if self.history:
            self.history.seal(written.blocks)
        if written.id and self.conversation.request.may_be_continued():
            self._remember_state(written.id)
        self.owe_results(written, given)
        self._save_with(given)

    def pin_partial_reply(self, given: Reply) -> None:
        if self.history and self.is_taken:
            self.history.seal(given.blocks)
            self._save_with(given)

    async def saved(self) -> None:
        """Wait, though never long, until another instance or a restart would find this call's pins."""
        if waiting := [asyncio.wrap_future(each) for each in self._saving if each and not each.done()]:
            await asyncio.wait(waiting, timeout=_SAVE_WAIT)

    def owe_results(self, written: Reply, given: Reply) -> None:
        """Notes the calls that the harness did not get, for a request that continues what the provider holds."""
        if not (self.conversation and (request := self.conversation.request).may_be_continued()):
            return
        kept = {block.id for block in given.blocks}
        dropped = [block for block in written.blocks if block.kind == "tool_call" and block.id not in kept]
        if owed := list(filter(None, (request.format.failure_of(call, _NOT_RUN) for call in dropped))):
            states = filter(None, (written.id, request.lasting_state()))
            self._saving += [self._shelf.remember(_named("owed", state), jsonio.dumps(owed)) for state in states]

    def _remember_state(self, state: str) -> None:
        """What a request must know that continues this reply by its id alone."""
        if origin_of(target := self.call.request.target) != self.own_origin:
            self._saving.append(self._shelf.remember(_named("holder", state), target.encode()))
        if self.call.cloaks:
            self._saving += self._cloaked.note(True, None, None, state)

    def _save_with(self, given: Reply) -> None:
        assert self.conversation
        was_named = self.conversation.name is not None
        self.conversation.answered(given.blocks)
        self._saving.append(self.conversation.save())
        if self.call.cloaks and self.conversation.name and not was_named:
            self._saving += self._cloaked.note(True, self.conversation, None, None)


def _named(topic: str, name: str) -> bytes:
    return f"{topic} {name}".encode(errors="replace")
