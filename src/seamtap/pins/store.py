"""Where pins are kept: in memory, and written through to the store. If the store fails, memory goes on alone."""

import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import msgspec
from cachetools import LRUCache

from seamtap.errors import UserError
from seamtap.notices import Notices
from seamtap.store.packing import compress, decompress
from seamtap.store.pins import Owner, PinFile, changes_flag_path

if TYPE_CHECKING:
    from seamtap.store.crypto import Keys

Sections = dict[str, dict[bytes, bytes]]

_MAX_BYTES = 4 * 2**20  # a large pin set counts for an eighth of this, so that several in use always fit
_PIN_BYTES, _SET_BYTES = 100, 1000  # what Python spends around the data


class PinBatch(msgspec.Struct, array_like=True):
    """What one call adds to a pin set."""

    pins: Sections = {}  # the first for a key stands
    notes: Sections = {}  # the last for a key stands
    has_changes: bool = False


@dataclass(slots=True)
class PinSet:
    """The pins of one conversation, or the notes on one session."""

    sections: Sections = field(default_factory=dict)
    has_changes: bool = False
    size: int = _SET_BYTES
    read_up_to: int = 0
    has_gaps: bool = False  # a batch of it is damaged
    is_complete: bool = False  # it has been read from the store, so what it lacks was never there

    def add(self, batch: PinBatch) -> None:
        self.has_changes |= batch.has_changes
        for entries, replaces in ((batch.pins, False), (batch.notes, True)):
            for name, added in entries.items():
                section = self.sections.setdefault(name, {})
                for key, value in added.items():
                    if key not in section:
                        self.size += _PIN_BYTES + len(value)
                    if replaces or key not in section:
                        section[key] = value


class PinStore:
    """Safe for several threads. Reading never waits for a writer."""

    def __init__(self, notices: Notices, *, stored: bool = True) -> None:
        self._notices = notices
        self.is_stored = stored
        self._sets: LRUCache[bytes, PinSet] = LRUCache(_MAX_BYTES, lambda pin_set: min(pin_set.size, _MAX_BYTES // 8))
        self._lock = threading.Lock()
        self._reader, self._writer = PinFile(timeout=0.05), PinFile(timeout=2)
        self._writing = ThreadPoolExecutor(1, "pins")
        self._unsaved: list[tuple[bytes, PinBatch, Owner]] = []
        self._keys: Keys | None = None
        self._changes_flag = changes_flag_path()
        self._has_changes = False

    def has_changes(self) -> bool:
        """Whether any conversation, in any instance, was ever sent in another form than the harness's."""
        return self._has_changes or (self.is_stored and os.path.exists(self._changes_flag))

    def load(self, name: bytes) -> PinSet:
        with self._lock:
            pin_set = self._sets.get(name) or PinSet()
            try:
                self._catch_up(name, pin_set)
                pin_set.is_complete = not pin_set.has_gaps
            except UserError as error:
                self._reader.close()  # the user may put another file in its place
                self._fail(error)
            self._sets[name] = pin_set
            return pin_set

    def is_readable(self) -> bool:
        return self.load(b"").is_complete

    def projects_with(self, conversation: bytes, session: bytes | None) -> list[tuple[bytes, bool]]:
        """Lists the projects that have a conversation, as `PinFile.projects_with` does."""
        with self._lock, suppress(UserError):  # `load` reports it
            if self.is_stored:
                return self._reader.projects_with(self._load_keys().hash(conversation)[:16], session)
        return []

    def add(self, name: bytes, batch: PinBatch, owner: Owner) -> Future[bool]:
        """Adds a batch, which applies at once. The future tells whether it was stored."""
        with self._lock:
            pin_set = self._sets.get(name) or PinSet()
            pin_set.add(batch)
            self._sets[name] = pin_set
            self._has_changes |= batch.has_changes
        return self._writing.submit(self._save, name, batch, owner)

    def get_fact(self, name: bytes) -> bytes | None:
        """Reads a single fact. It is empty where there is none, and None where the store cannot be read."""
        pin_set = self.load(name)
        return pin_set.sections.get("", {}).get(b"fact", b"" if pin_set.is_complete else None)

    def set_fact(self, name: bytes, fact: bytes, *, forever: bool = False) -> Future[bool] | None:
        if self.get_fact(name) == fact:
            return None
        return self.add(name, PinBatch(notes={"": {b"fact": fact}}, has_changes=True), Owner(forever=forever))

    def close(self) -> None:
        self._writing.shutdown()
        self._reader.close()
        self._writer.close()

    def _catch_up(self, name: bytes, pin_set: PinSet) -> None:
        if self.is_stored:
            keys = self._load_keys()
            for number, encrypted in self._reader.batches(keys.hash(name)[:16], pin_set.read_up_to):
                pin_set.read_up_to = number  # the batches after a damaged one still count
                try:
                    pin_set.add(msgspec.msgpack.decode(decompress(keys.decrypt(encrypted)), type=PinBatch))
                except UserError as error:
                    pin_set.has_gaps = True
                    self._fail(error)

    def _save(self, name: bytes, batch: PinBatch, owner: Owner) -> bool:
        if not self.is_stored:
            return True
        self._unsaved = [*self._unsaved[-1000:], (name, batch, owner)]
        try:
            keys = self._load_keys()
            while self._unsaved:
                name, batch, owner = self._unsaved[0]
                encrypted = keys.encrypt(compress(msgspec.msgpack.encode(batch)))
                owner = owner._replace(conversation=owner.conversation and keys.hash(owner.conversation)[:16])
                self._writer.append(keys.hash(name)[:16], encrypted, batch.has_changes, owner)
                del self._unsaved[0]
        except UserError as error:
            self._writer.close()
            self._fail(error)
        return not self._unsaved

    def _load_keys(self) -> "Keys":
        if self._keys is None:
            from seamtap.store.crypto import load_keys

            self._keys = load_keys("pins")
        return self._keys

    def _fail(self, error: UserError) -> None:
        if self.has_changes():
            notice = f"calls go on, but after a restart their history may be sent in a new form: {error}"
            self._notices.say_once("pins", notice)
