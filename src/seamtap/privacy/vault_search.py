"""Searching for a vault's values, in memory that does not grow with the vault.

The entries that changed last are in memory. Once there are a few hundred, they are filed under their anchors on disk,
and are read again only for a text that has one of those.
"""

import os
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple, TypeVar

from cachetools import LRUCache, cached

from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.privacy.anchors import AnchorFilter
from seamtap.privacy.known import KnownValues, Match
from seamtap.privacy.placeholders import placeholder
from seamtap.privacy.upgrade import upgrade
from seamtap.store.vault import Entry, State, Vault, Wholes, Writing

T = TypeVar("T")

_MOST_RECENT = 10_000  # by the sizes that the vault counts: some 200 secrets, or 250 email addresses
_BATCH = 1000  # entries that are written, or searched for, at once
_saver = ThreadPoolExecutor(1, "vault")


class _View(NamedTuple):
    state: State
    recent: KnownValues
    anchors: AnchorFilter | None = None


class VaultSearch:
    """Searches one vault, thread-safely. Only saving waits for the file's lock, or creates it. Raises StoreError."""

    def __init__(self, path: Path) -> None:
        self.vault = Vault(path)
        self._lock = threading.Lock()
        self._view = _View(State(), KnownValues())
        self._unsaved: dict[str, Entry] = {}
        self._uses: Counter[tuple[str, str]] = Counter()
        self._is_save_due = False

    def catch_up(self) -> State:
        """Takes up what other instances have stored."""
        state = self.state()
        if state.has_old_pages:
            with self.vault.writing() as vault:
                for entries in _in_batches(upgrade(vault)):
                    _merge(vault, entries)
            self.vault.erase_deleted()
        elif state == self._view.state:
            return state
        with self._lock:
            old, state = self._view, self.state()
            if old.state.epoch not in ("", state.epoch):
                self._unsaved.clear()
            view, since = old._replace(state=state), old.state.version
            if (state.epoch, state.indexed) != (old.state.epoch, old.state.indexed):
                view, since = _View(state, KnownValues(self._unsaved.values())), state.indexed
            if state.epoch:
                with self.vault.reading() as reading:
                    entries = list(reading.entries_since(since))
                    if state.indexed and not view.anchors:
                        view = view._replace(anchors=AnchorFilter(reading.anchor_filter()))
                view.recent.add(each.merged(self._unsaved.get(each.value, each)) for each in entries)
            self._view = view
            return state

    def state(self) -> State:
        if not _exists(self.vault.path):
            return State()
        with self.vault.reading() as vault:
            return vault.state()

    def entry(self, value: str) -> Entry | None:
        view = self._view
        if (entry := view.recent.entries.get(value)) or not view.anchors:
            return entry
        with self.vault.reading() as vault:
            return vault.entry(value)

    def find(self, texts: Sequence[str], is_wanted: Callable[[Entry], bool]) -> list[list[Match]]:
        found: list[list[Match]] = [[] for _ in texts]
        for known in self._candidates(self._view, texts, is_wanted):
            for so_far, matches in zip(found, known.find_in_each(texts), strict=True):
                so_far += [match for match in matches if is_wanted(match.entry)] if matches else ()
        return found

    def learn(self, entries: Iterable[Entry], *, may_save: bool = False) -> None:
        """Puts them in force at once. Very many go straight to the file, if it `may_save`, and else wait for `save`."""
        for batch in _in_batches(entries):
            olds = {entry.value: self.entry(entry.value) for entry in batch}
            news = dict(olds)
            for entry in batch:
                news[entry.value] = old.merged(entry) if (old := news[entry.value]) else entry
            changed = [new for value, new in news.items() if new and new != olds[value]]
            if may_save and sum(len(each.value) + 16 for each in changed) > _MOST_RECENT:
                with self.vault.writing(durable=False) as vault:
                    _merge(vault, changed)
                self.catch_up()
            elif changed:
                with self._lock:
                    held = self._view.recent.entries
                    changed = [held.get(each.value, each).merged(each) for each in changed]
                    self._unsaved |= {each.value: each for each in changed}
                    self._view.recent.add(changed)

    def count(self, placeholders: Iterable[str], session: str | None) -> None:
        with self._lock:
            self._uses.update((name, session or "") for name in placeholders)

    def save(self, unnamed: Wholes | None = None) -> dict[str, str]:
        """Writes what was learnt and counted, and returns a placeholder for each of the values. Raises BusyError."""
        if not (unnamed or self._unsaved or self._uses):
            return {}
        with self.vault.writing(durable=bool(unnamed)) as vault:
            with self._lock:
                is_current = self._view.state.epoch in ("", vault.state().epoch)
                entries, uses = list(self._unsaved.values()), self._uses.copy()
                self._uses.clear()
            _merge(vault, entries if is_current else [])
            vault.count_uses(uses)
            names = vault.name(unnamed or {}, placeholder)
        with self._lock:
            for entry in entries:
                if self._unsaved.get(entry.value) is entry:
                    del self._unsaved[entry.value]
        return names

    def save_soon(self) -> None:
        """Saves on another thread. What that cannot write stays in force, and goes with the next save."""
        if (self._unsaved or self._uses) and not self._is_save_due:
            self._is_save_due = True
            _saver.submit(self._save_quietly)

    def _save_quietly(self) -> None:
        self._is_save_due = False
        try:
            with suppress(UserError):
                if self.vault.path.exists():  # a temporary home may be gone
                    self.save()
        except Exception as error:
            report_fault(error)

    def _candidates(
        self, view: _View, texts: Sequence[str], is_wanted: Callable[[Entry], bool]
    ) -> Iterator[KnownValues]:
        yield view.recent
        ids: set[int] = set()
        for anchors in filter(None, view.anchors.anchors_in(texts) if view.anchors else ()):
            with self.vault.reading() as vault:
                ids |= vault.ids_anchored_by(anchors)
        for batch in _in_batches(sorted(ids)):
            with self.vault.reading() as vault:
                entries = list(vault.entries_by_id(batch))
            yield KnownValues(each for each in entries if each.value not in view.recent.entries and is_wanted(each))


@cached(LRUCache(4), lock=threading.Lock())
def search_of(path: Path) -> VaultSearch:
    """Returns the one that cloaking and the record share, whatever the project."""
    return VaultSearch(path)


def _in_batches(items: Iterable[T]) -> Iterator[list[T]]:
    rest = iter(items)
    while batch := list(islice(rest, _BATCH)):
        yield batch


def _exists(path: Path) -> bool:
    """Whether the file exists. One that cannot be examined counts, so that opening it reports why."""
    try:
        os.stat(path)
    except OSError as error:
        return not isinstance(error, FileNotFoundError | NotADirectoryError)
    return True


def _merge(vault: Writing, entries: list[Entry]) -> None:
    if entries:
        vault.merge(entries)
        if vault.unindexed_size() > _MOST_RECENT:
            anchors = AnchorFilter(vault.anchor_filter())
            vault.index(anchors.file, anchors.data)
