"""How every finder reads.

A `Cue` runs over the whole text in RE2, which takes linear time and frees the GIL. The standard library's `re`, which
is cheaper to call but backtracks, only ever sees a bounded window around a cue or a plain run of one character class.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import re2

Span = tuple[int, int]
Hit = tuple[int, int, str]  # a span, and why it is taken for a secret

# Stands before, between and after the texts of a batch. No finder reads across it.
BORDER = b"\n\x01\n"

LOG_PREFIX = rb"(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,+Z-]++\]? )?(?:[\w.-]{1,40}\d ++\| |\[[\w .:-]{1,40}\] |#\d+ [\d.]+ )?"
# For a pattern that goes on to the next line: all that could be a tool's prefix there, and the indent.
MARGIN = LOG_PREFIX + (
    rb"(?:[\w./@~-]{1,240}+:\d{1,7}:|[\w./@~-]{1,240}-\d{1,7}-(?!\d)|[\w/@~-]{0,80}+\.[\w./-]{1,60}+:(?! ))?[ \t]*+"
    rb"(?:L?\d{1,7}(?:\t|\\t|\xe2\x86\x92|[:|-]| ?\xe2\x94\x82| \|| ))?[ \t]*+"
    rb"(?:(?<![ \t])[-+<>!](?!-)[ \t]*+|[-+>*][ \t]++){0,2}"
)
OPTIONS = re2.Options()
OPTIONS.encoding, OPTIONS.never_capture = re2.Options.Encoding.LATIN1, True
OPTIONS.max_mem = 24 << 20  # at the default of 8 MB, the largest cues keep building their states anew


class Cue:
    """A pattern that marks the places worth a closer look. It is compiled when first used."""

    def __init__(self, *choices: str) -> None:
        self._source = "|".join(f"(?:{choice})" for choice in choices).encode()

    @cached_property
    def _pattern(self) -> Any:
        return re2.compile(self._source, OPTIONS)

    def spans(self, data: bytes) -> Iterator[Span]:
        return (match.span() for match in self._pattern.finditer(data))

    def overlapping_spans(self, data: bytes) -> Iterator[Span]:
        """Also the cues that start inside another: in its last 200 bytes only, which keeps the time linear."""
        at = 0
        while match := self._pattern.search(data, at):
            yield (span := match.span())
            at = max(span[0] + 2, span[1] - 200)


def before(data: bytes, at: int, reach: int) -> bytes:
    return data[max(0, at - reach) : at].rpartition(b"\x01")[2]


def after(data: bytes, at: int, reach: int) -> bytes:
    return data[at : at + reach].partition(b"\x01")[0]


def line_after(data: bytes, at: int, reach: int = 200) -> bytes:
    return data[at : at + reach].partition(b"\n")[0].rstrip(b"\r")
