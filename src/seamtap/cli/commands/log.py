"""`seamtap log`: the calls, as a table or as JSON lines."""

import argparse
import json
import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice

from seamtap.cli.output.call_table import table
from seamtap.cli.output.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.output.terminal import notice
from seamtap.report.calls import public_fields
from seamtap.report.search import Finder, Hit
from seamtap.store.reader import CallReader, Filter, read_calls
from seamtap.store.records import CallRow

Row = tuple[CallRow, Hit | None]

_TABLE_ROWS = 50
_POLL_SECONDS = 0.2


def run(args: argparse.Namespace) -> int:
    rows = _rows(args)
    for line in map(_as_json, rows) if args.json else table(rows):
        print(line, flush=args.follow or bool(args.grep))
    return 0


def _as_json(row: Row) -> str:
    call, hit = row
    found = {"match": {"place": hit.place, "text": hit.before + hit.match + hit.after}} if hit else {}
    return json.dumps(public_fields(call) | found)


def _rows(args: argparse.Namespace) -> Iterator[Row]:
    with read_calls() as reader:
        newest = reader.last_seq()
        only = Filter(session=chosen_session(reader, args.session), model=args.model)
        limit = args.limit
        if not newest:
            notice(NOTHING_RECORDED)
        elif not args.follow and not any(reader.calls(only, 1)):
            notice("no call matches. `seamtap log` lists them all; --model takes a glob, such as 'claude-*'.")
        elif args.grep:
            yield from _search(reader, replace(only, before_seq=newest + 1), args)
        else:
            if limit is None and not args.json:
                limit = _TABLE_ROWS
                if len(list(reader.calls(only, limit + 1))) > limit:
                    notice(f"showing the last {limit} calls; --limit N shows more.")
            yield from _having(reader, None, _up_to(newest, reader.calls(only, limit)))
    if args.follow:
        yield from _follow(only, newest, args.grep)


def _search(reader: CallReader, only: Filter, args: argparse.Namespace) -> Iterator[Row]:
    """The table has the newest first, so that it starts at once."""
    if args.json and args.limit is None:
        rows = _having(reader, args.grep, reader.calls(only))
    else:
        limit = _TABLE_ROWS if args.follow and args.limit is None else args.limit
        rows = islice(_having(reader, args.grep, reader.newest_first(only)), limit)
        rows = reversed(list(rows)) if args.json or args.follow else rows
    if first := next(rows, None):
        yield from chain([first], rows)
    elif not args.follow and args.limit != 0:
        notice("no stored request or reply holds that text.")


def _having(reader: CallReader, text: str | None, calls: Iterator[CallRow]) -> Iterator[Row]:
    if text is None:
        return ((call, None) for call in calls)
    return ((hit.call, hit) for hit in map(Finder(reader, text).hit_in, calls) if hit)


def _follow(only: Filter, shown: int, text: str | None) -> Iterator[Row]:
    while True:
        time.sleep(_POLL_SECONDS)
        with read_calls() as reader:  # opened each time: the store may be made, or replaced, meanwhile
            newest = reader.last_seq()
            if newest > shown:
                yield from _having(reader, text, _up_to(newest, reader.calls(replace(only, after_seq=shown))))
            shown = newest


def _up_to(newest: int, calls: Iterator[CallRow]) -> Iterator[CallRow]:
    """A call written since `newest` was read waits for the next round, and so is printed once."""
    return (call for call in calls if (call.seq or 0) <= newest)
