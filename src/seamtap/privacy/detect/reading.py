"""How every finder reads.

A `Cue` runs over the whole text in RE2, which takes linear time and frees the GIL. The standard library's `re`, which
is cheaper to call but backtracks, only ever sees a bounded window around a cue or a plain run of one character class.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import re2

Span = tuple[int, int]

# Stands before, between and after the texts of a batch. No finder reads across it.
BORDER = b"\n\x01\n"

# What a tool puts before a file's own line: a log's time and source, grep's path, a line number, a diff's mark.
_LOG = rb"(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z-]++\]? )?(?:[\w.-]{1,40}(?<=\d) ++\| |\[[\w .:-]{1,40}\] |\#\d++ [\d.]++ )?"
_GREP = rb"(?:[\w./@~-]{1,120}+:\d{1,7}:|[\w./@~-]{1,120}-\d{1,7}-(?!\d))?"
_NUMBER = rb"(?: *+\d{1,7}(?:\t|\\t|\xe2\x86\x92))?"
_SURE_MARGIN = _LOG + _GREP + _NUMBER + rb"(?:[-+](?![-+]))?"
# This also takes what could be the line's own text, such as a bare number, and the indent.
MARGIN = (
    _LOG + _GREP + rb"(?:[\w/@~-]{0,80}+\.[\w./-]{1,60}+:(?! ))?[ \t]*+"
    rb"(?:L?\d{1,7}(?:\t|\\t|\xe2\x86\x92|[:|-]| ?\xe2\x94\x82| \|| ))?[ \t]*+"
    rb"(?:(?<![ \t])[-+<>!](?!-)[ \t]*+|[-+>*][ \t]++){0,2}"
)

_PAST_MARGIN = re.compile(rb'(?:\{?"\w+": ?")?' + _SURE_MARGIN)


def any_of(*choices: bytes) -> re.Pattern[bytes]:
    return re.compile(b"|".join(choices))


_CODE = re2.compile(
    rb"\b(?:self|this)\.\w|\b(?:def|func|fn|function) ?\w*\(|\b(?:const|let|var) [\w{\[]+ ?[=:,]"
    rb"|\breturn\b[^\n ]* ?[\w.]*[(;\n]|\n *(?:import|from|class) [\w.{]+|#(?:define|include|ifn?def) "
    rb"|\)(?: ?\{|;\r?\n| =>| ->)|\w = [\w.]+\(|\w\):\r?\n(?:    |\t)|\w::\w+[;(]|[=!]==|&&\w|\w\|\|\w"
)


class Cue:
    """A pattern that marks the places worth a closer look. It is compiled when first used."""

    def __init__(self, *choices: str) -> None:
        self._source = "|".join(f"(?:{choice})" for choice in choices).encode()

    @cached_property
    def _pattern(self) -> Any:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        options.never_capture = True
        options.max_mem = 24 << 20  # at the default of 8 MB, the largest cues keep building their states anew
        return re2.compile(self._source, options)

    def spans(self, data: bytes) -> Iterator[Span]:
        for match in self._pattern.finditer(data):
            yield match.span()

    def overlapping_spans(self, data: bytes) -> Iterator[Span]:
        """Also the cues that start inside another: in its last 200 bytes only, which keeps the time linear."""
        at = 0
        while match := self._pattern.search(data, at):
            start, end = match.span()
            yield start, end
            at = max(start + 2, end - 200)


def before(data: bytes, at: int, reach: int) -> bytes:
    return data[max(0, at - reach) : at].rpartition(b"\x01")[2]


def after(data: bytes, at: int, reach: int) -> bytes:
    return data[at : at + reach].partition(b"\x01")[0]


def line_before(data: bytes, at: int, reach: int = 200) -> bytes:
    return data[max(0, at - reach) : at].rpartition(b"\n")[2]


def line_after(data: bytes, at: int, reach: int = 200) -> bytes:
    return data[at : at + reach].partition(b"\n")[0].rstrip(b"\r")


def past_margin(data: bytes, start: int, end: int) -> int:
    """Where the file's own text starts, if `start` is the start of a line."""
    margin = _PAST_MARGIN.match(data, start, end) if data[start - 1] == ord("\n") else None
    return margin.end() if margin else start


def is_in_code(data: bytes, at: int) -> bool:
    """Whether the lines around are a program's, where a bare word is a variable and not a value."""
    return _CODE.search(before(data, at, 200) + after(data, at, 200)) is not None
