"""Reading calls back."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from seamtap.errors import UserError
from seamtap.store.checked import checked
from seamtap.store.database import explained
from seamtap.store.packing import decompress, or_none, unpack
from seamtap.store.records import CallRow, Exchange, Manifest
from seamtap.store.schema import MIGRATIONS, calls_path, open_calls
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.model import Usage
from seamtap.wire.prompt.prompt import Part, Prompt

_COLUMNS = CallRow.__struct_fields__
_AGENT = "iif(agent IS NULL, 'main', 'subagent')"
_SELECT = f"SELECT {', '.join(_COLUMNS)} FROM calls"


@dataclass(frozen=True, slots=True)
class Filter:
    session: str | None = None  # a whole id; see `CallReader.find_session`
    run: str | None = None
    model: str | None = None  # a glob
    since: float | None = None
    after_seq: int | None = None
    model_calls_only: bool = False
    before_seq: int | None = None
    conversation: str | None = None
    project: str | None = None

    def where(self) -> tuple[str, list[Any]]:
        """An SQL condition on `calls`, and its parameters."""
        tests = {
            "session = ?": self.session,
            "run = ?": self.run,
            "matches(CAST(model AS BLOB), ?)": self.model,
            "time >= ?": self.since,
            "seq > ?": self.after_seq,
            "seq < ?": self.before_seq,
            "conversation = ?": self.conversation,
            "project = ?": self.project,
            "is_model_call = ?": self.model_calls_only or None,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        return " AND ".join(given) or "1", list(given.values())


@dataclass(slots=True)
class StoredBodies:
    exchange: Exchange
    prompt: Prompt | None  # None where the request is in no format
    raw_request: bytes  # only where there is no `prompt`
    response: bytes
    original: Prompt | None = None  # as the harness sent it, where rules changed it
    delivered: bytes | None = None  # the reply as the harness got it, where rules changed it

    @property
    def request(self) -> bytes:
        return self.prompt.encode() if self.prompt else self.raw_request


class CallKind(NamedTuple):
    """All that a rule's `match` looks at."""

    client: str | None
    protocol: str
    asked_model: str | None
    purpose: str
    agent: str  # `main` or `subagent`


class Spent(NamedTuple):
    """The model calls of one kind that one model answered."""

    kind: CallKind
    model: str | None
    cost_usd: float
    user_cost_usd: float  # at the user's own prices
    estimated_calls: int
    unpriced_calls: int
    unpriced: Usage  # the tokens that the costs leave out, over all of those calls


class CallReader:
    def __init__(self, db: sqlite3.Connection) -> None:
        self.db = db
        db.execute("PRAGMA cache_size = -4000")
        self._last_parts: dict[int, bytes | None] = {}  # neighbouring calls share nearly all of theirs
        db.create_function("matches", 2, _matches, deterministic=True)

    def expect_sums(self) -> None:
        """Spend memory on reading and sorting every call, which saves a quarter of the time. Not for a tap."""
        self.db.executescript(f"PRAGMA mmap_size = {2**31}; PRAGMA cache_size = -40000")

    def calls(self, only: Filter, limit: int | None = None) -> Iterator[CallRow]:
        """Lists calls, oldest first. With a limit, the newest that many."""
        where, values = only.where()
        query = f"{_SELECT} WHERE {where}"
        if limit is not None:
            query, values = f"SELECT * FROM ({query} ORDER BY time DESC LIMIT ?)", [*values, limit]
        return map(_row, self.db.execute(f"{query} ORDER BY time, seq", values))

    def newest_first(self, only: Filter) -> Iterator[CallRow]:
        """Lists calls in reverse order of writing, which `before_seq` can take up again."""
        where, values = only.where()
        return map(_row, self.db.execute(f"{_SELECT} WHERE {where} ORDER BY seq DESC", values))

    def call_at(self, seq: int | None) -> CallRow | None:
        return next(map(_row, self.db.execute(f"{_SELECT} WHERE seq = ?", (seq,))), None)

    def previous(self, call: CallRow) -> CallRow | None:
        """The call that this one goes on from."""
        return self.call_at(call.previous)

    def spent(self, only: Filter) -> list[Spent]:
        where, values = replace(only, model_calls_only=True).where()
        count = "CAST(total(json_extract(unpriced_tokens, '$[{}]')) FILTER (WHERE json_valid(unpriced_tokens)) AS INT)"
        query = f"""
            SELECT client, protocol, asked_model, purpose, {_AGENT}, model, total(cost_usd),
                   total(coalesce(user_cost_usd, cost_usd)), count(*) FILTER (WHERE cost_basis != 'reported'),
                   count(unpriced_tokens), {", ".join(map(count.format, range(4)))}
            FROM calls WHERE {where} GROUP BY 1, 2, 3, 4, 5, 6
        """
        return [
            Spent(_kind(row[:5]), row[5] and str(row[5]), row[6], row[7], row[8], row[9], Usage(*row[10:]))
            for row in self.db.execute(query, values)
        ]

    def callers(self, project: str | None = None) -> list[CallKind]:
        """Each kind of call that is recorded, in one project or in all."""
        columns = f"client, protocol, asked_model, purpose, {_AGENT}"
        query = f"SELECT DISTINCT {columns} FROM calls WHERE ?1 IS NULL OR project = ?1"
        return [_kind(row) for row in self.db.execute(query, (project,))]

    def last_seq(self) -> int:
        """Returns the newest call's seq, or 0 for an empty store."""
        return int(self.db.execute("SELECT max(seq) FROM calls").fetchone()[0] or 0)

    def find_call(self, name: str) -> CallRow:
        """Finds a call by id, by the start of one, or as `last`: the newest model call, if there is one."""
        if name == "last":
            rows = list(self.calls(Filter(model_calls_only=True), 1)) or list(self.calls(Filter(), 1))
        else:
            rows = list(map(_row, self.db.execute(f"{_SELECT} WHERE id >= ?1 AND id < ?1 || 'g' LIMIT 2", (name,))))
        if len(rows) != 1:
            problem = f"several calls start with {name!r}" if rows else f"no call is named {name!r}"
            raise UserError(f"{problem}. `seamtap log` lists their ids.")
        return rows[0]

    def find_session(self, name: str) -> str:
        """Finds a session by id, by the start of one, or as `last`."""
        if name == "last" and self.last_seq():
            return self.find_call(name).session
        query = "SELECT DISTINCT session FROM calls WHERE session >= ?1 AND session < ?1 || char(1114111) ORDER BY 1"
        found = [str(session) for (session,) in self.db.execute(f"{query} LIMIT 2", (name,))]
        if len(found) != 1 and name not in found:
            problem = f"several sessions start with {name!r}" if found else f"no session is named {name!r}"
            raise UserError(f"{problem}. `seamtap log` lists their ids.")
        return found[0]

    def bodies(self, call: CallRow) -> StoredBodies | None:
        """Reads a call's bodies, or None once they are pruned. What is damaged is left out, with a note."""
        manifest, exchange, response = self.manifest(call.seq), self.exchange(call), self.response(call)
        harness_format = (exchange and exchange.harness_format) or call.format
        request = manifest and self._request(call.format, manifest)
        original = manifest and manifest.original and self._request(harness_format, manifest.original)
        if not self.db.execute("SELECT 1 FROM bodies WHERE call = ?", (call.seq,)).fetchone():
            return None  # asked last, since it may be pruned while it is being read
        kept = exchange or Exchange(url=call.path, request_headers=[])
        for name, value in (("request", request), ("reply", response), ("list of headers and steps", exchange)):
            if value is None:
                kept.notes.append(f"The stored {name} is damaged, and cannot be read.")
        return StoredBodies(
            kept,
            request if isinstance(request, Prompt) else None,
            request if isinstance(request, bytes) else b"",
            response or b"",
            original if isinstance(original, Prompt) else None,
            self.part(manifest.delivered) if manifest and manifest.delivered else None,
        )

    # Each of these gives None for what is pruned or damaged.

    def exchange(self, call: CallRow) -> Exchange | None:
        return or_none(unpack, self._stored("exchange", call.seq), Exchange)

    def response(self, call: CallRow) -> bytes | None:
        return or_none(decompress, self._stored("response", call.seq))

    def manifest(self, seq: int | None) -> Manifest | None:
        manifest = or_none(unpack, self._stored("manifest", seq), Manifest)
        return manifest if manifest and manifest.id_deltas else None

    def part(self, part_id: int) -> bytes | None:
        row = self.db.execute("SELECT data FROM parts WHERE id = ?", (part_id,)).fetchone()
        return or_none(decompress, row and row[0])

    def _stored(self, column: str, seq: int | None) -> bytes | None:
        row = self.db.execute(f"SELECT {column} FROM bodies WHERE call = ?", (seq,)).fetchone()
        return row[0] if row else None

    def _request(self, format_name: str, manifest: Manifest) -> Prompt | bytes | None:
        ids, last = manifest.part_ids(), self._last_parts
        parts = [last.get(part_id) or self.part(part_id) for part_id in ids]
        self._last_parts = dict(zip(ids, parts, strict=True))
        if None in parts:
            return None
        first, *rest = (part or b"" for part in parts)
        if manifest.fields is None:
            return first
        format = FORMATS[format_name]
        heads = [Part(field, raw) for field, raw in zip(manifest.fields, rest, strict=False)]
        history = [Part(format.history_field, raw, True) for raw in rest[len(heads) :]]
        try:
            return Prompt.parse(format, first).with_parts(heads + history)
        except UnreadableError:
            return None


@contextmanager
def read_calls() -> Iterator[CallReader]:
    """Opens the store for reading. One that does not exist reads as empty, and is not created."""
    with explained(calls_path()):
        db = open_calls() if calls_path().exists() else _empty_store()
    with closing(db):
        try:
            yield CallReader(db)
        except sqlite3.DatabaseError:  # any other error is the caller's own, such as a closed pipe
            with explained(calls_path()):
                raise


def _empty_store() -> sqlite3.Connection:
    db = sqlite3.connect(":memory:")
    db.executescript("".join(MIGRATIONS))
    return db


def _matches(name: bytes | None, glob: str) -> bool:
    return fnmatchcase((name or b"").decode(errors="replace"), glob)


def _kind(values: tuple[Any, ...]) -> CallKind:
    return CallKind._make(value and str(value) for value in values)


def _row(values: tuple[Any, ...]) -> CallRow:
    row = checked(CallRow, dict(zip(_COLUMNS, values, strict=True)))
    if row.format not in FORMATS:
        row.format = next(iter(FORMATS))
    return row
