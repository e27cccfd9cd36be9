"""Keeping the store within its retention."""

import sqlite3
import time
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass

from seamtap.store.database import explained, transaction
from seamtap.store.logfiles import delete_logs_of, prune_logs
from seamtap.store.packing import unpack
from seamtap.store.records import Manifest
from seamtap.store.schema import calls_path, open_calls

_DAY = 86_400
_HEADROOM = 0.9  # Cut below the cap, so that the next few calls do not start another sweep.


@dataclass(frozen=True, slots=True)
class Pruned:
    calls: int = 0  # those that lost their bodies, or went with their session
    freed_bytes: int = 0


def prune(days: float | None, max_gb: float | None, slack: float = 0) -> Pruned:
    """Remove the bodies of calls older than `days`, then the oldest until the store is under `max_gb`.

    A sweep reads every manifest, however little it removes. So none begins until one is overdue by `slack` of `days`.
    """
    if not calls_path().exists():
        return Pruned()
    with explained(calls_path()), closing(open_calls()) as db:
        before, removed = _size(db), 0
        if days is not None and _older_than(db, days * (1 + slack)):
            removed += _remove(db, "bodies", "call", _older_than(db, days))
        if max_gb is not None and _size(db) > max_gb * 1e9:
            while (excess := 1 - max_gb * 1e9 * _HEADROOM / _size(db)) > 0:
                query = "SELECT call FROM bodies ORDER BY call LIMIT 1 + CAST(? * (SELECT count(*) FROM bodies) AS INT)"
                oldest = db.execute(query, (max(excess / 2, 0.05),)).fetchall()
                if not oldest:
                    break
                removed += _remove(db, "bodies", "call", oldest)
        logs = prune_logs(db, None if days is None else days * _DAY, None if max_gb is None else max_gb * 1e9)
        return Pruned(removed, max(0, before - _size(db)) + logs)


def prune_session(session: str) -> Pruned:
    """Remove a session whole, its figures included."""
    with explained(calls_path()), closing(open_calls()) as db:
        before = _size(db)
        removed = _remove(
            db, "calls", "seq", db.execute("SELECT seq FROM calls WHERE session = ?", (session,)).fetchall()
        )
        db.execute(
            "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM calls WHERE session = ?1)", (session,)
        )
        logs = delete_logs_of(db, session)
        return Pruned(removed, max(0, before - _size(db)) + logs)


def _older_than(db: sqlite3.Connection, days: float) -> list[tuple[int]]:
    query = "SELECT call FROM bodies JOIN calls ON seq = call WHERE time < ?"
    return db.execute(query, (time.time() - days * _DAY,)).fetchall()


def _size(db: sqlite3.Connection) -> int:
    pages, free, page_size = (
        int(db.execute(f"PRAGMA {name}").fetchone()[0]) for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * page_size


def _remove(db: sqlite3.Connection, table: str, key: str, rows: list[tuple[int]]) -> int:
    """Delete calls or their bodies, and with them the parts that nothing else uses."""
    if not rows:
        return 0
    doomed = {seq for (seq,) in rows}
    # Reading every manifest takes seconds on a full store, so only the newest are read under the lock.
    (newest,) = db.execute("SELECT coalesce(max(call), 0) FROM bodies").fetchone()
    used = _parts_used(db.execute("SELECT call, manifest FROM bodies WHERE call <= ?", (newest,)), doomed)
    with transaction(db):
        db.executemany(f"DELETE FROM {table} WHERE {key} = ?", rows)
        used |= _parts_used(db.execute("SELECT call, manifest FROM bodies WHERE call > ?", (newest,)), doomed)
        unused = [row for row in db.execute("SELECT id FROM parts") if row[0] not in used]
        db.executemany("DELETE FROM parts WHERE id = ?", unused)
        db.execute("UPDATE counters SET value = value + 1 WHERE name = 'sweeps'")
    db.executescript("PRAGMA incremental_vacuum; PRAGMA wal_checkpoint(TRUNCATE)")
    return len(rows)


def _parts_used(manifests: Iterable[tuple[int, bytes]], doomed: set[int]) -> set[int]:
    used: set[int] = set()
    for call, blob in manifests:
        if call not in doomed:
            used.update(unpack(blob, Manifest).every_part_id())
    return used
