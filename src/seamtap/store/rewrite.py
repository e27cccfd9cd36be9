"""Masking what is already stored."""

import os
import re
import sqlite3
from collections.abc import Callable
from contextlib import closing
from hashlib import sha256
from pathlib import Path

from seamtap.home import write_private
from seamtap.store.database import StoreError, compact, explained, transaction
from seamtap.store.packing import compress, decompress, or_none
from seamtap.store.schema import calls_path, open_calls

Masker = Callable[[list[bytes]], list[bytes]]

_JSON_STRING = re.compile(rb'"(?:[^"\\\n]++|\\.)*+"')
_BATCH = 100  # rows; the lock is taken only to write those that changed


def mask_stored(mask: Masker) -> int:
    """Masks the record and the event logs, and returns how many messages and replies changed."""
    if not calls_path().exists():
        return 0
    with explained(calls_path()), closing(open_calls()) as db:
        columns = (("parts", "id", "data"), ("bodies", "call", "response"), ("bodies", "call", "exchange"))
        changed = sum(_mask_column(db, mask, *column) for column in columns)
        for table, column in (("titles", "title"), ("calls", "path")):
            _mask_texts(db, mask, table, column)
        compact(db)
        logs = [Path(os.fsdecode(path)) for (path,) in db.execute("SELECT path FROM log_files")]
    problems = []
    for log in logs:
        try:
            changed += _mask_log(log, mask) if log.is_file() and not log.is_symlink() else 0
        except OSError as error:
            problems.append(f"{log} ({error.strerror})")
    if problems:
        raise StoreError(f"the values are added, but an event log may still hold them. Delete {'; '.join(problems)}.")
    return changed


def _mask_column(db: sqlite3.Connection, mask: Masker, table: str, key: str, column: str) -> int:
    query, last, count = f"SELECT {key}, {column} FROM {table} WHERE {key} > ? ORDER BY {key} LIMIT {_BATCH}", 0, 0
    while rows := db.execute(query, (last,)).fetchall():
        last, old = rows[-1][0], [or_none(decompress, blob) or b"" for _, blob in rows]
        changed = [(row[0], new) for row, data, new in zip(rows, old, mask(old), strict=True) if new != data]
        if changed:
            with transaction(db):
                for number, data in changed:
                    db.execute(f"UPDATE {table} SET {column} = ? WHERE {key} = ?", (compress(data), number))
                    if table == "parts":
                        _replace_digest(db, number, data)
        count += len(changed)
    return count


def _mask_texts(db: sqlite3.Connection, mask: Masker, table: str, column: str) -> None:
    texts = [text for (text,) in db.execute(f"SELECT DISTINCT {column} FROM {table} WHERE {column} IS NOT NULL")]
    for text, new in zip(texts, mask([text.encode() for text in texts]), strict=True):
        if new.decode() != text:
            db.execute(f"UPDATE {table} SET {column} = ? WHERE {column} = ?", (new.decode(), text))


def _mask_log(path: Path, mask: Masker) -> int:
    """Masks an event log string by string, which keeps its layout. Returns how many strings changed."""
    data = path.read_bytes()
    whole = data.rfind(b"\n") + 1
    strings = list(set(_JSON_STRING.findall(data, 0, whole)))
    changed = {old: new for old, new in zip(strings, mask(strings), strict=True) if new != old}
    if changed:
        masked = _JSON_STRING.sub(lambda found: changed.get(found[0], found[0]), data[:whole])
        with path.open("rb") as file:
            file.seek(whole)  # a running session may have added to it
            write_private(path, masked + file.read())
    return len(changed)


def _replace_digest(db: sqlite3.Connection, part: int, data: bytes) -> None:
    """Replaces a digest that would confirm a guess at the value. Another part may have the new one already."""
    for digest in (os.urandom(16), sha256(data).digest()[:16]):
        db.execute("UPDATE OR IGNORE parts SET digest = ? WHERE id = ?", (digest, part))
