"""Text that was saved as UTF-16 and read as UTF-8, so that a gap follows each character."""

from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import re2

from seamtap.privacy.text import UTF16_GAPS


class Stretch(NamedTuple):
    start: int
    end: int
    step: int  # from one character to the next

    def narrowed(self, text: str) -> str:
        return text[self.start : self.end : self.step]

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Turns a place in the narrowed text into one in the whole."""
        return self.start + start * self.step, self.start + (end - 1) * self.step + 1


def wide_stretches(data: bytes, shortest: int) -> Iterator[Stretch]:
    """Finds those of at least so many characters, in a text that was encoded with one byte a character."""
    for found in _pattern(shortest).finditer(data):
        start, end = found.span()
        gap = next(gap for gap in UTF16_GAPS if data.startswith(gap.encode(), start + 1))
        yield Stretch(start, end, 1 + len(gap))


@cache
def _pattern(shortest: int) -> Any:
    gaps = ("".join(f"\\x{ord(char):02x}" for char in gap) for gap in UTF16_GAPS)
    return re2.compile(
        "|".join(f"[!-~]{gap}(?:(?: {gap})?[!-~]{gap}){{{shortest - 2},}}[!-~]" for gap in gaps).encode()
    )
