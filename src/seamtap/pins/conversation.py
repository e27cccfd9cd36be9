"""One call's place in a conversation, and the pins that it adds."""

import re
from concurrent.futures import Future
from hashlib import sha256
from typing import NamedTuple

from seamtap.pins.apply import PinPass
from seamtap.pins.store import PinBatch, PinSet, PinStore
from seamtap.pins.summaries import PartSummary, Summaries, SummaryCache, summarize_part
from seamtap.store.pins import Owner
from seamtap.wire.model import Block
from seamtap.wire.prompt.prompt import Prompt

_PROJECT = b"project"
_UNIQUE_ID = re.compile(r"[A-Za-z0-9]{20}")  # the vendors' ids of tool calls, but not `call_0` or `functions.bash:0`


class _Name(NamedTuple):
    opening: bytes = b""
    answer: bytes = b""
    is_unique: bool = False


class Conversation:
    """Identifies a conversation by its opening messages and first answer, since resume and fork change a session's id.

    Many conversations begin alike, so each project has its own. One that this project has never seen is another
    project's only if it has the same session, or a first tool call whose id is unique: it was resumed in a new folder.
    The record has a test of its own, in store/index.py, since its hashes must not confirm a secret.
    """

    def __init__(self, store: PinStore, known: SummaryCache, request: Prompt, purpose: str, owner: Owner) -> None:
        self.request, self.summaries = request, Summaries(known)
        self._store, self._purpose, self._session = store, purpose, owner.session
        self.project = owner.project or b""  # where it began
        self.own_summaries = self.summaries.of(request)
        self._passes: dict[str, PinPass] = {}
        self._notes: dict[bytes, bytes] = {}
        self._name = _name(self.own_summaries)
        self._afresh = self.name is None
        self._is_from_version_1 = False
        self.is_known = True  # seamtap has seen it before, in this project or on its way here
        self.pin_set = self._find_pin_set() if self.name else PinSet()
        self.has_changes = False  # whether any form, now or earlier, differs from the harness's

    @property
    def name(self) -> bytes | None:
        return self._name.opening + self._name.answer or None

    @property
    def first_answer(self) -> bytes:
        return self._name.answer

    @property
    def has_compaction(self) -> bool:
        return any(summary.is_compaction for summary in self.own_summaries)

    def begin_pass(self, name: str, request: Prompt, *, role: str) -> PinPass:
        """Begins a pass over the named section. It replaces an earlier pass in the same role, as on a retry."""
        self._passes[role] = PinPass(name, self.pin_set, self.summaries, request)
        return self._passes[role]

    def note(self, key: bytes) -> bytes | None:
        return self.pin_set.sections.get("", {}).get(key)

    def set_note(self, key: bytes, value: bytes) -> None:
        self._notes[key] = value

    def forget_try(self) -> None:
        """Drops the notes of a failed attempt, which tell nothing of what a provider has."""
        self._notes = {}

    def answered(self, given: list[Block]) -> None:
        """Names a conversation that has just begun, from the reply as the harness got it."""
        if not self.name:
            self._name = _name([*self.own_summaries, summarize_part(self.request.format, "assistant", given)])

    def save(self) -> Future[bool] | None:
        """Stores the new pins, once the provider has accepted the request."""
        if self.name is None:
            return None
        batch = PinBatch(has_changes=self.has_changes)
        for pin_pass in self._passes.values():
            pin_pass.add_to(batch, afresh=self._afresh)
        if self._is_from_version_1:
            self._notes[_PROJECT] = self.note(_PROJECT) or self.project
        if notes := {key: value for key, value in self._notes.items() if self.note(key) != value}:
            batch.notes[""] = notes
        self._notes = {}
        owner = Owner(self.project, self._session, None if self._is_from_version_1 else self.name)
        return self._store.add(self._pin_set_name(), batch, owner) if batch.pins or batch.notes else None

    def _find_pin_set(self) -> PinSet:
        if (own := self._store.load(self._pin_set_name())).sections:
            return own
        projects = self._store.projects_with(self.name or b"", self._session)
        if all(project != self.project for project, _ in projects):  # else it was seen here, for another purpose
            resumed = [project for project, is_same_session in projects if is_same_session or self._name.is_unique]
            self.project, self.is_known = resumed[0] if resumed else self.project, bool(resumed)
        if (pin_set := self._store.load(self._pin_set_name())).sections:
            return pin_set
        # Version 1 kept one pin set for all projects. It becomes that of the first project to go on with it.
        self._is_from_version_1 = True
        old = self._store.load(self._pin_set_name())
        is_ours = self._name.is_unique or old.sections.get("", {}).get(_PROJECT) in (None, self.project)
        self._is_from_version_1 = bool(old.sections) and is_ours
        return old if self._is_from_version_1 else pin_set

    def _pin_set_name(self) -> bytes:
        # A side call that quotes a conversation shares no cache with it, and rules may be told to leave it alone.
        name = b"conversation %b %b" % (self.name or b"", self._purpose.encode())
        return name if self._is_from_version_1 else b"%b in %b" % (name, self.project)


def _name(summaries: list[PartSummary]) -> _Name:
    opening, texts = sha256(), []
    for summary in summaries:
        if summary.role == "assistant":
            for each in summary.blocks:
                if each.kind == "tool_call" and each.answer:
                    return _Name(opening.digest(), each.answer, bool(_UNIQUE_ID.search(each.id or "")))
                if each.kind == "text" and each.answer:
                    texts.append(each.answer)
        elif texts:
            break
        elif summary.role == "user":
            opening.update(b"".join(each.identity for each in summary.blocks if each.kind != "frame"))
    return _Name(opening.digest(), texts[0]) if texts else _Name()
