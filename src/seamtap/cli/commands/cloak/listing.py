"""`seamtap cloak list`: each placeholder, with why its value was hidden and how far that reaches."""

import json
import sys
from collections.abc import Iterator
from typing import NamedTuple

from seamtap.cli.output.terminal import notice, one_line, paint, plain
from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder, replaced
from seamtap.privacy.placeholders import LOOKALIKE_KIND
from seamtap.privacy.reach import Caller, reach_of
from seamtap.privacy.text import Text
from seamtap.privacy.vault_search import VaultSearch
from seamtap.store.crypto import vault_path
from seamtap.store.reader import read_calls
from seamtap.store.vault import Entry, Reading

_WIDEST = 48  # one long cell does not push every row's later columns aside


class _Row(NamedTuple):
    placeholder: str
    kind: str
    times: int
    reach: str
    reason: str
    first_seen: str
    value: str
    projects: tuple[str, ...]


def list_placeholders(session: str | None, as_json: bool, reveal: bool) -> int:
    if reveal:
        refuse_in_agent_shell("cloak list --reveal")
        if not sys.stdout.isatty():
            raise UserError("--reveal prints real values, so it works only on a terminal, and not into a pipe or file.")
    if session:
        with read_calls() as reader:
            session = reader.find_session(session)
    known, rows = VaultSearch(vault_path()), list[_Row]()
    if known.catch_up().epoch:
        with known.vault.reading() as vault:
            rows = list(_rows(vault, session))
    if not rows:
        notice(f"nothing has been hidden {'in that session' if session else 'yet'}.")
        return 0
    sources = _masked(list({row.first_seen for row in rows}), known)
    rows = [row._replace(first_seen=sources[row.first_seen]) for row in rows]
    for line in (_as_json(row, reveal) for row in rows) if as_json else _table(rows, reveal):
        print(line)
    return 0


def _rows(vault: Reading, session: str | None) -> Iterator[_Row]:
    for name, (value, kind), times in vault.placeholders(session):
        entry = vault.entry_of(name) or Entry(value, kind)
        reason = "looks like a placeholder" if kind == LOOKALIKE_KIND else entry.reason or "not recorded"
        reason += "" if value == entry.value else " (a part or other form)"
        yield _Row(name, kind, times, reach_of(entry), reason, entry.source, value, entry.projects)


def _masked(sources: list[str], known: VaultSearch) -> dict[str, str]:
    """Masks private values in the sources, since a command or a path may itself hold one."""
    texts, privacy = [Text(source) for source in sources], Privacy()
    found = Finder(privacy, known).search(texts, Detectors(privacy).find(texts, []), Caller(), may_save=False).private
    return {
        source: replaced(source, ((start, end, "***") for start, end, _ in matches))
        for source, matches in zip(sources, found, strict=True)
    }


def _as_json(row: _Row, reveal: bool) -> str:
    fields = {
        "placeholder": row.placeholder,
        "kind": row.kind,
        "reason": row.reason,
        "first_seen": row.first_seen or None,
        "reach": row.reach,
        "projects": row.projects if row.reach == "project" else (),
        "count": row.times,
    }
    return json.dumps(fields | {"value": row.value} if reveal else fields)


def _table(rows: list[_Row], reveal: bool) -> Iterator[str]:
    header = ["PLACEHOLDER", "KIND", "COUNT", "REACH", "REASON", "FIRST SEEN", "VALUE"][: 6 + reveal]
    lines = [header] + [
        [*(one_line(str(cell)) for cell in row[:6]), plain(row.value).replace("\n", "\\n")][: len(header)]
        for row in rows
    ]
    widths = [min(max(map(len, column)), _WIDEST) for column in zip(*lines, strict=True)]
    for cells in lines:
        line = "  ".join(cell.ljust(width) for cell, width in zip(cells, widths, strict=True)).rstrip()
        yield paint(line, "bold" if cells is header else None)
