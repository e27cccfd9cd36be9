"""pins.db: books of pins, each an append-only list of encrypted pages."""

import sqlite3
import time
from pathlib import Path

from seamtap.home import state_dir, write_private
from seamtap.store.database import connect, explained, transaction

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
]


def pins_path() -> Path:
    return state_dir() / "pins.db"


def changes_mark() -> Path:
    """Exists while some pin holds a change. Without it, a call with no rule need not be looked at."""
    return state_dir() / "pins.changed"


class PinFile:
    """For one thread at a time. Its methods raise StoreError."""

    def __init__(self, timeout: float) -> None:
        self._path, self._timeout = pins_path(), timeout
        self._db: sqlite3.Connection | None = None

    def pages(self, name: bytes, after: int) -> list[tuple[int, bytes]]:
        if self._db is None and not self._path.exists():
            return []
        query = "SELECT pages.id, data FROM books JOIN pages ON book = books.id WHERE name = ? AND pages.id > ?"
        with explained(self._path):
            return self._open().execute(f"{query} ORDER BY pages.id", (name, after)).fetchall()

    def append(self, name: bytes, page: bytes, has_changes: bool) -> None:
        with explained(self._path), transaction(db := self._open()):
            (book,) = db.execute(
                "INSERT INTO books (name, used, has_changes) VALUES (?1, ?2, ?3) "
                "ON CONFLICT (name) DO UPDATE SET used = ?2, has_changes = has_changes OR ?3 RETURNING id",
                (name, time.time(), has_changes),
            ).fetchone()
            db.execute("INSERT INTO pages (book, data) VALUES (?, ?)", (book, page))
            if has_changes and not changes_mark().exists():
                write_private(changes_mark(), b"")

    def expire(self) -> None:
        with explained(self._path):
            with transaction(db := self._open()):
                db.execute("DELETE FROM books WHERE used < ?", (time.time() - UNUSED_DAYS * _DAY,))
                if not db.execute("SELECT 1 FROM books WHERE has_changes").fetchone():
                    changes_mark().unlink(missing_ok=True)
            db.executescript("PRAGMA incremental_vacuum")

    def close(self) -> None:
        if self._db:
            self._db.close()
            self._db = None

    def _open(self) -> sqlite3.Connection:
        self._db = self._db or connect(self._path, MIGRATIONS, self._timeout)
        return self._db
