"""Deciding whether a call needs looking at, and keeping what all such calls share."""

import asyncio
import threading
from collections import deque
from contextlib import suppress
from pathlib import Path

from cachetools import TTLCache

from seamtap.pins.conversation import Conversation
from seamtap.pins.history import History
from seamtap.pins.shapes import KnownShapes
from seamtap.pins.shelf import Shelf
from seamtap.proxy.call import Call
from seamtap.proxy.settings import Settings
from seamtap.proxy.turn import Turn, off_the_loop
from seamtap.rules.hooks import Hooks
from seamtap.rules.matching import Stages, matches
from seamtap.rules.outcomes import without_quotes
from seamtap.rules.request import RequestStage
from seamtap.rules.ruling import Ruling
from seamtap.rules.tool_results import Drafts
from seamtap.store.records import Step
from seamtap.wire.caller import identify
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import LimitError, UnreadableError
from seamtap.wire.urls import origin_of


class Turns:
    def __init__(self, settings: Settings, run_id: str, hooks: Hooks, shelf: Shelf) -> None:
        self._settings, self._run_id, self._hooks, self._shelf = settings, run_id, hooks, shelf
        self._shapes = KnownShapes()
        self.drafts: Drafts = TTLCache(8, 300)
        self._untouched: deque[Call] = deque(maxlen=64)
        self._pinning = threading.Lock()
        self._noticed: set[tuple[str, str]] = set()

    @property
    def folder(self) -> Path:
        return path.parent if (path := self._settings.loaded.path) else Path()

    async def begin(self, call: Call) -> Turn | None:
        """None where the call is to cross untouched."""
        settings = self._settings
        if not (settings.loaded.config.rules or settings.cloaks or self._shelf.has_changes()):
            return None
        if self._untouched or self._pinning.locked():
            await asyncio.to_thread(self.pin_untouched)
        return await off_the_loop(call.request, lambda: self._begin(call))

    def passed_untouched(self, call: Call) -> None:
        if call.request.endpoint.is_model_call and 200 <= (call.status or 0) < 300:
            self._untouched.append(call)

    def pin_untouched(self) -> None:
        """Off the path. What went out as it was must go on doing so when the user adds a rule."""
        with self._pinning:
            while self._untouched:
                call = self._untouched.popleft()
                with suppress(UnreadableError):
                    if conversation := self._conversation(call.request, identify(call.request, "").purpose):
                        origin = origin_of(call.request.target)
                        RequestStage.pin_nothing(conversation.layer("rules", conversation.request, role="rules"))
                        History(conversation, conversation.request, origin, origin, cloaked=False)
                        if conversation.name is None:
                            conversation.answered(call.read_reply().reply.blocks)
                        conversation.save()

    def _begin(self, call: Call) -> Turn | None:
        settings, asked = self._settings, call.request
        config, caller, protocol = settings.loaded.config, identify(asked, self._run_id), asked.endpoint.format.protocol
        stages = Stages(
            config.rules, lambda match: matches(match, caller.client, protocol, caller.model, caller.purpose)
        )
        # A token count is of the conversation itself, and must show no more of it than a turn does.
        conversation = self._conversation(asked, caller.purpose if asked.endpoint.is_model_call else "turn")
        ruling = Ruling(config, self.folder, stages, self._hooks, asked, caller, call.steps, self._notice)
        turn = Turn(call, ruling, self._shelf, conversation)
        # A process that `run` did not start may serve many harnesses, so its life is no session to go by.
        session = caller.session if caller.session != self._run_id or settings.project else None
        turn.decide_cloaking(settings.cloak, config.privacy.is_on, session)
        has_changed_state = turn.route.holder not in (None, asked.target) or turn.owed_results
        if not (stages or call.cloaks or has_changed_state or (conversation and conversation.book.has_changes)):
            return None
        call.asked, call.client = asked, caller.client
        call.hidden = settings.hidden_ahead.pop(caller.session, [])
        turn.open_rule_layer()
        return turn

    def _conversation(self, request: HttpRequest, purpose: str) -> Conversation | None:
        try:
            return Conversation(self._shelf, self._shapes, request.prompt, purpose) if request.prompt else None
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
