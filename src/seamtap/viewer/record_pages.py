"""The pages about the whole record: its sessions, its usage, and search."""

import os
import time
from functools import partial
from typing import Any

from seamtap.config.project import project_of
from seamtap.report import sessions as recorded
from seamtap.report.limits import limits
from seamtap.report.search import CallSearch
from seamtap.report.summary import summarize, summarize_by
from seamtap.report.tools import tool_costs
from seamtap.store.reader import CallReader, Filter
from seamtap.store.records import path_text
from seamtap.viewer.pages import Answer, Follow, Query, link, page, redirect
from seamtap.viewer.session_pages import find
from seamtap.workdir import working_directory

_SESSIONS, _HITS, _GROUPS = 40, 25, 100
_SEARCH_SECONDS = 0.05  # then the page shows what there is, and asks for more
_GROUPINGS = {name: name.capitalize() for name in ("model", "day", "project", "session", "agent", "tool")}
_PERIODS = {"1": "24 hours", "7": "7 days", "30": "30 days", "all": "All time"}


def sessions(reader: CallReader, query: Query) -> Answer:
    version, project, before = reader.last_seq(), query.text("project"), query.number("before")
    found = recorded.sessions(reader, _SESSIONS + 1, before, project)
    groups: dict[str | None, list[recorded.Session]] = {}
    for session in found[:_SESSIONS]:
        groups.setdefault(session.project, []).append(session)
    return page(
        "sessions",
        groups=groups,
        projects={each.name: each for each in recorded.projects(reader)},
        project=project,
        earlier=link("", project=project, before=found[-2].ended) if found[_SESSIONS:] else None,
        follow=Follow(link("", project=project), "pulse", version) if before is None else None,
    )


def pulse(reader: CallReader, query: Query) -> Answer:
    """Returns a number that changes with each new call."""
    session = recorded.session(reader, query.text("session") or "")
    return Answer(str(session.last_seq if session else reader.last_seq()).encode())


def next_session(reader: CallReader, query: Query) -> Answer:
    """Waits for a model call from this folder after `since`, and redirects to its session, preferring a new one."""
    version, since = reader.last_seq(), query.number("since") or 0
    here = recorded.sessions(reader, project=path_text(project_of(working_directory(), os.environ)))
    active = [each for each in here if each.ended >= since and each.calls]
    if active:
        return redirect(link("session", id=max(active, key=lambda each: each.started >= since).id))
    return page("waiting", follow=Follow(link("next", since=since), "pulse", version, "waiting"))


def usage(reader: CallReader, query: Query) -> Answer:
    by, days, name = query.choice("by", _GROUPINGS), query.choice("days", _PERIODS, "7"), query.text("session")
    session = find(reader, name) if name else None
    since = None if session or days == "all" else time.time() - int(days) * 86400
    only = Filter(session=session.id if session else None, since=since)
    reader.expect_sums()
    grouping: Any = by
    groups = {} if by == "tool" else summarize_by(reader, only, grouping)
    rows = list(groups.items())[:: -1 if by == "day" else 1]
    return page(
        "usage",
        by=by,
        groupings=_GROUPINGS,
        days=days,
        periods=_PERIODS,
        session=session,
        within=only.session,
        summary=summarize(reader, only),
        rows=rows[:_GROUPS],
        left_out=len(rows[_GROUPS:]),
        title_of=partial(_title, reader),
        tools=tool_costs(reader, only) if by == "tool" else [],
        limits=limits(reader, only),
    )


def search(reader: CallReader, query: Query) -> Answer:
    words, within, before = query.text("q") or "", query.text("session"), query.whole("before")
    finder, hits, rest = CallSearch(reader, words), [], None
    deadline = time.monotonic() + _SEARCH_SECONDS
    for call in reader.newest_first(Filter(session=within, before_seq=before)) if words else ():
        if hit := finder.hit_in(call):
            hits.append(hit)
        if len(hits) == _HITS or time.monotonic() > deadline:
            rest = call
            break
    return page("search", words=words, within=within, hits=hits, rest=rest, title_of=partial(_title, reader))


def _title(reader: CallReader, session: str) -> str | None:
    found = recorded.session(reader, session)
    return found.title if found else None
