"""The files of the live event log. The store lists those that seamtap made, so retention deletes no others."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path

from seamtap.home import append_private
from seamtap.store.database import explained
from seamtap.store.schema import calls_path, open_calls


def append_to_log(path: Path, session: str, data: bytes) -> None:
    """Lists a new file in the store before it makes it. Raises OSError or StoreError."""
    if not os.path.lexists(path):
        with explained(calls_path()), closing(open_calls(timeout=1)) as db:
            db.execute("INSERT OR REPLACE INTO log_files VALUES (?, ?)", (os.fsencode(path), session))
    append_private(path, data)


def prune_logs(db: sqlite3.Connection, group: str | None, seconds: float, max_bytes: float) -> int:
    """Deletes a group's files unused for that long, then the oldest beyond that size. Returns the bytes freed."""
    files, kept, freed = [], 0, 0
    query = """
        SELECT CAST(path AS BLOB) FROM log_files
        WHERE (SELECT retention FROM calls WHERE session = log_files.session ORDER BY time DESC LIMIT 1) IS ?
    """
    for (path,) in db.execute(query, (group,)).fetchall():
        try:
            files.append((os.lstat(path), path))
        except (OSError, ValueError):
            continue  # it may be about to be made, or on a disk that is away
    for status, path in sorted(files, key=lambda file: -file[0].st_mtime):
        kept += status.st_size
        if status.st_mtime < time.time() - seconds or kept > max_bytes:
            freed += _delete(db, path)
    return freed


def delete_logs_of(db: sqlite3.Connection, session: str) -> int:
    paths = db.execute("SELECT path FROM log_files WHERE session = ?", (session,)).fetchall()
    return sum(_delete(db, path) for (path,) in paths)


def _delete(db: sqlite3.Connection, path: bytes) -> int:
    with suppress(OSError):
        size = os.lstat(path).st_size
        os.unlink(path)
        db.execute("DELETE FROM log_files WHERE path = ?", (path,))
        return size
    return 0
