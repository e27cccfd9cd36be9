"""Sessions, and who started each subagent in one."""

from collections.abc import Iterator
from dataclasses import dataclass

from seamtap.report.calls import reply_blocks
from seamtap.report.pieces import text_of
from seamtap.report.units import basis_of_sum
from seamtap.store.checked import checked
from seamtap.store.reader import CallReader, Filter
from seamtap.store.records import CallRow, Time
from seamtap.wire import jsonio
from seamtap.wire.harness.user_text import typed_text

_SESSIONS = """
    SELECT id, project, client, title, started, ended, calls, cost_usd, unpriced_calls, last_seq,
           lower_bound_calls, estimated_calls
    FROM sessions LEFT JOIN titles ON session = id
"""
_POSSIBLE_PARENTS = 20


@dataclass(frozen=True, slots=True)
class Session:
    id: str
    project: str | None
    client: str | None
    title: str | None  # its first prompt, for as long as that is stored
    started: Time
    ended: Time  # when its last call came
    calls: int  # model calls
    cost_usd: float | None
    unpriced_calls: int
    last_seq: int
    lower_bound_calls: int
    estimated_calls: int

    @property
    def cost_basis(self) -> str:
        return basis_of_sum(self.estimated_calls, self.lower_bound_calls, self.unpriced_calls)


@dataclass(frozen=True, slots=True)
class Project:
    name: str | None
    sessions: int
    cost_usd: float | None
    ended: float
    cost_basis: str


def sessions(
    reader: CallReader, limit: int = 50, before: float | None = None, project: str | None = None
) -> list[Session]:
    """Lists sessions, newest first."""
    tests = {test: value for test, value in {"ended < ?": before, "project = ?": project}.items() if value is not None}
    query = f"{_SESSIONS} WHERE {' AND '.join(tests) or 1} ORDER BY ended DESC LIMIT ?"
    return [_session(row) for row in reader.db.execute(query, (*tests.values(), limit))]


def session(reader: CallReader, id: str) -> Session | None:
    return next((_session(row) for row in reader.db.execute(f"{_SESSIONS} WHERE id = ?", (id,))), None)


def session_ids(reader: CallReader, only: Filter) -> Iterator[str]:
    """Yields the filter's session, or else all, oldest first."""
    query = "SELECT id FROM sessions WHERE ?1 IS NULL OR id = ?1 ORDER BY started"
    return (id for (id,) in reader.db.execute(query, (only.session,)))


def projects(reader: CallReader) -> list[Project]:
    query = """
        SELECT CAST(project AS TEXT), count(*), sum(cost_usd), max(CAST(ended AS REAL)),
               sum(estimated_calls), sum(lower_bound_calls), sum(unpriced_calls)
        FROM sessions GROUP BY 1 ORDER BY 4 DESC
    """
    return [
        Project(name, count, cost, ended, basis_of_sum(*unsure))
        for name, count, cost, ended, *unsure in reader.db.execute(query)
    ]


def parent_of(reader: CallReader, first: CallRow) -> tuple[str | None, str | None]:
    """Returns the tool call that holds a subagent's task, or else the main agent's latest conversation."""
    task = _task(reader, first)
    query = """
        SELECT seq FROM calls WHERE session = ? AND time <= ? AND purpose = 'turn' AND agent IS NOT ?
        ORDER BY time DESC LIMIT ?
    """
    main = None
    for (seq,) in reader.db.execute(query, (first.session, first.time, first.agent, _POSSIBLE_PARENTS)).fetchall():
        if call := reader.call_at(seq):
            for block in reply_blocks(call, reader.response(call) or b"") if task else ():
                if block.kind == "tool_call" and task in " ".join(text_of(block).split()):
                    return call.conversation, block.id
            main = main or (None if call.agent else call.conversation)
    return main or _main_conversation(reader, first), None


def _session(row: tuple[object, ...]) -> Session:
    return checked(Session, dict(zip(Session.__match_args__, row, strict=True)))


def _main_conversation(reader: CallReader, first: CallRow) -> str | None:
    earlier = reader.newest_first(Filter(session=first.session, before_seq=first.seq))
    return next((call.conversation for call in earlier if call.purpose == "turn" and not call.agent), None)


def _task(reader: CallReader, first: CallRow) -> str:
    """Returns the start of the last thing that the subagent was told."""
    bodies = reader.bodies(first)
    if not (bodies and bodies.prompt):
        return ""
    texts = (typed_text(bodies.prompt.message(part)) for part in reversed(bodies.prompt.parts) if part.listed)
    try:
        return " ".join(next(filter(None, texts), "")[:300].split())
    except jsonio.UnreadableError:
        return ""
