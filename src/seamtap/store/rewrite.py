"""Masking what is already stored."""

import os
import sqlite3
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256

from seamtap.store.database import explained, transaction
from seamtap.store.packing import compress, decompress
from seamtap.store.schema import calls_path, open_calls

Masker = Callable[[list[bytes]], list[bytes]]

_BATCH = 100  # rows; the lock is taken only to write those that changed


def mask_stored(mask: Masker) -> int:
    """Returns how many stored messages and replies changed."""
    if not calls_path().exists():
        return 0
    with explained(calls_path()), closing(open_calls()) as db:
        columns = (("parts", "id", "data"), ("bodies", "call", "response"), ("bodies", "call", "exchange"))
        changed = sum(_mask_column(db, mask, *column) for column in columns)
        _mask_titles(db, mask)
        db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
        return changed


def _mask_column(db: sqlite3.Connection, mask: Masker, table: str, key: str, column: str) -> int:
    query, last, count = f"SELECT {key}, {column} FROM {table} WHERE {key} > ? ORDER BY {key} LIMIT {_BATCH}", 0, 0
    while rows := db.execute(query, (last,)).fetchall():
        last, old = rows[-1][0], [decompress(blob) for _, blob in rows]
        changed = [(row[0], new) for row, data, new in zip(rows, old, mask(old), strict=True) if new != data]
        if changed:
            with transaction(db):
                for number, data in changed:
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", (compress(data), number))
                    if table == "parts":
                        _replace_digest(db, number, data)
        count += len(changed)
    return count


def _mask_titles(db: sqlite3.Connection, mask: Masker) -> None:
    rows = db.execute("SELECT session, title FROM titles").fetchall()
    for (session, title), new in zip(rows, mask([title.encode() for _, title in rows]), strict=True):
        if new.decode() != title:
            db.execute("UPDATE titles SET title = ? WHERE session = ?", (new.decode(), session))


def _replace_digest(db: sqlite3.Connection, part: int, data: bytes) -> None:
    """The old one would confirm a guess at the value. Another part may have the new one already."""
    for digest in (os.urandom(16), sha256(data).digest()[:16]):
        db.execute("UPDATE OR IGNORE parts SET digest = ? WHERE id = ?", (digest, part))
