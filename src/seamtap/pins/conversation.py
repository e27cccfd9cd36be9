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
    """Known by its opening messages and the model's first answer, since resume and fork change a session's id.

    Many conversations begin alike, so each project has its own. One that this project has never seen is another
    project's only if it has the same session, or a first tool call whose id is unique: it was resumed in a new folder.
    """

    def __init__(self, shelf: PinStore, known: SummaryCache, request: Prompt, purpose: str, owner: Owner) -> None:
        self.request, self.shapes = request, Summaries(known)
        self._shelf, self._purpose, self._session = shelf, purpose, owner.session
        self.project = owner.project or b""  # where it began
        self.own_shapes = self.shapes.of(request)
        self._layers: dict[str, PinPass] = {}
        self._notes: dict[bytes, bytes] = {}
        self._name = _name(self.own_shapes)
        self._afresh = self.name is None
        self._is_from_version_1 = False
        self.is_known = True  # seamtap has seen it before, in this project or on its way here
        self.book = self._find_book() if self.name else PinSet()
        self.has_changes = False  # whether any form, now or earlier, differs from the harness's

    @property
    def name(self) -> bytes | None:
        return self._name.opening + self._name.answer or None

    @property
    def first_answer(self) -> bytes:
        return self._name.answer

    @property
    def has_summary(self) -> bool:
        return any(shape.is_summary for shape in self.own_shapes)

    def layer(self, name: str, request: Prompt, *, role: str) -> PinPass:
        """A later layer in the same role, as for another try, takes the place of this one."""
        layer = self._layers[role] = PinPass(name, self.book, self.shapes, request)
        return layer

    def note(self, key: bytes) -> bytes | None:
        return self.book.layers.get("", {}).get(key)

    def set_note(self, key: bytes, value: bytes) -> None:
        self._notes[key] = value

    def forget_try(self) -> None:
        """The notes of a try that failed tell nothing of what a provider has."""
        self._notes = {}

    def answered(self, given: list[Block]) -> None:
        """With the reply as the harness got it, a conversation that has just begun gets its name."""
        if not self.name:
            self._name = _name([*self.own_shapes, summarize_part(self.request.format, "assistant", given)])

    def save(self) -> Future[bool] | None:
        """For when the provider has taken the request."""
        if self.name is None:
            return None
        page = PinBatch(has_changes=self.has_changes)
        for layer in self._layers.values():
            layer.add_to(page, afresh=self._afresh)
        if self._is_from_version_1:
            self._notes[_PROJECT] = self.note(_PROJECT) or self.project
        if notes := {key: value for key, value in self._notes.items() if self.note(key) != value}:
            page.notes[""] = notes
        self._notes = {}
        owner = Owner(self.project, self._session, None if self._is_from_version_1 else self.name)
        return self._shelf.add(self._book_name(), page, owner) if page.pins or page.notes else None

    def _find_book(self) -> PinSet:
        if (own := self._shelf.book(self._book_name())).layers:
            return own
        projects = self._shelf.projects_with(self.name or b"", self._session)
        if all(project != self.project for project, _ in projects):  # else it was seen here, for another purpose
            resumed = [project for project, is_same_session in projects if is_same_session or self._name.is_unique]
            self.project, self.is_known = resumed[0] if resumed else self.project, bool(resumed)
        if (book := self._shelf.book(self._book_name())).layers:
            return book
        # Version 1 kept one book for all projects. It becomes that of the first project to go on with it.
        self._is_from_version_1 = True
        old = self._shelf.book(self._book_name())
        is_ours = self._name.is_unique or old.layers.get("", {}).get(_PROJECT) in (None, self.project)
        self._is_from_version_1 = bool(old.layers) and is_ours
        return old if self._is_from_version_1 else book

    def _book_name(self) -> bytes:
        # An errand that quotes a conversation shares no cache with it, and rules may be told to leave it alone.
        name = b"conversation %b %b" % (self.name or b"", self._purpose.encode())
        return name if self._is_from_version_1 else b"%b in %b" % (name, self.project)


def _name(shapes: list[PartSummary]) -> _Name:
    opening, texts = sha256(), []
    for shape in shapes:
        if shape.role == "assistant":
            for mark in shape.marks:
                if mark.kind == "tool_call" and mark.answer:
                    return _Name(opening.digest(), mark.answer, bool(_UNIQUE_ID.search(mark.id or "")))
                if mark.kind == "text" and mark.answer:
                    texts.append(mark.answer)
        elif texts:
            break
        elif shape.role == "user":
            opening.update(b"".join(mark.identity for mark in shape.marks if mark.kind != "frame"))
    return _Name(opening.digest(), texts[0]) if texts else _Name()
