"""vault.db: the known values, and what each placeholder stands for.

Each row is encrypted, and is looked up by a keyed hash, so nothing needs the whole vault in memory. Every change to an
entry gets the next version number, which lets an instance catch up with the others in one query. Forgetting begins a
new epoch, upon which every instance starts again.
"""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from seamtap.store.crypto import Keys, load_keys, vault_path
from seamtap.store.database import BusyError, compact, connect, explained, transaction
from seamtap.store.packing import decompress
from seamtap.wire import jsonio
from seamtap.wire.encoding import zstd

MIGRATIONS = [
    """
    CREATE TABLE pages (id INTEGER PRIMARY KEY AUTOINCREMENT, data BLOB NOT NULL);
    CREATE TABLE epoch (name TEXT NOT NULL);
    INSERT INTO epoch VALUES (hex(randomblob(8)));
    """,
    # `pages` is emptied by privacy/upgrade.py, which has the key. It stays, since an old instance may still be running.
    """
    ALTER TABLE epoch ADD COLUMN version INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE epoch ADD COLUMN indexed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE epoch ADD COLUMN last_addition TEXT NOT NULL DEFAULT '';
    CREATE TABLE entries (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        digest BLOB NOT NULL UNIQUE,
        version INTEGER NOT NULL,
        size INTEGER NOT NULL,
        has_anchors INTEGER NOT NULL DEFAULT 0,
        data BLOB NOT NULL
    );
    CREATE INDEX entries_by_version ON entries (version, size);
    CREATE TABLE anchors (hash INTEGER NOT NULL, entry INTEGER NOT NULL, PRIMARY KEY (hash, entry)) WITHOUT ROWID;
    CREATE TABLE anchor_filter (id INTEGER PRIMARY KEY, data BLOB NOT NULL);
    CREATE TABLE placeholders (
        name TEXT NOT NULL UNIQUE,
        digest BLOB NOT NULL UNIQUE,
        entry_digest BLOB NOT NULL,
        data BLOB NOT NULL
    );
    CREATE INDEX placeholders_by_entry ON placeholders (entry_digest);
    CREATE TABLE uses (
        placeholder TEXT NOT NULL REFERENCES placeholders (name) ON DELETE CASCADE,
        session TEXT NOT NULL,
        count INTEGER NOT NULL,
        PRIMARY KEY (placeholder, session)
    ) WITHOUT ROWID;
    """,
]

MOST_OWNERS = 4  # of a part that many secrets share: any one of them is enough to hide it
_PATIENCE = 2.0  # seconds that a write waits for the lock
_MOST_SESSIONS = 20
_IN_LIST = "IN (SELECT value FROM json_each(?))"

Namer = Callable[[str, bytes], str]  # makes a placeholder of a kind and a keyed hash


class Entry(NamedTuple):
    """A value, why it is known, and where it is searched for."""

    value: str
    kind: str
    reason: str = ""
    source: str = ""  # where it was first seen; a command, which may itself hold secrets
    used: int = 0  # the day on which it was last hidden, counted from 1970
    everywhere: bool = False
    projects: tuple[str, ...] = ()
    sessions: tuple[str, ...] = ()
    added: bool = False  # by the user
    allowed: bool = False  # by the user, so it is never hidden
    restored: bool = False

    @classmethod
    def by_hand(cls, value: str, source: str = "") -> "Entry":
        return cls(value, "secret", "added by you", source, everywhere=True, added=True)

    def merged(self, new: "Entry") -> "Entry":
        """Adds what was learnt since. Only the user's own word narrows an entry."""
        return self._replace(
            kind="secret" if new.kind == "secret" else self.kind,
            reason=new.reason if new.added else self.reason,
            used=max(self.used, new.used),
            everywhere=self.everywhere or new.everywhere,
            projects=tuple(dict.fromkeys(self.projects + new.projects)),
            sessions=tuple(dict.fromkeys(self.sessions + new.sessions))[-_MOST_SESSIONS:],
            added=self.added or new.added,
            allowed=new.allowed or (self.allowed and not new.added),
            restored=self.restored or new.restored,
        )


class Original(NamedTuple):
    """What a placeholder stands for."""

    value: str
    kind: str


Wholes = Mapping[Original, str]  # for each, the entry's value, of which it may be a piece or another spelling


class Anchors(NamedTuple):
    """What an entry is filed under. See privacy/anchors.py."""

    of_whole: set[int]
    of_parts: set[int]


class State(NamedTuple):
    epoch: str = ""
    version: int = 0
    indexed: int = 0  # entries up to this version are found through their anchors
    last_addition: str = ""  # changes with each `cloak add`
    has_old_pages: bool = False


class Reading:
    """The queries, on a connection that the caller has to itself."""

    def __init__(self, db: sqlite3.Connection, keys: Keys) -> None:
        self._db, self._keys = db, keys

    def state(self) -> State:
        query = "SELECT name, version, indexed, last_addition, EXISTS (SELECT 1 FROM pages) FROM epoch"
        return State(*self._db.execute(query).fetchone())

    def entry(self, value: str) -> Entry | None:
        return next(self._entries("digest = ?", self._digest(value)), None)

    def entries_since(self, version: int) -> Iterator[Entry]:
        return self._entries("version > ?", version)

    def entries_by_id(self, ids: list[int]) -> Iterator[Entry]:
        return self._entries(f"id {_IN_LIST}", str(ids))

    def ids_anchored_by(self, anchors: Iterable[int]) -> set[int]:
        hashes = str(sorted(map(self._keys.number, anchors)))
        return {number for (number,) in self._db.execute(f"SELECT entry FROM anchors WHERE hash {_IN_LIST}", (hashes,))}

    def anchor_filter(self) -> bytes:
        row = self._db.execute("SELECT data FROM anchor_filter").fetchone()
        return decompress(self._keys.decrypt(row[0])) if row else b""

    def placeholder(self, value: str) -> str | None:
        row = self._db.execute("SELECT name FROM placeholders WHERE digest = ?", (self._digest(value),)).fetchone()
        return str(row[0]) if row else None

    def original(self, placeholder: str) -> Original | None:
        row = self._db.execute("SELECT data FROM placeholders WHERE name = ?", (placeholder,)).fetchone()
        return Original(*self._decrypted(row[0])) if row else None

    def entry_of(self, placeholder: str) -> Entry | None:
        return next(self._entries("digest = (SELECT entry_digest FROM placeholders WHERE name = ?)", placeholder), None)

    def placeholders(self, session: str | None = None) -> Iterator[tuple[str, Original, int]]:
        """Yields each, oldest first, with how often it was put in. With a session, only those that it used."""
        query = (
            "SELECT name, data, (SELECT total(count) FROM uses WHERE placeholder = name AND "
            "(?1 IS NULL OR session = ?1)) AS times FROM placeholders WHERE ?1 IS NULL OR times ORDER BY rowid"
        )
        for name, encrypted, times in self._db.execute(query, (session,)):
            yield name, Original(*self._decrypted(encrypted)), int(times)

    def check_key(self) -> None:
        """Raises StoreError under another key, with which every lookup would miss as if the vault were empty."""
        for table in ("entries", "placeholders", "pages"):
            for (encrypted,) in self._db.execute(f"SELECT data FROM {table} LIMIT 1").fetchall():
                self._keys.decrypt(encrypted)

    def _entries(self, condition: str, parameter: object) -> Iterator[Entry]:
        for (encrypted,) in self._db.execute(f"SELECT data FROM entries WHERE {condition}", (parameter,)):
            yield self._entry_in(encrypted)

    def _entry_in(self, encrypted: bytes) -> Entry:
        return Entry._make(tuple(field) if isinstance(field, list) else field for field in self._decrypted(encrypted))

    def _digest(self, value: str) -> bytes:
        return self._keys.hash(value.encode(errors="surrogatepass"))[:16]

    def _decrypted(self, encrypted: bytes) -> Any:
        return jsonio.loads(self._keys.decrypt(encrypted))


class Writing(Reading):
    """The changes, inside one transaction."""

    def merge(self, entries: Iterable[Entry]) -> None:
        version = self.state().version + 1
        for new in entries:
            old = self.entry(new.value)
            if (entry := old.merged(new) if old else new) != old:
                self._put(entry, version)

    def name(self, originals: Wholes, namer: Namer) -> dict[str, str]:
        """Returns the placeholder of each value, and makes those that are missing."""
        names, digests = {}, {whole: self._digest(whole) for whole in set(originals.values())}
        for each, whole in originals.items():
            if not (name := self.placeholder(each.value)):
                tries = (namer(each.kind, self._keys.hash(b"%d %b" % (n, jsonio.dumps(each.value)))) for n in count())
                self._put_name(name := next(free for free in tries if not self.original(free)), each, digests[whole])
            names[each.value] = name
        return names

    def put_placeholder(self, name: str, original: Original, whole: str) -> None:
        self._put_name(name, original, self._digest(whole))

    def count_uses(self, uses: Mapping[tuple[str, str], int]) -> None:
        """Adds to the count of each placeholder and session."""
        self._db.executemany(
            "INSERT INTO uses SELECT name, ?2, ?3 FROM placeholders WHERE name = ?1 "
            "ON CONFLICT DO UPDATE SET count = count + ?3",
            [(*key, times) for key, times in uses.items()],
        )

    def note_addition(self) -> None:
        self._db.execute("UPDATE epoch SET last_addition = hex(randomblob(8))")

    def unindexed_size(self) -> int:
        query = "SELECT total(size) FROM entries WHERE version > (SELECT indexed FROM epoch)"
        return int(self._db.execute(query).fetchone()[0])

    def index(self, anchors_of: Callable[[Entry], Anchors], anchor_filter: bytearray) -> None:
        """Files the recent entries under their anchors, and then stores the filter, which `anchors_of` has filled."""
        insert = "INSERT OR IGNORE INTO anchors SELECT value, ? FROM json_each(?)"
        last_owner = f"SELECT 1 FROM anchors WHERE hash = value LIMIT 1 OFFSET {MOST_OWNERS - 1}"
        recent = "version > (SELECT indexed FROM epoch) AND NOT has_anchors"
        for number, encrypted in self._db.execute(f"SELECT id, data FROM entries WHERE {recent}").fetchall():
            whole, parts = (str([*map(self._keys.number, each)]) for each in anchors_of(self._entry_in(encrypted)))
            self._db.execute(insert, (number, whole))
            self._db.execute(f"{insert} WHERE NOT EXISTS ({last_owner})", (number, parts))
        self._db.execute(f"UPDATE entries SET has_anchors = 1 WHERE {recent}")
        self._db.execute("UPDATE epoch SET indexed = version")
        encrypted = self._keys.encrypt(zstd.compress(anchor_filter, 1))  # the record's level is too slow for megabytes
        self._db.execute("REPLACE INTO anchor_filter VALUES (1, ?)", (encrypted,))

    def forget(self, values: Collection[str]) -> None:
        """Deletes these values, with their pieces and other spellings."""
        state, digests = self.state(), [(self._digest(value),) for value in values]
        self._db.executemany("DELETE FROM entries WHERE digest = ?", digests)
        self._db.execute("DELETE FROM anchors WHERE entry NOT IN (SELECT id FROM entries)")
        for entry in [each for each in self.entries_since(0) if any(value in each.source for value in values)]:
            self._put(entry._replace(source=""), state.version + 1)
        self._db.executemany("DELETE FROM placeholders WHERE digest = ?1 OR entry_digest = ?1", digests)
        self._db.execute("UPDATE epoch SET name = hex(randomblob(8))")

    def forget_all(self) -> None:
        for table in ("entries", "anchors", "anchor_filter", "uses", "placeholders", "pages"):
            self._db.execute(f"DELETE FROM {table}")
        self._db.execute("UPDATE epoch SET name = hex(randomblob(8))")

    def take_old_pages(self) -> list[tuple[dict[str, str], dict[str, str], list[str]]]:
        """Removes what version 1 wrote: values by placeholder, kinds by value, and the values that the user added."""
        pages = self._db.execute("SELECT data FROM pages ORDER BY id").fetchall()
        self._db.execute("DELETE FROM pages")
        return [self._decrypted(encrypted) for (encrypted,) in pages]

    def _put_name(self, name: str, original: Original, entry_digest: bytes) -> None:
        row = name, self._digest(original.value), entry_digest, self._encrypted(original)
        self._db.execute("INSERT OR IGNORE INTO placeholders VALUES (?, ?, ?, ?)", row)

    def _put(self, entry: Entry, version: int) -> None:
        self._db.execute(
            "INSERT INTO entries (digest, version, size, data) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT DO UPDATE SET version = ?2, has_anchors = has_anchors AND NOT ?5, data = ?4",
            (self._digest(entry.value), version, len(entry.value) + 16, self._encrypted(entry), entry.added),
        )
        self._db.execute("UPDATE epoch SET version = ?", (version,))

    def _encrypted(self, fields: tuple[object, ...]) -> bytes:
        return self._keys.encrypt(jsonio.dumps(list(fields)))


class Vault:
    """Safe for several threads, and reading never waits for a writer. Using it makes the file. Raises StoreError."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or vault_path()
        self._reader, self._writer = _Connection(self.path), _Connection(self.path)

    @contextmanager
    def reading(self) -> Iterator[Reading]:
        with self._reader.using() as (db, keys):
            yield Reading(db, keys)

    @contextmanager
    def writing(self, *, durable: bool = True) -> Iterator[Writing]:
        """Raises BusyError. What is `durable` outlasts a power cut, as a placeholder that has left must."""
        deadline = time.monotonic() + _PATIENCE
        with self._writer.using(_PATIENCE) as (db, keys):
            db.execute(f"PRAGMA busy_timeout = {max(0, int(1000 * (deadline - time.monotonic())))}")
            db.execute(f"PRAGMA synchronous = {'FULL' if durable else 'NORMAL'}")
            with transaction(db):
                yield Writing(db, keys)

    def add(self, values: Iterable[str]) -> None:
        """Hides these secrets everywhere, and has running conversations cloaked anew."""
        with self.writing() as vault:
            vault.merge(map(Entry.by_hand, values))
            vault.note_addition()

    def erase_deleted(self) -> None:
        with self._writer.using() as (db, _):
            compact(db)


class _Connection:
    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        self._opened: tuple[sqlite3.Connection, Keys, int] | None = None

    @contextmanager
    def using(self, timeout: float = -1) -> Iterator[tuple[sqlite3.Connection, Keys]]:
        if not self._lock.acquire(timeout=timeout):
            raise BusyError(f"cannot use {self._path}: other calls are waiting for it. Try again.")
        try:
            with explained(self._path):
                if self._opened and self._opened[2] != self._inode():  # the user deleted it or moved it aside
                    self._opened[0].close()
                    self._opened = None
                self._opened = self._opened or self._open()
                yield self._opened[:2]
        finally:
            self._lock.release()

    def _open(self) -> tuple[sqlite3.Connection, Keys, int]:
        keys, db = load_keys("vault", self._path), connect(self._path, MIGRATIONS, _PATIENCE)
        try:
            Reading(db, keys).check_key()
        except BaseException:
            db.close()
            raise
        weakref.finalize(self, db.close)  # also at exit, so that a copy of the one file is the whole vault
        return db, keys, self._inode()

    def _inode(self) -> int:
        try:
            return os.stat(self._path).st_ino
        except FileNotFoundError:
            return -1
