"""Stepping through a session, without reading more of it than is shown."""

from typing import NamedTuple

from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow


class Point(NamedTuple):
    """What a chart needs of a model call."""

    seq: int
    id: str
    is_main: bool  # neither a subagent's nor a side call
    cache_read: int
    cache_write: int
    input: int
    cost_usd: float
    cost_basis: str


def points(reader: CallReader, session: str) -> list[Point]:
    """Lists the model calls in the order of writing. Unknown or invalid numbers count as 0."""
    query = """
        SELECT seq, id, agent IS NULL AND purpose = 'turn', ifnull(cache_read_tokens + 0, 0),
               ifnull(cache_write_tokens + 0, 0), ifnull(input_tokens + 0, 0), ifnull(cost_usd + 0, 0), cost_basis
        FROM calls WHERE session = ? AND is_model_call
    """
    return list(map(Point._make, sorted(reader.db.execute(query, (session,)))))


def neighbours(reader: CallReader, call: CallRow) -> tuple[str | None, ...]:
    """Returns the ids of the calls before and after it in its session; for a model call, of the model calls."""
    query = """
        SELECT id FROM calls WHERE session = ?1 AND time {0}= ?2 AND (time, seq) {0} (?2, ?3) AND is_model_call >= ?4
        ORDER BY time {1}, seq {1} LIMIT 1
    """
    values = (call.session, call.time, call.seq, call.is_model_call)
    rows = (reader.db.execute(query.format(*way), values).fetchone() for way in (("<", "DESC"), (">", "ASC")))
    return tuple(row and row[0] for row in rows)
