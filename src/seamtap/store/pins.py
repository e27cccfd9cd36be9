"""pins.db: pin sets (the table `books`), each an append-only list of encrypted batches (`pages`)."""

import sqlite3
import time
from collections.abc import Callable, Mapping
from contextlib import closing
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from seamtap.home import state_dir, write_private
from seamtap.store.database import compact, connect, explained, transaction, used_bytes

_DAY = 86_400
UNUSED_DAYS = 90  # three times as long as Claude Code keeps a transcript

MIGRATIONS = [
    """
    CREATE TABLE books (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        name BLOB NOT NULL UNIQUE,
        used REAL NOT NULL,
        has_changes INTEGER NOT NULL
    );
    CREATE TABLE pages (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        book INTEGER NOT NULL REFERENCES books (id) ON DELETE CASCADE,
        data BLOB NOT NULL
    );
    CREATE INDEX pages_by_book ON pages (book);
    """,
    # Of version 1's books, only those that say "this was cloaked" have nothing but pages this small.
    """
    ALTER TABLE books ADD COLUMN conversation BLOB;
    ALTER TABLE books ADD COLUMN project BLOB;
    ALTER TABLE books ADD COLUMN forever INTEGER NOT NULL DEFAULT 0;
    UPDATE books SET forever = has_changes AND (SELECT max(length(data)) FROM pages WHERE book = books.id) < 80;
    CREATE INDEX books_by_conversation ON books (conversation) WHERE conversation NOT NULL;
    CREATE INDEX books_by_use ON books (used) WHERE NOT forever;
    CREATE TABLE book_sessions (
        book INTEGER NOT NULL REFERENCES books (id) ON DELETE CASCADE,
        session BLOB NOT NULL,
        PRIMARY KEY (book, session)
    ) WITHOUT ROWID;
    """,
]


class Owner(NamedTuple):
    """Whose pin set it is, which decides who finds it and when it is deleted."""

    project: bytes | None = None  # as `short_hash` gives them
    session: bytes | None = None
    conversation: bytes | None = None
    forever: bool = False


def short_hash(name: str) -> bytes:
    return sha256(name.encode(errors="backslashreplace")).digest()[:12]


def pins_path() -> Path:
    return state_dir() / "pins.db"


def changes_flag_path() -> Path:
    """Names the file that exists while some pin holds a change. Without it, a call with no rule is not parsed."""
    return state_dir() / "pins.changed"


class PinFile:
    """Reads and appends to pins.db, from one thread at a time. Its methods raise StoreError."""

    def __init__(self, timeout: float) -> None:
        self._path, self._timeout = pins_path(), timeout
        self._db: sqlite3.Connection | None = None

    def batches(self, name: bytes, after: int) -> list[tuple[int, bytes]]:
        query = "SELECT pages.id, data FROM books JOIN pages ON book = books.id WHERE name = ? AND pages.id > ?"
        return self._select(f"{query} ORDER BY pages.id", name, after)

    def projects_with(self, conversation: bytes, session: bytes | None) -> list[tuple[bytes, bool]]:
        """Lists the projects that have a conversation, the latest first, and whether each had it in this session."""
        query = (
            "SELECT project, EXISTS (SELECT 1 FROM book_sessions WHERE book = id AND session = ?) "
            "FROM books WHERE conversation = ? ORDER BY used DESC"
        )
        return self._select(query, session, conversation)

    def append(self, name: bytes, batch: bytes, has_changes: bool, owner: Owner) -> None:
        with explained(self._path), transaction(db := self._open()):
            (book,) = db.execute(
                "INSERT INTO books (name, used, has_changes, project, conversation, forever) "
                "VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT (name) DO UPDATE SET used = ?2, "
                "has_changes = has_changes OR ?3, "
                "project = coalesce(project, ?4), forever = forever OR ?6 RETURNING id",
                (name, time.time(), has_changes, owner.project, owner.conversation, owner.forever),
            ).fetchone()
            db.execute("INSERT INTO pages (book, data) VALUES (?, ?)", (book, batch))
            if owner.session:
                db.execute("INSERT OR IGNORE INTO book_sessions VALUES (?, ?)", (book, owner.session))
            if has_changes and not changes_flag_path().exists():
                write_private(changes_flag_path(), b"")

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _select(self, query: str, *values: object) -> list[Any]:
        with explained(self._path):
            return self._open().execute(query, values).fetchall() if self._db or self._path.exists() else []

    def _open(self) -> sqlite3.Connection:
        self._db = self._db or connect(self._path, MIGRATIONS, self._timeout)
        return self._db


def expire_pins(usual_days: float, days_by_project: Mapping[str, float]) -> int:
    """Deletes the pin sets that are unused for 90 days, or for their project's retention if that is longer.

    Returns the bytes freed, and raises StoreError.
    """
    days: dict[bytes | None, float] = {short_hash(project): each for project, each in days_by_project.items()}
    days[None] = max([usual_days, *days.values()])  # version 1 did not note the project
    now, query = time.time(), "SELECT id, project, used FROM books WHERE used < ? AND NOT forever"

    def expired(db: sqlite3.Connection) -> list[int]:
        old = db.execute(query, (now - UNUSED_DAYS * _DAY,))
        return [book for book, project, used in old if used < now - days.get(project, usual_days) * _DAY]

    return _delete(expired)


def delete_pins_of(session: str) -> int:
    """Deletes a session's pin sets, except those that a resume or a fork also uses. Returns the bytes freed."""

    def left_unused(db: sqlite3.Connection) -> list[int]:
        books = db.execute("DELETE FROM book_sessions WHERE session = ? RETURNING book", (short_hash(session),))
        in_use = "SELECT 1 FROM book_sessions WHERE book = ?"
        return [row[0] for row in books.fetchall() if not db.execute(in_use, row).fetchone()]

    return _delete(left_unused)


def _delete(choose: Callable[[sqlite3.Connection], list[int]]) -> int:
    if not (path := pins_path()).exists():
        return 0
    with explained(path), closing(connect(path, MIGRATIONS)) as db:
        before = used_bytes(db)
        with transaction(db):
            if not (books := choose(db)):
                return 0
            db.executemany("DELETE FROM books WHERE id = ?", zip(books))
            if not db.execute("SELECT 1 FROM books WHERE has_changes").fetchone():
                changes_flag_path().unlink(missing_ok=True)
        compact(db)
        return max(0, before - used_bytes(db))
