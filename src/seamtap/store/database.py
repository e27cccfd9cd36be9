"""Opening a SQLite file that several instances share, and bringing its schema up to date."""

import os
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from seamtap.errors import UserError
from seamtap.home import private_dir


class StoreError(UserError):
    pass


class BusyError(StoreError):
    """Another program holds the file's lock, so the same call may well succeed later."""


def connect(path: Path, migrations: Sequence[str], timeout: float = 5.0) -> sqlite3.Connection:
    """Connects in autocommit mode. `migrations` only ever grows: the nth script leads to version n."""
    with explained(path):
        if not path.exists():
            os.close(os.open(private_dir(path.parent) / path.name, os.O_CREAT | os.O_RDWR, 0o600))
        db = sqlite3.connect(path, timeout=timeout, isolation_level=None, check_same_thread=False)
        try:
            # In WAL mode, NORMAL loses nothing when a process is killed.
            db.executescript("PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON; PRAGMA foreign_keys = ON")
            db.execute("PRAGMA cache_size = -256")  # in KB; a tap holds four connections, and the system caches too
            if _version(db) != len(migrations):
                _migrate(db, path, migrations)
        except BaseException:
            db.close()
            raise
        return db


@contextmanager
def transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turns a failure of the file into an error that says what to do."""
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB")):
            advice = "The file is damaged. Move it aside, and seamtap starts a new one."
        elif name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise BusyError(f"cannot use {path}: {error}. Try again, or close the program that holds it.") from error
        else:
            advice = "Check that the disk has room and the folder is writable, or set SEAMTAP_HOME to another folder."
        raise StoreError(f"cannot use {path}: {error}. {advice}") from error


def compact(db: sqlite3.Connection) -> None:
    """Gives back the space of deleted rows, and leaves no copy of them in the write-ahead log."""
    db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")


def used_bytes(db: sqlite3.Connection) -> int:
    pragmas = "pragma_page_count, pragma_freelist_count, pragma_page_size"
    return int(db.execute(f"SELECT (page_count - freelist_count) * page_size FROM {pragmas}").fetchone()[0])


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchone()[0])


def _migrate(db: sqlite3.Connection, path: Path, migrations: Sequence[str]) -> None:
    if _version(db) > len(migrations):
        raise StoreError(f"{path} was written by a newer seamtap. Upgrade seamtap to use it.")
    _enter_wal_mode(db)
    with transaction(db):
        for script in migrations[_version(db) :]:  # read again: another instance may have got there first
            statement = ""
            for line in script.splitlines(keepends=True):  # executescript would end the transaction
                statement += line
                if sqlite3.complete_statement(statement):
                    db.execute(statement)
                    statement = ""
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def _enter_wal_mode(db: sqlite3.Connection) -> None:
    """Turns WAL on, with retries: SQLite does not wait for this lock, and instances may start together."""
    for tries_left in reversed(range(20)):
        try:
            # Most rows are compressed messages of a few KB, which would leave larger pages half empty.
            db.executescript("PRAGMA page_size = 1024; PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not tries_left or not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                raise
            time.sleep(0.02)
