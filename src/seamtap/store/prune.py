"""Keeping the store within its retention."""

import sqlite3
import time
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from itertools import chain

from seamtap.config.schema import Retention
from seamtap.store.database import compact, explained, transaction, used_bytes
from seamtap.store.logfiles import delete_logs_of, prune_logs
from seamtap.store.packing import or_none, unpack
from seamtap.store.pins import delete_pins_of, expire_pins
from seamtap.store.records import Manifest
from seamtap.store.retention import Limits, RetentionGroup, adopt, days_by_project, look_up_group, saved_limits
from seamtap.store.schema import calls_path, open_calls

_DAY = 86_400
_HEADROOM = 0.9  # Cut below the cap, so that the next few calls do not start another sweep.
_FIGURES_BYTES, _PART_BYTES = 700, 64  # about what a row of `calls` takes with its indexes, and a part beside its data
_BODIES = "bodies JOIN calls ON seq = call"


@dataclass(frozen=True, slots=True)
class Pruned:
    calls: int = 0  # those that lost their bodies, or went with their session
    freed_bytes: int = 0


def prune(
    users: Retention, group: RetentionGroup | None = None, project: str | None = None, slack: float = 0
) -> Pruned:
    """Remove the bodies that are too old, then the oldest of each group that is too large.

    `users` is for the calls of no group. `group` is the one in force in `project`, where the caller is.
    A sweep reads every manifest, however little it removes. So none begins until one is overdue by `slack` of its days.
    """
    if not calls_path().exists():
        return Pruned()
    with explained(calls_path()), closing(open_calls()) as db:
        before = used_bytes(db)
        limits = _current_limits(db, users, group, project)
        removed = _remove(db, "bodies", "call", _too_old(db, limits)) if _too_old(db, limits, slack) else 0
        removed += _remove(db, "bodies", "call", _too_large(db, limits, bool(slack)))
        logs = sum(prune_logs(db, name, each.days * _DAY, each.max_gb * 1e9) for name, each in limits.items())
        pins = expire_pins(users.days, days_by_project(db))
        return Pruned(removed, max(0, before - used_bytes(db)) + logs + pins)


def prune_session(session: str) -> Pruned:
    """Remove a session whole, its figures and its pins included."""
    pins = delete_pins_of(session)  # first, since a session that is gone from the record cannot be named again
    with explained(calls_path()), closing(open_calls()) as db:
        before = used_bytes(db)
        calls = [seq for (seq,) in db.execute("SELECT seq FROM calls WHERE session = ?", (session,))]
        removed = _remove(db, "calls", "seq", calls)
        db.execute(
            "DELETE FROM sessions WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM calls WHERE session = ?1)", (session,)
        )
        logs = delete_logs_of(db, session)
        return Pruned(removed, max(0, before - used_bytes(db)) + logs + pins)


def _current_limits(
    db: sqlite3.Connection, users: Retention, group: RetentionGroup | None, project: str | None
) -> Limits:
    """What the store has saved, brought up to date for each project that could lose something by it."""
    saved = saved_limits(db, users)
    is_large = used_bytes(db) > min(each.max_gb for each in saved.values()) * 1e9
    query = f"SELECT retention, project, min(CAST(time AS REAL)) FROM {_BODIES} WHERE project IS NOT NULL GROUP BY 1, 2"
    for name, folder, oldest in db.execute(query).fetchall():
        if name in saved and (is_large or oldest < time.time() - saved[name].days * _DAY):
            look_up_group(db, folder)
    if group:
        adopt(db, group, project)
    return saved_limits(db, users)


def _too_old(db: sqlite3.Connection, limits: Limits, slack: float = 0) -> list[int]:
    ends = {name: time.time() - each.days * (1 + slack) * _DAY for name, each in limits.items()}
    query = f"SELECT call, retention, time FROM {_BODIES} WHERE time < ?"
    return [call for call, name, at in db.execute(query, (max(ends.values()),)) if at < ends.get(name, 0)]


def _too_large(db: sqlite3.Connection, limits: Limits, may_wait: bool) -> list[int]:
    size, smallest = used_bytes(db), min(each.max_gb for each in limits.values()) * 1e9
    if size <= smallest or (may_wait and _was_measured(db, limits, size, within=smallest / 20)):
        return []
    bodies, figures = _sizes_by_group(db)
    totals = {name: figures[name] + sum(bodies[name].values()) for name in figures}
    scale, doomed = size / (sum(totals.values()) or 1), []
    for name, total in totals.items():
        if name in limits and total > (cap := limits[name].max_gb * 1e9 / scale):
            while total > cap * _HEADROOM and bodies[name]:
                call, freed = bodies[name].popitem()
                doomed.append(call)
                total -= freed
    if not doomed:
        noted = [("measured size", size), ("measured limits", _checksum(limits))]
        db.executemany("INSERT OR REPLACE INTO counters VALUES (?, ?)", noted)
    return doomed


def _was_measured(db: sqlite3.Connection, limits: Limits, size: int, within: float) -> bool:
    """Tells whether the last measurement holds. Measuring is slow, and groups may together pass one cap for good."""
    counters = dict(db.execute("SELECT name, CAST(value AS INT) FROM counters"))
    growth = size - counters.get("measured size", 0)
    return counters.get("measured limits") == _checksum(limits) and abs(growth) < within


def _checksum(limits: Limits) -> int:
    return zlib.crc32(repr(sorted(map(repr, limits.items()))).encode())


def _sizes_by_group(db: sqlite3.Connection) -> tuple[dict[str | None, dict[int, int]], Counter[str | None]]:
    """The bytes of each call's bodies, newest first, and of the figures. A part counts for the last call with it."""
    parts = dict(db.execute(f"SELECT id, length(data) + {_PART_BYTES} FROM parts"))
    figures = Counter(dict(db.execute(f"SELECT retention, count(*) * {_FIGURES_BYTES} FROM calls GROUP BY 1")))
    bodies: dict[str | None, dict[int, int]] = defaultdict(dict)
    counted: dict[str | None, set[int]] = defaultdict(set)
    own = "length(manifest) + length(exchange) + length(response)"
    query = f"SELECT call, retention, manifest, {own} FROM {_BODIES} ORDER BY 1 DESC"
    for call, name, manifest, size in db.execute(query):
        new = set(_part_ids(manifest)) - counted[name]
        counted[name] |= new
        bodies[name][call] = size + sum(parts.get(part, 0) for part in new)
    return bodies, figures


def _remove(db: sqlite3.Connection, table: str, key: str, calls: list[int]) -> int:
    """Delete calls or their bodies, and with them the parts that nothing else uses."""
    if not calls:
        return 0
    doomed = set(calls)
    # Reading every manifest takes seconds on a full store, so only the newest are read under the lock.
    (newest,) = db.execute("SELECT coalesce(max(call), 0) FROM bodies").fetchone()
    used = _parts_used(db.execute("SELECT call, manifest FROM bodies WHERE call <= ?", (newest,)), doomed)
    with transaction(db):
        db.executemany(f"DELETE FROM {table} WHERE {key} = ?", [(call,) for call in calls])
        used |= _parts_used(db.execute("SELECT call, manifest FROM bodies WHERE call > ?", (newest,)), doomed)
        unused = [row for row in db.execute("SELECT id FROM parts") if row[0] not in used]
        db.executemany("DELETE FROM parts WHERE id = ?", unused)
        db.execute("INSERT INTO counters VALUES ('sweeps', 1) ON CONFLICT DO UPDATE SET value = value + 1")
        db.execute("DELETE FROM counters WHERE name = 'measured limits'")
    compact(db)
    return len(calls)


def _parts_used(manifests: Iterable[tuple[int, bytes]], doomed: set[int]) -> set[int]:
    return set(chain.from_iterable(_part_ids(blob) for call, blob in manifests if call not in doomed))


def _part_ids(blob: bytes) -> list[int]:
    """Lists a manifest's parts. A damaged one needs none, since its request cannot be put together again."""
    return manifest.every_part_id() if (manifest := or_none(unpack, blob, Manifest)) else []
