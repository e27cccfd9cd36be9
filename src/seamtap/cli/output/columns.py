"""A table whose rows are all known before it is printed."""

import sys
from collections.abc import Iterator, Sequence
from shutil import get_terminal_size
from textwrap import fill

from seamtap.cli.output.terminal import one_line, paint


def columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    """Formats a table. The first column is a name, which may be indented, and the rest are numbers."""
    names = [" " * (len(row[0]) - len(row[0].lstrip(" "))) + one_line(row[0]) for row in (header, *rows)]
    widths = [max(len(row[n]) for row in (header, *rows)) for n in range(1, len(header))]
    room = max(get_terminal_size().columns - sum(widths) - 2 * len(widths), 12) if sys.stdout.isatty() else 60
    width = min(max(map(len, names)), room)
    for index, (name, row) in enumerate(zip(names, (header, *rows), strict=True)):
        line = "  ".join([fit(name, width), *(cell.rjust(size) for cell, size in zip(row[1:], widths, strict=True))])
        yield paint(line.rstrip(), None if index else "bold")


def fit(text: str, width: int) -> str:
    """Pads or truncates, in the middle, since names differ most at their ends. Piped text is never cut."""
    if len(text) > width and sys.stdout.isatty():
        tail = width // 2
        return f"{text[: width - tail - 2]}..{text[-tail:]}"
    return text.ljust(width)


def paragraph(text: str, margin: str = "") -> str:
    width = max(get_terminal_size().columns, 40)
    return fill(one_line(text), width, initial_indent=margin, subsequent_indent=margin, break_on_hyphens=False)
