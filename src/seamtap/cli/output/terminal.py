"""Writing to a terminal. Whatever came from a user, a file or a model stays text there."""

import os
import re
import sys
from typing import Literal, TextIO

# Control characters but tab and line feed; the marks that reorder text; lone surrogates, which UTF-8 cannot carry.
_NOT_TEXT = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"

Style = Literal["bold", "dim", "red", "green", "yellow", "blue", "cyan"]
_CODES: dict[Style, int] = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "cyan": 36}


def plain(text: str) -> str:
    """Escapes the characters that a terminal would interpret, as JSON does."""
    return re.sub(_NOT_TEXT, lambda match: f"\\u{ord(match[0]):04x}", text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    return plain(" ".join(text.split()))


def paint(text: str, style: Style | None, stream: TextIO | None = None) -> str:
    """Styles text that is already plain, if the stream (by default stdout) shows colour."""
    if style and _shows_colour(stream or sys.stdout):
        return f"\x1b[{_CODES[style]}m{text}\x1b[0m"
    return text


def notice(message: str) -> None:
    print(f"seamtap: {plain(message)}", file=sys.stderr, flush=True)


def _shows_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not stream.isatty():
        return False
    # Windows' old console prints the codes; Windows Terminal and those that set TERM obey them.
    return os.name != "nt" or "WT_SESSION" in os.environ or "TERM" in os.environ
