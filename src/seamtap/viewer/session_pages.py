"""One session: as a conversation, or as a table of its calls."""

from bisect import bisect_left, bisect_right
from itertools import islice
from typing import Any

from seamtap.errors import UserError
from seamtap.report import sessions
from seamtap.report.misses import misses
from seamtap.report.navigation import points
from seamtap.report.summary import summarize
from seamtap.store.reader import CallReader, Filter
from seamtap.viewer.chart import chart
from seamtap.viewer.pages import Answer, Follow, Query, link, page
from seamtap.viewer.timeline import Timeline

_TABS = {"conversation": "Conversation", "calls": "Calls"}
_TURNS, _ROWS, _BLOCKS_A_TURN = 30, 100, 60
_MOST_CAUGHT_UP = 1000


def session(reader: CallReader, query: Query) -> Answer:
    found, tab = find(reader, query.text("id") or "last"), query.choice("tab", _TABS)
    values = overview(reader, found)
    values |= _conversation(reader, query, values) if tab == "conversation" else _table(reader, query, found)
    return page("session", tabs=_TABS, tab=tab, within=found.id, **values)


def find(reader: CallReader, name: str) -> sessions.Session:
    found = sessions.session(reader, name) or sessions.session(reader, reader.find_session(name))
    if found is None:
        raise UserError("that session is no longer recorded.")
    return found


def overview(reader: CallReader, found: sessions.Session) -> dict[str, Any]:
    """Returns what stands beside the conversation."""
    every_point, every_miss = points(reader, found.id), misses(reader, found.id)
    missed = {miss.call.seq for miss in every_miss}
    return {
        "session": found,
        "summary": summarize(reader, Filter(session=found.id)),
        "points": every_point,
        "misses": every_miss,
        "missed": missed,
        "last_turn": next((point.id for point in reversed(every_point) if point.is_main), None),
        "costliest_misses": sorted(every_miss, key=lambda miss: (miss.cost_usd or 0, miss.lost_tokens), reverse=True)[
            :5
        ],
        "chart": chart(every_point, missed),
    }


def _conversation(reader: CallReader, query: Query, overview: dict[str, Any]) -> dict[str, Any]:
    """Returns the turns from the `start`th, or around the call `at`, or else the last."""
    found, seqs = overview["session"], [point.seq for point in overview["points"]]
    last_start = max(len(seqs) - _TURNS, 0)
    if (at := query.text("at")) is not None:
        start = min(max(bisect_left(seqs, reader.find_call(at).seq or 0) - _TURNS // 3, 0), last_start)
    else:
        start = last_start if (given := query.whole("start")) is None else min(given, max(len(seqs) - 1, 0))
    end = start + _TURNS
    if (seen := query.whole("seen")) is not None:  # a page that follows the session asks for all that it lacks
        start, end = max(bisect_right(seqs, seen) - _TURNS, len(seqs) - _MOST_CAUGHT_UP, 0), len(seqs)
    timeline = Timeline(reader, overview["misses"], _BLOCKS_A_TURN)
    for call in filter(None, map(reader.call_at, seqs[start:end])):
        timeline.add(call)
    return {
        "entries": timeline.entries,
        "start": start,
        "earlier": link("session", id=found.id, start=max(start - _TURNS, 0)) if start else None,
        "later": link("session", id=found.id, start=end) if end < len(seqs) else None,
        "follow": _follow(found, seen=found.last_seq) if end >= len(seqs) else None,
    }


def _table(reader: CallReader, query: Query, found: sessions.Session) -> dict[str, Any]:
    before = query.whole("before")
    calls = list(islice(reader.newest_first(Filter(session=found.id, before_seq=before)), _ROWS + 1))
    return {
        "calls": calls[:_ROWS],
        "earlier": link("session", id=found.id, tab="calls", before=calls[-2].seq) if calls[_ROWS:] else None,
        "follow": _follow(found, tab="calls") if before is None else None,
    }


def _follow(found: sessions.Session, **query: object) -> Follow:
    return Follow(link("session", id=found.id, **query), link("pulse", session=found.id), found.last_seq)
