"""What is worked out as a call is written, so that reading stays quick however large the store grows."""

import sqlite3
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace

from seamtap.store.outline import UNKNOWN_TOOL, Outline, answer_hash, first_prompt
from seamtap.store.packing import DamagedError, decompress
from seamtap.store.records import CallRow
from seamtap.store.schema import PERIOD, UNPRICED
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.harness.user_text import typed_text
from seamtap.wire.prompt.prompt import Prompt

_NEIGHBOURS = 200  # how far back in its session a call looks for the one before it
_LOOKALIKES = 50  # how many calls with the same prompt and the same answer it tells apart
_TITLE_LENGTH = 120
_ADD_TO_SESSION = f"""
    INSERT INTO sessions
    SELECT session, project, client, time, time, is_model_call, cost_usd, is_model_call AND {UNPRICED}, seq,
           cost_basis = 'lower_bound', cost_basis = 'estimate'
    FROM calls WHERE seq = ?
    ON CONFLICT DO UPDATE SET
        project = coalesce(project, excluded.project),
        client = iif(calls, client, excluded.client),
        started = min(started, excluded.started),
        ended = max(ended, excluded.ended),
        calls = calls + excluded.calls,
        cost_usd = coalesce(cost_usd + excluded.cost_usd, cost_usd, excluded.cost_usd),
        unpriced_calls = unpriced_calls + excluded.unpriced_calls,
        last_seq = excluded.last_seq,
        lower_bound_calls = lower_bound_calls + excluded.lower_bound_calls,
        estimated_calls = estimated_calls + excluded.estimated_calls
"""
_ADD_TO_TOOL = """
    INSERT INTO tool_totals VALUES (?, ?, ?, ?, ?, ?, ?)
    ON CONFLICT DO UPDATE SET
        results = results + excluded.results,
        result_tokens = result_tokens + excluded.result_tokens,
        carried_tokens = carried_tokens + excluded.carried_tokens,
        cost_usd = coalesce(cost_usd + excluded.cost_usd, cost_usd, excluded.cost_usd)
"""


@dataclass(slots=True)
class _ToolTotal:
    results: int = 0
    result_tokens: float = 0
    carried_tokens: float = 0
    cost_usd: float = 0


def link_to_conversation(
    db: sqlite3.Connection, row: CallRow, request: Prompt | None, outline: Outline, response: bytes
) -> None:
    """Gives a row that is about to be written its conversation, and the call before it."""
    row.conversation, row.previous = row.id, None
    row.opening = None if (place := first_prompt(outline)) is None else outline[place].said
    if request and row.is_model_call:
        reply = request.format.reply(jsonio.as_object(jsonio.loads_or_text(response)))
        row.answer = answer_hash(request.format, reply.blocks)
    if row.is_model_call:
        row.previous, row.conversation = _call_before(db, row, outline, request) or (None, row.id)


def add_to_totals(db: sqlite3.Connection, seq: int, row: CallRow, outline: Outline, mask: Callable[[str], str]) -> None:
    """Adds a row that was just written to the totals of its session and its tools."""
    db.execute(_ADD_TO_SESSION, (seq,))
    for tool, total in _tool_totals(row, outline).items():
        cost = None if row.input_cost_usd is None else total.cost_usd
        figures = (total.results, total.result_tokens, total.carried_tokens, cost)
        db.execute(_ADD_TO_TOOL, (row.session, int(row.time // PERIOD * PERIOD), mask(tool), *figures))


def give_title(db: sqlite3.Connection, seq: int, row: CallRow, request: Prompt, place: int, part_id: int) -> None:
    """Titles a session that has no title yet, from its first prompt as stored, which is masked."""
    has_title = db.execute("SELECT 1 FROM titles WHERE session = ?", (row.session,)).fetchone()
    if has_title or row.purpose != "turn" or row.agent not in (None, row.session):
        return
    (blob,) = db.execute("SELECT data FROM parts WHERE id = ?", (part_id,)).fetchone()
    with suppress(jsonio.UnreadableError, DamagedError):
        typed = typed_text(request.message(replace(request.parts[place], raw=decompress(blob))))
        title = " ".join(typed[: 8 * _TITLE_LENGTH].encode(errors="replace").decode().split())
        title = title if len(title) <= _TITLE_LENGTH else title[: _TITLE_LENGTH - 1] + "…"
        db.execute("INSERT INTO titles VALUES (?, ?, ?)", (row.session, seq, title))


def _call_before(
    db: sqlite3.Connection, row: CallRow, outline: Outline, request: Prompt | None
) -> tuple[int, str] | None:
    """Finds the previous call's seq, and the conversation. The surest sign is a request that echoes a reply."""
    echo = next((part.said for part in reversed(outline) if part.role == "assistant" and part.said), None)
    alike = "agent IS ? AND purpose = ? AND is_model_call"
    if echo and row.purpose == "turn" and (switched := _last_in_other_format(db, row)):
        return switched
    if echo:
        # In any session, since resume and fork change a session's id.
        query = f"""
            SELECT seq, conversation
            FROM (SELECT * FROM calls WHERE opening = ? AND answer = ? ORDER BY seq DESC LIMIT {_LOOKALIKES})
            WHERE {alike} ORDER BY session = ? DESC, seq DESC
        """
        if found := db.execute(query, (row.opening, echo, row.agent, row.purpose, row.session)).fetchone():
            return found[0], found[1]
    query = f"""
        SELECT seq, conversation, opening, answer, outcome
        FROM (SELECT * FROM calls WHERE session = ? AND time <= ? ORDER BY time DESC LIMIT {_NEIGHBOURS}) WHERE {alike}
    """
    goes_on = bool(echo) or request is None or _holds_state(request)
    latest = same_opening = None
    neighbours = db.execute(query, (row.session, row.time, row.agent, row.purpose))
    for seq, conversation, opening, answer, outcome in neighbours:
        if echo and answer == echo:
            return seq, conversation
        latest = latest or (seq, conversation)
        if opening == row.opening and not same_opening:
            same_opening = (seq, conversation), outcome
        if same_opening and not echo:
            break
    if same_opening and (goes_on or same_opening[1] != "complete"):  # or a first call, tried again
        return same_opening[0]
    # An agent has one history at a time in a harness's own session, so a new one has replaced it, as in a compaction.
    if latest and row.purpose == "turn" and row.session != row.run:
        return latest if goes_on and not echo else (latest[0], row.id)
    return None


def _last_in_other_format(db: sqlite3.Connection, row: CallRow) -> tuple[int, str] | None:
    """The agent's last turn, if that went out in another format, as around a fallback. No echo survives that."""
    query = f"""
        SELECT seq, conversation, format, protocol
        FROM (SELECT * FROM calls WHERE session = ? AND time <= ? ORDER BY time DESC LIMIT {_NEIGHBOURS})
        WHERE agent IS ? AND client IS ? AND purpose = 'turn' AND is_model_call LIMIT 1
    """
    last = db.execute(query, (row.session, row.time, row.agent, row.client)).fetchone()
    if last is None or last[2] == row.format or last[3] != row.protocol:
        return None
    is_translated = any(FORMATS[name].protocol != row.protocol for name in (last[2], row.format) if name in FORMATS)
    return (last[0], last[1]) if is_translated or row.session != row.run else None


def _holds_state(request: Prompt) -> bool:
    try:
        return bool(request.held_state())
    except jsonio.UnreadableError:
        return False


def _tool_totals(row: CallRow, outline: Outline) -> dict[str, _ToolTotal]:
    """Works out the share of a call's input that each tool's results took, and what it cost."""
    totals: dict[str, _ToolTotal] = defaultdict(_ToolTotal)
    estimate = sum(part.tokens for part in outline)
    if not (estimate and row.context_tokens):
        return totals
    scale, (cached, cached_rate, fresh_rate) = row.context_tokens / estimate, row.input_rates()
    answered = max((n for n, part in enumerate(outline) if part.role == "assistant"), default=-1)
    tools: dict[str | None, str | None] = {}
    position = 0.0
    for place, part in enumerate(outline):
        tools |= part.calls
        for result in part.results:
            total, tokens = totals[result.tool or tools.get(result.id) or UNKNOWN_TOOL], result.tokens * scale
            from_cache = min(max(cached - (position + result.offset) * scale, 0), tokens)
            total.carried_tokens += tokens
            total.cost_usd += from_cache * cached_rate + (tokens - from_cache) * fresh_rate
            if place > answered:
                total.results += 1
                total.result_tokens += tokens
        position += part.tokens
    return totals
