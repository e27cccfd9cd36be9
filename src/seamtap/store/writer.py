"""Writing calls, with each distinct part of a request stored once."""

import sqlite3
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256

import msgspec

from seamtap.config.load import LoadedConfig
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.scope import Scope
from seamtap.store.database import explained, transaction
from seamtap.store.index import Indexer, give_title
from seamtap.store.packing import DamagedError, compress, decompress, pack, unpack
from seamtap.store.records import CallRow, Exchange, Manifest, Step
from seamtap.store.retention import RetentionGroup, retention_group_of, save_retention_group
from seamtap.store.schema import calls_path, open_calls
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.recent import Recent

_COLUMNS = CallRow.__struct_fields__
_INSERT_CALL = f"INSERT INTO calls ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_FAULTS_OF_THE_FILE = sqlite3.OperationalError, sqlite3.DatabaseError  # their subclasses are faults of one row
_NO_REQUEST = "The request is not stored, since seamtap failed on it."


@dataclass(slots=True)
class Bodies:
    exchange: Exchange
    request: Prompt | bytes
    response: bytes
    original: Prompt | None = None
    delivered: bytes | None = None


@dataclass(slots=True)
class Record:
    row: CallRow
    bodies: Bodies | None
    scope: Scope = field(default_factory=lambda: Scope(LoadedConfig()))


@dataclass(slots=True)
class LateSteps:
    """What ran after a call had gone to the record."""

    call_id: str
    steps: list[Step]


class CallWriter:
    """For one thread. Every body passes through `mask` before it is stored."""

    def __init__(self, mask: Callable[[bytes], bytes], on_fault: Callable[[Exception], object] = report_fault) -> None:
        self._mask, self._on_fault = mask, on_fault
        self._group: tuple[LoadedConfig | None, RetentionGroup | None] = None, None
        self._db: sqlite3.Connection | None = None
        self._part_ids = Recent[int]()  # by the digest before masking
        self._sweeps: object = None
        self._indexer = Indexer(mask)

    def write(self, records: list[Record | LateSteps]) -> None:
        """Raises StoreError, and then has written none. A record that cannot be stored costs the others nothing."""
        try:
            with explained(calls_path()):
                if not calls_path().exists():  # the user deleted it or moved it aside
                    self.close()
                db = self._db = self._db or open_calls(timeout=0.25)
                with transaction(db):
                    self._forget_swept_parts(db)
                    for record in records:
                        if isinstance(record, LateSteps):
                            self._attempt(db, partial(_add_steps, db, record))
                        else:
                            self._insert_what_can_be(db, record)
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self._part_ids.clear()
        if self._db:
            self._db.close()
            self._db = None

    def _forget_swept_parts(self, db: sqlite3.Connection) -> None:
        sweeps = db.execute("SELECT value FROM counters WHERE name = 'sweeps'").fetchone()
        if sweeps != self._sweeps:
            self._part_ids.clear()
            self._sweeps = sweeps

    def _insert_what_can_be(self, db: sqlite3.Connection, record: Record) -> None:
        """The whole call; or else without its request; or else its figures alone."""
        forms: list[Bodies | None] = [None]
        if whole := record.bodies:
            exchange = msgspec.structs.replace(whole.exchange, notes=[*whole.exchange.notes, _NO_REQUEST])
            forms = [whole, Bodies(exchange, b"", whole.response), None]
        for bodies in forms:
            if self._attempt(db, partial(self._insert, db, record.row, bodies, record.scope.loaded)):
                return

    def _attempt(self, db: sqlite3.Connection, write: Callable[[], None]) -> bool:
        db.execute("SAVEPOINT record")
        try:
            write()
        except Exception as error:
            if type(error) in _FAULTS_OF_THE_FILE or isinstance(error, OSError | UserError):
                raise  # the batch is tried again
            db.execute("ROLLBACK TO record")
            db.execute("RELEASE record")
            self._part_ids.clear()
            self._on_fault(error)
            return False
        db.execute("RELEASE record")
        return True

    def _insert(self, db: sqlite3.Connection, row: CallRow, bodies: Bodies | None, loaded: LoadedConfig) -> None:
        if self._group[0] is not loaded:
            self._group = loaded, retention_group_of(loaded)
        if group := self._group[1]:
            row.retention = group.name
            save_retention_group(db, group)
        prompt = bodies.request if bodies and isinstance(bodies.request, Prompt) else None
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

    def _manifest(self, db: sqlite3.Connection, request: Prompt | bytes) -> Manifest:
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
        row = db.execute("SELECT id, data FROM parts WHERE digest = ?", (digest,)).fetchone()
        if row and not _holds(row[1], data):  # left damaged, it would spoil each later turn too
            db.execute("UPDATE parts SET data = ? WHERE id = ?", (compress(data), row[0]))
        insert = "INSERT INTO parts (digest, data) VALUES (?, ?)"
        return int(row[0] if row else db.execute(insert, (digest, compress(data))).lastrowid or 0)


def _holds(blob: bytes, data: bytes) -> bool:
    try:
        return decompress(blob) == data
    except DamagedError:
        return False


def _add_steps(db: sqlite3.Connection, late: LateSteps) -> None:
    if failures := sum(step.result == "failed" for step in late.steps):
        db.execute("UPDATE calls SET hook_failures = hook_failures + ? WHERE id = ?", (failures, late.call_id))
    query = "SELECT call, exchange FROM bodies JOIN calls ON seq = call WHERE id = ?"
    for seq, blob in db.execute(query, (late.call_id,)).fetchall():
        with suppress(DamagedError):
            exchange = unpack(blob, Exchange)
            exchange.steps = [*exchange.steps, *late.steps]
            db.execute("UPDATE bodies SET exchange = ? WHERE call = ?", (pack(exchange), seq))
