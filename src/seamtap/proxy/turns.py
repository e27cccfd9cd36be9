"""Deciding whether a call needs looking at, and keeping what all such calls share."""

import asyncio
import threading
from collections import deque
from contextlib import suppress

from cachetools import TTLCache

from seamtap.pins.cloaked import CloakHistory
from seamtap.pins.conversation import Conversation
from seamtap.pins.history import History
from seamtap.pins.shapes import KnownShapes
from seamtap.pins.shelf import Shelf
from seamtap.proxy.call import Call
from seamtap.proxy.chain import Handover
from seamtap.proxy.cloaked_sessions import CloakedSessionWriter
from seamtap.proxy.settings import Settings
from seamtap.proxy.turn import Turn, off_the_loop
from seamtap.rules.hooks import Hooks
from seamtap.rules.matching import Stages, matches
from seamtap.rules.outcomes import without_quotes
from seamtap.rules.request import RequestStage
from seamtap.rules.ruling import Ruling
from seamtap.rules.tool_results import Drafts
from seamtap.store.pins import Owner, short_hash
from seamtap.store.records import Step
from seamtap.wire.caller import Caller, identify
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import LimitError, UnreadableError
from seamtap.wire.urls import origin_of

_IN_DOUBT = (
    "seamtap cannot tell whether it was cloaked before: pins.db is damaged, was replaced, or has another key. "
    "To send real values, give --no-cloak."
)


class Turns:
    def __init__(self, settings: Settings, run_id: str, hooks: Hooks, shelf: Shelf) -> None:
        self._settings, self._run_id, self._hooks, self._shelf = settings, run_id, hooks, shelf
        self._shapes, self._cloaked = KnownShapes(), CloakHistory(shelf)
        self._sessions = CloakedSessionWriter()
        self.drafts: Drafts = TTLCache(8, 300)
        self._untouched: deque[Call] = deque(maxlen=64)
        self._pinning = threading.Lock()
        self._noticed: set[tuple[str, str]] = set()

    async def begin(self, call: Call) -> Turn | None:
        """None where the call is to cross untouched."""
        settings = self._settings
        if not (settings.loaded.rules or settings.cloaks or call.meets_cloaking_tap or self._cloaked.may_know_any()):
            return None
        if self._untouched or self._pinning.locked():
            await asyncio.to_thread(self.pin_untouched)
        return await off_the_loop(call.request, lambda: self._begin(call))

    def passed_untouched(self, call: Call) -> None:
        if call.request.endpoint.is_model_call and not call.handover and 200 <= (call.status or 0) < 300:
            self._untouched.append(call)

    def pin_untouched(self) -> None:
        """Off the path. What went out as it was must go on doing so when the user adds a rule."""
        with self._pinning:
            while self._untouched:
                call = self._untouched.popleft()
                with suppress(UnreadableError):
                    if conversation := self._conversation(call.request, identify(call.request, self._run_id)):
                        origin = origin_of(call.request.target)
                        RequestStage.pin_nothing(conversation.layer("rules", conversation.request, role="rules"))
                        History(conversation, conversation.request, origin, origin, cloaked=False)
                        if conversation.name is None:
                            conversation.answered(call.read_reply().reply.blocks)
                        conversation.save()

    def _begin(self, call: Call) -> Turn | None:
        settings, asked = self._settings, call.request
        loaded, caller, protocol = settings.loaded, identify(asked, self._run_id), asked.endpoint.format.protocol
        rules = call.handover.remaining(loaded.rules) if call.handover else loaded.rules
        stages = Stages(rules, lambda match: matches(match, caller.client, protocol, caller.model, caller.purpose))
        conversation = self._conversation(asked, caller, call.handover)
        ruling = Ruling(loaded, stages, self._hooks, asked, caller, call.steps, self._notice)
        turn = Turn(call, ruling, self._shelf, self._cloaked, conversation)
        self._decide_cloaking(turn, caller)
        has_changed_state = turn.route.holder not in (None, asked.target) or turn.owed_results
        if not (stages or call.cloaks or has_changed_state or (conversation and conversation.book.has_changes)):
            return None
        call.asked, call.client = asked, caller.client
        call.hidden = settings.hidden_ahead.pop(caller.session, [])
        turn.open_rule_layer()
        return turn

    def _decide_cloaking(self, turn: Turn, caller: Caller) -> None:
        settings, call = self._settings, turn.call
        if call.handover and (not settings.cloaks or call.handover.has_cloaked_for(settings.loaded)):
            call.cloaks = False  # the first tap has looked at the conversation's past
            return
        # A process that `run` did not start may serve many harnesses, so its life is no session to go by.
        session = caller.session if caller.session != self._run_id or settings.is_launched else None
        is_configured = settings.loaded.config.privacy.is_on or call.meets_cloaking_tap
        if turn.decide_cloaking(settings.cloak, is_configured, session):
            call.notes.append(f"It was cloaked because {_IN_DOUBT}")
            if ("cloaking", "") not in self._noticed:
                self._noticed.add(("cloaking", ""))
                settings.notify(f"a conversation is cloaked because {_IN_DOUBT}")
        if (call.cloaks or settings.cloak is False) and not (call.handover and call.handover.privacy):
            self._sessions.note(caller.client, settings.project, caller.session, call.cloaks)

    def _conversation(
        self, request: HttpRequest, caller: Caller, handover: Handover | None = None
    ) -> Conversation | None:
        # A token count is of the conversation itself, and must show no more of it than a turn does.
        purpose: str = caller.purpose if request.endpoint.is_model_call else "turn"
        if handover:  # each tap on a call's way sees the conversation in another form
            purpose += f" after {handover.taps} taps"
        settings = self._settings
        project = settings.project or (str(settings.loaded.project) if settings.loaded.explicit else "")
        owner = Owner(short_hash(project), short_hash(caller.session))
        try:
            return Conversation(self._shelf, self._shapes, request.prompt, purpose, owner) if request.prompt else None
        except LimitError:
            raise
        except UnreadableError:
            return None

    def _notice(self, step: Step) -> None:
        if (step.rule, step.operation) not in self._noticed:
            self._noticed.add((step.rule, step.operation))
            self._settings.notify(
                f"{step.stage} of {step.rule} ({step.operation}) failed, and the call went on without it: "
                f"{without_quotes(step.detail)}. `seamtap log` marks each call in which a hook failed."
            )
