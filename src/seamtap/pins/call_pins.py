"""The pins that one call reads and leaves."""

import asyncio
from concurrent.futures import Future

from seamtap.call import Call
from seamtap.pins.apply import PinPass
from seamtap.pins.cloaked import CloakHistory
from seamtap.pins.conversation import Conversation
from seamtap.pins.history import History
from seamtap.pins.store import PinStore
from seamtap.pins.summaries import SummaryCache
from seamtap.store.cloaked_sessions import CloakedSessionWriter
from seamtap.store.pins import Owner, short_hash
from seamtap.wire import jsonio
from seamtap.wire.harness.caller import Caller
from seamtap.wire.jsonio import Json, LimitError, UnreadableError
from seamtap.wire.model import Reply

_SAVE_WAIT = 0.5
_NOT_RUN = "seamtap dropped this call, so it did not run."


class Pins:
    """What all calls of a process share."""

    def __init__(self, store: PinStore) -> None:
        self.store, self._known = store, SummaryCache()
        self.cloaked, self.cloaked_sessions = CloakHistory(store), CloakedSessionWriter()

    def conversation_of(self, call: Call, caller: Caller) -> Conversation | None:
        request, scope = call.received, call.scope
        # A token count is of the conversation itself, and must show no more of it than a turn does.
        purpose: str = caller.purpose if request.endpoint.is_model_call else "turn"
        if call.handover:  # each tap on a call's way sees the conversation in another form
            purpose += f" after {call.handover.taps} taps"
        project = scope.project or (str(scope.loaded.project) if scope.loaded.explicit else "")
        owner = Owner(short_hash(project), short_hash(caller.session))
        try:
            return Conversation(self.store, self._known, request.prompt, purpose, owner) if request.prompt else None
        except LimitError:
            raise
        except UnreadableError:
            return None


class CallPins:
    def __init__(self, pins: Pins, call: Call, caller: Caller) -> None:
        self._call, self._store, self._cloaked = call, pins.store, pins.cloaked
        self.conversation = pins.conversation_of(call, caller)
        self.rule_pass: PinPass | None = None
        self.cloak_pass: PinPass | None = None  # this and the next are of the last attempt
        self.history: History | None = None
        self.is_final = False  # a provider answered 2xx
        self._saving: list[Future[bool] | None] = []
        # A request may continue a reply that a provider holds, and send only what is new.
        self._state = call.received.prompt.held_state() if call.received.prompt else None
        self.state_origin: str | None = None  # the URL of that provider
        self.missing_results: list[Json] = []  # for tool calls in that reply which the harness never got
        if self._state:
            origin = self._store.get_fact(_named("holder", self._state))
            self.state_origin = origin.decode() if origin else call.upstream.url
            self.missing_results = jsonio.loads(self._store.get_fact(_named("owed", self._state)) or b"[]")

    @property
    def has_changes(self) -> bool:
        """Whether a provider has had this conversation in another form than the harness's."""
        has_changed_state = self.state_origin not in (None, self._call.upstream.url) or self.missing_results
        return bool(has_changed_state or (self.conversation and self.conversation.pin_set.has_changes))

    def was_cloaked(self, session: str | None) -> bool | None:
        return self._cloaked.was_cloaked(self.conversation, session, self._state)

    def note_cloaking(self, cloaks: bool, session: str | None) -> None:
        self._saving += self._cloaked.note(cloaks, self.conversation, session, self._state)

    def begin_rule_pass(self) -> None:
        if self.conversation:
            pin_pass = self.rule_pass = self.conversation.begin_pass("rules", self.conversation.request, role="rules")
            for new in pin_pass.new:
                if new.written:
                    pin_pass.pin(new, None)

    def make_final(self) -> None:
        """Saves the request's pins, now that a provider has it."""
        if self.conversation and self._call.received.endpoint.is_model_call:
            self.is_final = True
            self._saving.append(self.conversation.save())
            if self.missing_results and (state := self.conversation.request.lasting_state()):
                self._saving.append(self._store.set_fact(_named("owed", state), b"[]"))

    def pin_reply(self, written: Reply, restored: Reply, given: Reply) -> None:
        """Pins a reply: as the provider wrote it, after restoring, and as the harness got it."""
        if not (self.conversation and self.is_final):
            return
        is_translated = self._call.last_attempt.is_translated
        if written.stop_reason not in ("length", "error"):
            if self.rule_pass and self.rule_pass.pin_answers(restored.blocks, given.blocks, unchanged_too=False):
                self.conversation.has_changes = True
            if self.cloak_pass and is_translated:  # that pass is in the provider's format
                own = self._call.read_reply().reply.blocks
                self.cloak_pass.pin_answers(own, own, unchanged_too=True)
            elif self.cloak_pass:
                self.cloak_pass.pin_answers(written.blocks, restored.blocks, unchanged_too=True)
        if self.history:
            self.history.note_signatures(written.blocks)
        if written.id and not is_translated and self.conversation.request.may_be_continued():
            self._remember_state(written.id)
        self.note_missing_results(written, given)
        self._save_with(given)

    def pin_partial_reply(self, given: Reply) -> None:
        if self.history and self.is_final:
            self.history.note_signatures(given.blocks)
            self._save_with(given)

    def note_missing_results(self, written: Reply, given: Reply) -> None:
        """Notes the calls that the harness did not get, for a request that continues what the provider holds."""
        if not (self.conversation and (request := self.conversation.request).may_be_continued()):
            return
        kept = {block.id for block in given.blocks}
        dropped = [block for block in written.blocks if block.kind == "tool_call" and block.id not in kept]
        if results := list(filter(None, (request.format.error_result(call, _NOT_RUN) for call in dropped))):
            states = filter(None, (written.id, request.lasting_state()))
            self._saving += [self._store.set_fact(_named("owed", state), jsonio.dumps(results)) for state in states]

    async def saved(self) -> None:
        """Waits, though never long, until another instance or a restart would find this call's pins."""
        if waiting := [asyncio.wrap_future(each) for each in self._saving if each and not each.done()]:
            await asyncio.wait(waiting, timeout=_SAVE_WAIT)

    def _remember_state(self, state: str) -> None:
        """Stores what a request must know that continues this reply by its id alone."""
        if (upstream := self._call.last_attempt.upstream).origin != self._call.upstream.origin:
            self._saving.append(self._store.set_fact(_named("holder", state), upstream.url.encode()))
        if self._call.cloaks:
            self._saving += self._cloaked.note(True, None, None, state)

    def _save_with(self, given: Reply) -> None:
        assert self.conversation
        was_named = self.conversation.name is not None
        self.conversation.answered(given.blocks)
        self._saving.append(self.conversation.save())
        if self._call.cloaks and self.conversation.name and not was_named:
            self._saving += self._cloaked.note(True, self.conversation, None, None)


def _named(topic: str, name: str) -> bytes:
    return f"{topic} {name}".encode(errors="replace")
