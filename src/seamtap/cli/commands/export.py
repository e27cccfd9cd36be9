"""`seamtap export`: the record in another format, on stdout."""

import argparse
import io
import sys
from collections.abc import Iterator

from seamtap.cli.commands.sniff import lenient_scope
from seamtap.cli.output.record import NOTHING_RECORDED, chosen_session
from seamtap.cli.output.terminal import notice, plain
from seamtap.report.export import events, spreadsheet
from seamtap.report.har import har
from seamtap.report.markdown import markdown
from seamtap.report.sniff import sniff_settings
from seamtap.store.reader import CallReader, Filter, read_calls


def run(args: argparse.Namespace) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper) and not sys.stdout.isatty():
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    with read_calls() as reader:
        if not reader.last_seq():
            notice(NOTHING_RECORDED)
        session = chosen_session(reader, args.session)
        if args.format == "html":
            from seamtap.viewer.export import write_html

            write_html(reader, session, sys.stdout)
        else:
            # In JSON, a control character that is spelled out is still the same character.
            sys.stdout.writelines(map(plain, _export(args.format, reader, Filter(session=session))))
    return 0


def _export(format: str, reader: CallReader, only: Filter) -> Iterator[str]:
    if format == "events":
        return events(reader, only, sniff_settings(lenient_scope()).pretty_print)
    return {"har": har, "markdown": markdown, "csv": spreadsheet}[format](reader, only)
