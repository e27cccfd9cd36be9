"""Writing calls, with each distinct part of a request stored once."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from hashlib import sha256
from itertools import pairwise

import msgspec
from cachetools import LRUCache

from seamtap.config.load import LoadedConfig
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.scope import Scope
from seamtap.store.database import explained, transaction
from seamtap.store.index import add_to_totals, give_title, link_to_conversation
from seamtap.store.outline import Outline, PartOutline, first_prompt, outline_of
from seamtap.store.packing import compress, decompress, or_none, pack, unpack
from seamtap.store.records import CallRow, Exchange, Manifest, Step
from seamtap.store.retention import RetentionGroup, retention_group_of, save_retention_group
from seamtap.store.schema import calls_path, open_calls
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Part, Prompt

_COLUMNS = CallRow.__struct_fields__
_INSERT_CALL = f"INSERT INTO calls ({', '.join(_COLUMNS)}) VALUES ({', '.join('?' * len(_COLUMNS))})"
_FAULTS_OF_THE_FILE = sqlite3.OperationalError, sqlite3.DatabaseError  # their subclasses are faults of one row
_LONGEST_NAME = 256
_NO_REQUEST = "The request is not stored, since seamtap failed on it."


@dataclass(slots=True)
class Bodies:
    exchange: Exchange
    request: Prompt | bytes
    response: bytes
    original: Prompt | None = None
    delivered: bytes | None = None
    masked: Callable[[Part], bytes] = lambda part: bytes(part.raw)  # gives a part of them as it may be stored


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
    """Writes from one thread. Every body passes through its own `masked`, and then through `mask`."""

    def __init__(self, mask: Callable[[bytes], bytes], on_fault: Callable[[Exception], object] = report_fault) -> None:
        self._mask, self._on_fault = mask, on_fault
        self._group: tuple[LoadedConfig | None, RetentionGroup | None] = None, None
        self._db: sqlite3.Connection | None = None
        self._part_ids = PartCache[int]()  # by the digest before masking
        self._sweeps: object = None
        self._outlines = PartCache[PartOutline]()
        self._tool_names: LRUCache[tuple[str | None, str], str] = LRUCache(1024)  # masked, by project and name

    def write(self, records: list[Record | LateSteps]) -> None:
        """Writes the records, or raises StoreError and writes none. A faulty record does not stop the others."""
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
        self._part_ids = PartCache()
        if self._db:
            self._db.close()
            self._db = None

    def _forget_swept_parts(self, db: sqlite3.Connection) -> None:
        sweeps = db.execute("SELECT value FROM counters WHERE name = 'sweeps'").fetchone()
        if sweeps != self._sweeps:
            self._part_ids = PartCache()
            self._sweeps = sweeps

    def _insert_what_can_be(self, db: sqlite3.Connection, record: Record) -> None:
        """Inserts the whole call; or else without its request; or else its figures alone."""
        forms: list[Bodies | None] = [None]
        if whole := record.bodies:
            exchange = msgspec.structs.replace(whole.exchange, notes=[*whole.exchange.notes, _NO_REQUEST])
            forms = [whole, Bodies(exchange, b"", whole.response, masked=whole.masked), None]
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
            self._part_ids = PartCache()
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
        outline = outline_of(prompt, self._outlines) if prompt and row.is_model_call else []
        link_to_conversation(db, row, prompt, outline, bodies.response if bodies else b"")
        seq = db.execute(_INSERT_CALL, msgspec.structs.astuple(row)).lastrowid or 0
        if bodies:
            kept = Bodies(bodies.exchange, b"", b"") if bodies.exchange.filtered else bodies
            self._insert_bodies(db, seq, row, kept, outline)
        add_to_totals(db, seq, row, outline, partial(self._tool_name, row, bodies))

    def _insert_bodies(self, db: sqlite3.Connection, seq: int, row: CallRow, bodies: Bodies, outline: Outline) -> None:
        def store(part: Part) -> int:
            return _store_part(db, self._mask(bodies.masked(part)))

        def manifest_of(request: Prompt | bytes) -> Manifest:
            if isinstance(request, bytes):
                return Manifest([store(Part("", request))])
            ids = self._part_ids.of(request.format, request.every_part(), store)
            deltas = [this - before for before, this in pairwise([0, *ids])]
            return Manifest(deltas, [part.field for part in request.parts if not part.listed])

        manifest, response = manifest_of(bodies.request), compress(self._mask(bodies.masked(Part("", bodies.response))))
        manifest.original = manifest_of(bodies.original) if bodies.original else None
        manifest.delivered = store(Part("", bodies.delivered)) if bodies.delivered else None
        db.execute("INSERT INTO bodies VALUES (?, ?, ?, ?)", (seq, pack(manifest), pack(bodies.exchange), response))
        if isinstance(bodies.request, Prompt) and (place := first_prompt(outline)) is not None:
            give_title(db, seq, row, bodies.request, place, manifest.part_ids()[place + 1])

    def _tool_name(self, row: CallRow, bodies: Bodies | None, name: str) -> str:
        if (key := (row.project, name[:_LONGEST_NAME])) not in self._tool_names:
            assert bodies  # without them, a call has no tools
            masked = self._mask(bodies.masked(Part("", key[1].encode(errors="replace"))))
            self._tool_names[key] = masked.decode(errors="replace")
        return self._tool_names[key]


def _store_part(db: sqlite3.Connection, data: bytes) -> int:
    digest = sha256(data).digest()[:16]
    row = db.execute("SELECT id, data FROM parts WHERE digest = ?", (digest,)).fetchone()
    if row and or_none(decompress, row[1]) != data:  # left damaged, it would spoil each later turn too
        db.execute("UPDATE parts SET data = ? WHERE id = ?", (compress(data), row[0]))
    insert = "INSERT INTO parts (digest, data) VALUES (?, ?)"
    return int(row[0] if row else db.execute(insert, (digest, compress(data))).lastrowid or 0)


def _add_steps(db: sqlite3.Connection, late: LateSteps) -> None:
    if failures := sum(step.result == "failed" for step in late.steps):
        db.execute("UPDATE calls SET hook_failures = hook_failures + ? WHERE id = ?", (failures, late.call_id))
    query = "SELECT call, exchange FROM bodies JOIN calls ON seq = call WHERE id = ?"
    for seq, blob in db.execute(query, (late.call_id,)).fetchall():
        if exchange := or_none(unpack, blob, Exchange):
            exchange.steps = [*exchange.steps, *late.steps]
            db.execute("UPDATE bodies SET exchange = ? WHERE call = ?", (pack(exchange), seq))
