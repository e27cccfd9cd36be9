"""Replacing private values by placeholders, each of which is in the vault before anyone sees it."""

import threading
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from hashlib import sha256
from typing import NamedTuple

import msgspec
from cachetools import LRUCache, cached

from seamtap.config.privacy import Privacy
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder, joined, replaced
from seamtap.privacy.known import Match
from seamtap.privacy.placeholders import LOOKALIKE_KIND, pieces
from seamtap.privacy.reach import Caller, restored, today
from seamtap.privacy.text import Text
from seamtap.privacy.utf16 import wide_stretches
from seamtap.privacy.vault_search import search_of
from seamtap.store.crypto import vault_path
from seamtap.store.vault import Entry, Original
from seamtap.wire import jsonio

_NOTHING: Counter[str] = Counter()
_LOOKALIKE = Entry("", LOOKALIKE_KIND)


class Cloaked(NamedTuple):
    texts: list[str]
    hidden: list[Counter[str]]  # how many values of each kind, in each text
    notices: list[str]


class _Piece(NamedTuple):
    """A stretch of text that gets one placeholder."""

    start: int
    end: int
    value: str
    entry: Entry


class Cloaker:
    """Replaces private values by placeholders. Its methods block, and are safe for several threads and projects."""

    def __init__(self, privacy: Privacy) -> None:
        self._known = search_of(vault_path())
        self._vault, self._detectors, self._finder = self._known.vault, Detectors(privacy), Finder(privacy, self._known)
        asked = [
            *(("kind", kind) for kind in privacy.kinds),
            *(("term", term) for term in privacy.terms),
            *(("pattern", pattern) for pattern in privacy.patterns.values()),
            *((name, "") for name in ("tool_definitions", "thinking", "cloakpipe") if getattr(privacy, name)),
        ]
        self._hidden_ids, self.allowed_ids = frozenset(map(_digest, asked)), frozenset(map(_digest, privacy.allow))

    def warm(self) -> None:
        self._detectors.warm()
        self._known.catch_up()

    def hidden_ids(self) -> frozenset[str]:
        """Returns an id for each thing to hide, and for the vault's epoch: a new one may void old placeholders."""
        with self._vault.reading() as vault:
            state = vault.state()
        return self._hidden_ids.union(filter(None, (state.epoch, state.last_addition)))

    def original(self, placeholder: str) -> Original | None:
        """Looks up a placeholder, spelled as it was issued. It waits for no lock that a writer holds."""
        with self._vault.reading() as vault:
            return vault.original(placeholder)

    def mark_restored(
        self, placeholders: Collection[str], project: str | None = None, session: str | None = None
    ) -> None:
        """Keeps searching for the values that a reply got back, since they can now turn up without their context."""
        entries: dict[str, Entry] = {}
        for name in placeholders:
            with self._vault.reading() as vault:
                original = vault.original(name)
                if original and original.kind != LOOKALIKE_KIND:
                    entry = vault.entry_of(name) or Entry(original.value, original.kind)
                    entries[entry.value] = entry
        self._known.learn(restored(each, Caller(project, session)) for each in entries.values() if not each.allowed)
        self._known.save_soon()

    def cloak(self, texts: Sequence[Text], project: str | None = None, session: str | None = None) -> Cloaked:
        """Learns from all of the texts before it cloaks any. Raises BusyError if something new cannot be stored."""
        notices: list[str] = []
        detected = self._detectors.find(texts, notices)
        epoch = self._known.catch_up().epoch
        private, alike = self._finder.search(texts, detected, Caller(project, session))
        counts = [Counter(each.entry.kind for each in found) if found else _NOTHING for found in private]
        hidden = [
            self._to_hide(*each) if each[1] or each[2] else [] for each in zip(texts, private, alike, strict=True)
        ]
        if not any(hidden):
            return Cloaked([text.value for text in texts], counts, notices)
        day = today()
        entries = {each.entry.value: each.entry for found in private for each in found}
        self._known.learn((each._replace(used=day) for each in entries.values() if 0 < each.used < day), may_save=True)
        names = self._names(piece for spans in hidden for piece in spans)
        if epoch not in ("", self._known.state().epoch):  # the user forgot something meanwhile
            return self.cloak(texts, project, session)
        self._known.count((names[piece.value] for spans in hidden for piece in spans), session)
        self._known.save_soon()
        cloaked = [
            replaced(text.value, ((start, end, names[value]) for start, end, value, _ in spans))
            for text, spans in zip(texts, hidden, strict=True)
        ]
        return Cloaked(cloaked, counts, notices)

    def _to_hide(self, text: Text, found: list[Match], alike: list[tuple[int, int]]) -> list[_Piece]:
        # A file that holds a placeholder must come back holding it. Elsewhere, one of ours means its value.
        found = found + [
            Match(start, end, _LOOKALIKE)
            for start, end in alike
            if text.place == "tool_result" or not self.original(text.value[start:end])
        ]
        return [_Piece(*each, match.entry) for match in joined(found) for each in _pieces(text.value, match)]

    def _names(self, hidden: Iterable[_Piece]) -> dict[str, str]:
        """Returns the placeholder of each value, and stores those that are new."""
        entries: dict[str, Entry] = {}
        for piece in hidden:
            entries.setdefault(piece.value, piece.entry)
        names, unnamed = dict[str, str](), dict[Original, str]()
        for value, entry in entries.items():
            with self._vault.reading() as vault:  # for one value at a time, since replies are restored meanwhile
                name = vault.placeholder(value)
            if name:
                names[value] = name
            else:
                unnamed[Original(value, entry.kind)] = entry.value or value
        return names | self._known.save(unnamed) if unnamed else names


@cached(LRUCache(64), key=lambda privacy: (msgspec.json.encode(privacy), vault_path()), lock=threading.Lock())
def cloaker_for(privacy: Privacy) -> Cloaker:
    """Returns the one that all projects with these settings share."""
    return Cloaker(privacy)


def _pieces(text: str, match: Match) -> Iterator[tuple[int, int, str]]:
    """Yields the stretches that get a placeholder each, with their values. That of UTF-16 has no gaps, so it works."""
    value, kind, done = text[match.start : match.end], match.entry.kind, 0
    may_be_wide = value != match.entry.value and match.entry is not _LOOKALIKE
    for wide in [*(wide_stretches(value.encode("ascii", "replace"), 4) if may_be_wide else ()), None]:
        for start, end in pieces(text, match.start + done, match.start + wide.start if wide else match.end, kind):
            yield start, end, text[start:end]
        if wide:
            narrow, done = wide.narrowed(value), wide.end
            for start, end in pieces(narrow, 0, len(narrow), kind):
                left, right = wide.span(start, end)
                yield match.start + left, match.start + right, narrow[start:end]


def _digest(value: object) -> str:
    """Returns a short digest, which is only ever stored encrypted."""
    return sha256(jsonio.dumps(value)).hexdigest()[:16]
