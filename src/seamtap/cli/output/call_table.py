"""The table of calls. Its widths are fixed beforehand, so that rows can be printed as they come."""

import re
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import PurePath
from shutil import get_terminal_size

from seamtap.cli.output.columns import fit
from seamtap.cli.output.terminal import one_line, paint, plain
from seamtap.report.calls import ending
from seamtap.report.search import Hit
from seamtap.report.units import cost, duration, short_count
from seamtap.store.records import CallRow

_ROW = "{:8}  {:5}  {} {:>5} {:>6} {:>5} {:>8} {:>5}  {}"
_WIDTH_WITHOUT_MODEL = 63


def table(rows: Iterable[tuple[CallRow, Hit | None]]) -> Iterator[str]:
    width = min(max(get_terminal_size().columns - _WIDTH_WITHOUT_MODEL, 12), 28) if sys.stdout.isatty() else 17
    group = None
    for call, hit in rows:
        if group is None:
            header = _ROW.format("ID", "TIME", "MODEL".ljust(width), "IN", "CACHE", "OUT", "COST", "TOOK", "END")
            yield paint(header, "bold")
        when = time.localtime(call.time)
        if group != (group := (when[:3], call.session)):
            about = (time.strftime("%Y-%m-%d", when), call.client, PurePath(call.project or "").name)
            yield paint(one_line(f"{', '.join(filter(None, about))}, session {call.session}"), "cyan")
        yield _row(call, time.strftime("%H:%M", when), width)
        if hit:
            before, match, after = (plain(text).replace("\n", " ") for text in (hit.before, hit.match, hit.after))
            yield f"  {paint(one_line(hit.place) + ':', 'dim')} {before}{paint(match, 'yellow')}{after}"


def _row(call: CallRow, clock: str, width: int) -> str:
    if call.is_model_call:
        name = re.sub(r"-\d{4}-?\d\d-?\d\d$", "", call.model or "?")
        cache = None if call.cache_read_tokens is None else call.cache_read_tokens + (call.cache_write_tokens or 0)
        counts = map(short_count, (call.input_tokens, cache, call.output_tokens))
        figures = [*counts, cost(call.cost_usd, call.cost_basis)]
    else:
        name, figures = f"{call.method} {call.path.rstrip('/').rpartition('/')[2] or '/'}", ["-"] * 4
    end = paint(ending(call), None if call.outcome == "complete" and not call.dropped else "red")
    end += paint("!", "red") if call.hook_failures else ""
    line = _ROW.format(call.id[:8], clock, fit(one_line(name), width), *figures, duration(call.duration_ms), end)
    return paint(line, "dim" if call.purpose == "side" else None)
