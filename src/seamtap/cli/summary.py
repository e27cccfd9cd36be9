"""`seamtap summary`, and the same figures at the end of a run."""

import argparse
import json
import sys
from dataclasses import asdict
from shutil import get_terminal_size
from textwrap import fill
from typing import TextIO

from seamtap.cli.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.terminal import notice, one_line, paint
from seamtap.errors import UserError
from seamtap.report.summary import Summary, summarize
from seamtap.report.units import count, dollars, plural
from seamtap.store.reader import Filter, read_calls


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        session = chosen_session(reader, args.session)
        summary = summarize(reader, Filter(session=session))
    if args.json:
        print(json.dumps(asdict(summary)))
    if not summary.calls and not summary.other_calls:
        notice(NOTHING_RECORDED)
    elif not args.json:
        title = f"Session {session}" if session else f"The whole record: {plural(summary.sessions, 'session')}"
        print_summary(title, summary, sys.stdout)
    return 0


def print_run_summary(run_id: str) -> bool:
    """Print a run's summary to stderr. False, and nothing printed, if it recorded no call."""
    try:
        with read_calls() as reader:
            summary = summarize(reader, Filter(run=run_id))
    except UserError as error:  # a broken store must not cost the harness its exit status
        notice(f"no summary: {error}")
        return True
    if not summary.calls and not summary.other_calls:
        return False
    print(file=sys.stderr)
    print_summary("seamtap: this run (`seamtap log` lists its calls)", summary, sys.stderr)
    return True


def print_summary(title: str, summary: Summary, stream: TextIO) -> None:
    asides = [
        f"{summary.failed_calls:,} failed or cut short" if summary.failed_calls else "",
        f"plus {plural(summary.other_calls, 'call')} to other paths" if summary.other_calls else "",
    ]
    rows = [
        ("Calls", count(summary.calls), "; ".join(filter(None, asides))),
        ("Input tokens", count(summary.input_tokens), ""),
        ("Output tokens", count(summary.output_tokens), ""),
        ("Total tokens", count(summary.total_tokens), ""),
        ("Cache read", count(summary.cache_read_tokens), ""),
        ("Cache write", count(summary.cache_write_tokens), ""),
        ("Estimated cost", dollars(summary.cost_usd), ""),
    ]
    width = max(len(figure) for _, figure, _ in rows)
    print(paint(one_line(title), "bold", stream), file=stream)
    for label, figure, aside in rows if summary.calls else rows[:1]:
        print(f"  {label + ':':16} {figure:>{width}}" + (f"  ({aside})" if aside else ""), file=stream)
    for caveat in summary.caveats():
        columns = max(get_terminal_size().columns, 40)
        text = fill(one_line(caveat), columns, initial_indent="  ", subsequent_indent="  ", break_on_hyphens=False)
        print(text, file=stream)
