"""vault.db: what each placeholder stands for, and the values that are hidden wherever they appear.

The file is a list of encrypted pages that only grows, so an instance catches up with the others in one query.
Forgetting rewrites the list and begins a new epoch, upon which every instance reads it again.
"""

import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import count

import msgspec

from seamtap.store.database import connect, explained, transaction
from seamtap.store.secrecy import Keys, load_keys, vault_path
from seamtap.wire import jsonio

MIGRATIONS = [
    """
    CREATE TABLE pages (id INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB NOT NULL);
    CREATE TABLE epoch (name TEXT NOT NULL);
    INSERT INTO epoch VALUES (hex(randomblob(8)));
    """,
]

Namer = Callable[[str, bytes], str]  # makes a placeholder of a kind and a keyed hash


class Page(msgspec.Struct, array_like=True):
    values: dict[str, str] = {}  # by placeholder
    known: dict[str, str] = {}  # the kind of each value that a detector found
    added: list[str] = []  # by the user


@dataclass(slots=True)
class Contents:
    """Of one epoch. It only ever grows, so it can be read without a lock."""

    epoch: str = ""
    values: dict[str, str] = field(default_factory=dict)
    placeholders: dict[str, str] = field(default_factory=dict)
    known: dict[str, str] = field(default_factory=dict)
    added: dict[str, str] = field(default_factory=dict)  # an opaque word for each
    pages: list[Page] = field(default_factory=list)
    read_up_to: int = 0


class Vault:
    """Safe for several threads. Its methods raise StoreError."""

    def __init__(self) -> None:
        self.path = vault_path()
        self._lock = threading.Lock()
        self._opened: tuple[sqlite3.Connection, Keys, int] | None = None
        self._contents = Contents()

    def read(self) -> Contents:
        with self._using() as (db, keys):
            return self._catch_up(db, keys)

    def store(self, hidden: dict[str, str], known: dict[str, str], name: Namer) -> Contents:
        """Give each hidden text a placeholder, and remember each known value. Both map to kinds."""
        with self._using() as (db, keys):
            with transaction(db):  # so that two instances cannot name one value differently
                contents = self._catch_up(db, keys)
                page = Page(known={value: kind for value, kind in known.items() if value not in contents.known})
                for text, kind in hidden.items():
                    if text not in contents.placeholders:
                        names = (name(kind, keys.hash(b"%d %b" % (n, jsonio.dumps(text)))) for n in count())
                        free = next(each for each in names if each not in contents.values and each not in page.values)
                        page.values[free] = text
                _append(db, keys, page)
            return self._catch_up(db, keys)

    def add(self, values: list[str]) -> None:
        with self._using() as (db, keys), transaction(db):
            added = self._catch_up(db, keys).added
            _append(db, keys, Page(added=[value for value in dict.fromkeys(values) if value not in added]))

    def forget(self, is_forgotten: Callable[[str], bool]) -> None:
        with self._using() as (db, keys):
            with transaction(db):
                old = self._catch_up(db, keys)
                kept = Page(
                    {name: text for name, text in old.values.items() if not is_forgotten(text)},
                    {value: kind for value, kind in old.known.items() if not is_forgotten(value)},
                    [value for value in old.added if not is_forgotten(value)],
                )
                db.execute("DELETE FROM pages")
                db.execute("UPDATE epoch SET name = hex(randomblob(8))")
                _append(db, keys, kept)
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    @contextmanager
    def _using(self) -> Iterator[tuple[sqlite3.Connection, Keys]]:
        with self._lock, explained(self.path):
            if self._opened and self._opened[2] != self._inode():  # the user deleted it or moved it aside
                self._opened[0].close()
                self._opened = None
            if self._opened is None:
                keys, db = load_keys("vault"), connect(self.path, MIGRATIONS)
                db.execute("PRAGMA synchronous = FULL")  # a placeholder that has left must outlast a power cut
                self._opened = db, keys, self._inode()
                weakref.finalize(self, db.close)  # also at exit, so that a copy of the one file is the whole vault
            yield self._opened[:2]

    def _inode(self) -> int:
        try:
            return os.stat(self.path).st_ino
        except FileNotFoundError:
            return -1

    def _catch_up(self, db: sqlite3.Connection, keys: Keys) -> Contents:
        contents = self._contents
        query = "SELECT name, id, data FROM epoch LEFT JOIN pages ON id > iif(name = ?, ?, 0) ORDER BY id"
        for epoch, number, sealed in db.execute(query, (contents.epoch, contents.read_up_to)).fetchall():
            if epoch != contents.epoch:
                contents = self._contents = Contents(epoch)
            if sealed:
                page = Page(*jsonio.loads(keys.unseal(sealed)))
                contents.values |= page.values
                contents.placeholders |= {text: name for name, text in page.values.items()}
                contents.known |= page.known
                contents.added |= {value: keys.hash(jsonio.dumps(value))[:8].hex() for value in page.added}
                contents.pages.append(Page(known=page.known, added=page.added))
                contents.read_up_to = number
        return contents


def _append(db: sqlite3.Connection, keys: Keys, page: Page) -> None:
    if page.values or page.known or page.added:
        db.execute("INSERT INTO pages (data) VALUES (?)", (keys.seal(jsonio.dumps(msgspec.structs.astuple(page))),))
