"""`seamtap log`: the calls, as a table or as JSON lines."""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace

from seamtap.cli.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.table import table
from seamtap.cli.terminal import notice
from seamtap.report.calls import public_fields
from seamtap.store.reader import Filter, read_calls
from seamtap.store.records import CallRow

_TABLE_ROWS = 50
_POLL_SECONDS = 0.2


def run(args: argparse.Namespace) -> int:
    calls = _calls(args)
    for line in (json.dumps(public_fields(call)) for call in calls) if args.json else table(calls):
        print(line, flush=args.follow)
    return 0


def _calls(args: argparse.Namespace) -> Iterator[CallRow]:
    with read_calls() as reader:
        newest = reader.last_seq()
        only = Filter(session=chosen_session(reader, args.session), model=args.model)
        limit = args.limit
        if not newest:
            notice(NOTHING_RECORDED)
        elif not args.follow and not any(reader.calls(only, 1)):
            notice("no call matches. `seamtap log` lists them all; --model takes a glob, such as 'claude-*'.")
        elif limit is None and not args.json:
            limit = _TABLE_ROWS
            if len(list(reader.calls(only, limit + 1))) > limit:
                notice(f"showing the last {limit} calls; --limit N shows more.")
        yield from _up_to(newest, reader.calls(only, limit))
    if args.follow:
        yield from _follow(only, newest)


def _follow(only: Filter, shown: int) -> Iterator[CallRow]:
    while True:
        time.sleep(_POLL_SECONDS)
        with read_calls() as reader:  # opened each time: the store may be made, or replaced, meanwhile
            newest = reader.last_seq()
            if newest > shown:
                yield from _up_to(newest, reader.calls(replace(only, after_seq=shown)))
            shown = newest


def _up_to(newest: int, calls: Iterator[CallRow]) -> Iterator[CallRow]:
    """A call written since `newest` was read waits for the next round, and so is printed once."""
    return (call for call in calls if (call.seq or 0) <= newest)
