"""Writing calls, with each distinct part of a request stored once."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256

import msgspec

from seamtap.store.database import explained, transaction
from seamtap.store.index import Indexer, give_title
from seamtap.store.packing import compress, pack, unpack
from seamtap.store.records import CallRow, Exchange, Manifest, Step
from seamtap.store.schema import calls_path, open_calls
from seamtap.wire.recent import Recent
from seamtap.wire.request import Part, Request

_COLUMNS = CallRow.__struct_fields__
_INSERT_CALL = f"INSERT INTO calls ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"


@dataclass(slots=True)
class Bodies:
    exchange: Exchange
    request: Request | bytes
    response: bytes
    original: Request | None = None
    delivered: bytes | None = None


@dataclass(slots=True)
class Record:
    row: CallRow
    bodies: Bodies | None


@dataclass(slots=True)
class LateSteps:
    """What ran after a call had gone to the record."""

    call_id: str
    steps: list[Step]


class CallWriter:
    """For one thread. Every body passes through `mask` before it is stored."""

    def __init__(self, mask: Callable[[bytes], bytes]) -> None:
        self._mask = mask
        self._db: sqlite3.Connection | None = None
        self._part_ids = Recent[int]()  # by the digest before masking
        self._sweeps = -1
        self._indexer = Indexer(mask)

    def write(self, records: list[Record | LateSteps]) -> None:
        """All of them or none. Raises StoreError."""
        try:
            with explained(calls_path()):
                if not calls_path().exists():  # the user deleted it or moved it aside
                    self.close()
                db = self._db = self._db or open_calls(timeout=0.25)
                with transaction(db):
                    self._forget_swept_parts(db)
                    for record in records:
                        if isinstance(record, Record):
                            self._insert(db, record)
                        else:
                            _add_steps(db, record)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._part_ids.clear()
        if self._db:
            self._db.close()
            self._db = None

    def _forget_swept_parts(self, db: sqlite3.Connection) -> None:
        (sweeps,) = db.execute("SELECT value FROM counters WHERE name = 'sweeps'").fetchone()
        if sweeps != self._sweeps:
            self._part_ids.clear()
            self._sweeps = sweeps

    def _insert(self, db: sqlite3.Connection, record: Record) -> None:
        row, bodies = record.row, record.bodies
        prompt = bodies.request if bodies and isinstance(bodies.request, Request) else None
        outline = self._indexer.place(db, row, prompt, bodies.response if bodies else b"")
        seq = db.execute(_INSERT_CALL, msgspec.structs.astuple(row)).lastrowid or 0
        if bodies and bodies.exchange.filtered:
            bodies, prompt = Bodies(bodies.exchange, b"", b""), None
        if bodies:
            manifest, response = self._manifest(db, bodies.request), compress(self._mask(bodies.response))
            manifest.original = self._manifest(db, bodies.original) if bodies.original else None
            manifest.delivered = self._part_id(db, Part("", bodies.delivered)) if bodies.delivered else None
            db.execute("INSERT INTO bodies VALUES (?, ?, ?, ?)", (seq, pack(manifest), pack(bodies.exchange), response))
            if prompt and (place := outline.first_prompt()) is not None:
                give_title(db, seq, row, prompt, place, self._part_id(db, prompt.parts[place]))
        self._indexer.add_up(db, seq, row, outline)

    def _manifest(self, db: sqlite3.Connection, request: Request | bytes) -> Manifest:
        if isinstance(request, bytes):
            return Manifest([self._part_id(db, Part("", request))])
        ids = self._part_ids.of(request.every_part(), partial(self._store, db))
        steps = [this - before for before, this in zip([0, *ids], ids, strict=False)]
        return Manifest(steps, [part.field for part in request.parts if not part.listed])

    def _part_id(self, db: sqlite3.Connection, part: Part) -> int:
        return self._part_ids.of([part], partial(self._store, db))[0]

    def _store(self, db: sqlite3.Connection, part: Part) -> int:
        data = self._mask(bytes(part.raw))
        digest = sha256(data).digest()[:16]
        row = db.execute("SELECT id FROM parts WHERE digest = ?", (digest,)).fetchone()
        insert = "INSERT INTO parts (digest, data) VALUES (?, ?)"
        return int(row[0] if row else db.execute(insert, (digest, compress(data))).lastrowid or 0)


def _add_steps(db: sqlite3.Connection, late: LateSteps) -> None:
    if failures := sum(step.result == "failed" for step in late.steps):
        db.execute("UPDATE calls SET hook_failures = hook_failures + ? WHERE id = ?", (failures, late.call_id))
    query = "SELECT call, exchange FROM bodies JOIN calls ON seq = call WHERE id = ?"
    for seq, blob in db.execute(query, (late.call_id,)).fetchall():
        exchange = unpack(blob, Exchange)
        exchange.steps = [*exchange.steps, *late.steps]
        db.execute("UPDATE bodies SET exchange = ? WHERE call = ?", (pack(exchange), seq))
