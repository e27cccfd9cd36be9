"""Many texts as one run of bytes, so that each pattern makes one pass over all of them."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate
from typing import NamedTuple

from seamtap.privacy.detect.reading import BORDER, line_before

# Encoding and replacing hold the GIL, so they get this many characters at a time.
_STEP = 1 << 17
_ESCAPED_BREAK = re.compile(rb"\\(?:r\\{1,2}|\\r\\\\|\\)?n")
# In `PASSWORD=ab\ncd`, alone on its line, the backslash is only a backslash.
_IN_A_PASSWORD = re.compile(rb"""(?i)^[^"\\]*(?:pass|pwd|secret)\w* ?[=:] ?["']?[^\s\\"']*$""")
_REST_OF_LINE = re.compile(rb"""(?!\w+=)\w[^\s\\"']{0,60}+["']?\r?\n""")


class Finding(NamedTuple):
    start: int
    end: int
    kind: str
    reason: str = ""  # why it is hidden, for the user; it quotes no value
    only_here: bool = False  # its own file also uses it as a name, so it must not become a known value


class Batch:
    def __init__(self, texts: Sequence[str]) -> None:
        self._texts = texts
        self.encoded = [_encode(text) for text in texts]
        self.starts = list(accumulate((len(part) + len(BORDER) for part in self.encoded), initial=len(BORDER)))
        self.data = BORDER.join([b"", *self.encoded, b""])

    def unescaped(self) -> bytes:
        """The data with `\\n` as a real line break of the same length: a file inside JSON then reads as the file."""
        return b"".join(_unescaped_steps(self.data))

    def share_out(self, found: Iterable[Finding]) -> list[list[Finding]]:
        """Turns sorted places in the data into places in each text."""
        shares: list[list[Finding]] = [[] for _ in self._texts]
        current = byte = char = -1
        for start, end, kind, reason, only_here in found:
            index = bisect_right(self.starts, start) - 1
            encoded, offset = self.encoded[index], self.starts[index]
            start, end = start - offset, min(end - offset, len(encoded))
            if index < 0 or start >= end:
                continue
            if len(encoded) != len(self._texts[index]):
                if index != current:
                    current, byte, char = index, 0, 0
                first = char + _characters(encoded, byte, start)
                byte, char = end, first + _characters(encoded, start, end)
                start, end = first, char
            if start < end:
                shares[index].append(Finding(start, end, kind, reason, only_here))
        return shares


def _encode(text: str) -> bytes:
    if len(text) <= _STEP:
        return text.encode("utf-8", "surrogatepass")
    return b"".join([_encode(text[at : at + _STEP]) for at in range(0, len(text), _STEP)])


def _unescaped_steps(data: bytes) -> Iterator[bytes]:
    at = 0
    while at < len(data):
        step = data[at : at + _STEP]
        if len(step) == _STEP:
            step = step.rstrip(b"\\") or step
        at += len(step)
        yield _ESCAPED_BREAK.sub(_line_break, step) if b"\\" in step else step


def _line_break(escape: re.Match[bytes]) -> bytes:
    text, (start, end) = escape.string, escape.span()
    if _REST_OF_LINE.match(text, end) and _IN_A_PASSWORD.search(line_before(text, start, 100)):
        return escape[0]
    return b"\n".rjust(len(escape[0]), b"\r")


_CONTINUATIONS = bytes(range(0x80, 0xC0))


def _characters(encoded: bytes, start: int, end: int) -> int:
    steps = (encoded[at : min(at + _STEP, end)] for at in range(start, end, _STEP))
    return sum(len(step.translate(None, _CONTINUATIONS)) for step in steps)
