"""The record in other formats. Each comes as pieces of text, one call at a time, so memory stays flat."""

import csv
import io
from collections.abc import Iterator
from dataclasses import replace

from seamtap.report.calls import PUBLIC_FIELDS, public_fields
from seamtap.report.events import call_events, encode_event, session_shutdown, session_start
from seamtap.report.sessions import session_ids
from seamtap.store.reader import CallReader, Filter

# A spreadsheet takes a cell that starts with one of these for a formula, in some locales at full width too.
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def events(reader: CallReader, only: Filter, pretty: bool) -> Iterator[str]:
    for session in session_ids(reader, only):
        ended = None
        for call in reader.calls(replace(only, session=session, model_calls_only=True)):
            if ended is None:
                yield encode_event(session_start(call), pretty).decode()
            for event in call_events(call, reader.bodies(call)):
                yield encode_event(event, pretty).decode()
            ended = max(ended or 0, call.time + call.duration_ms / 1000)
        if ended is not None:
            yield encode_event(session_shutdown(session, ended), pretty).decode()


def spreadsheet(reader: CallReader, only: Filter) -> Iterator[str]:
    yield ",".join(PUBLIC_FIELDS) + "\n"
    for call in reader.calls(only):
        line = io.StringIO()
        # Text is always quoted, so that a semicolon in it cannot start a cell where that is the separator.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(
            map(_cell, public_fields(call).values())
        )
        yield line.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str) and (value.lstrip().startswith(_FORMULA_STARTS) or value.startswith(("\t", "\r"))):
        return f"'{value}"
    return value
