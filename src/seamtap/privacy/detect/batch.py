"""Many texts as one run of bytes, so that each pattern makes one pass over all of them."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

from seamtap.privacy.detect.reading import BORDER

# Encoding holds the GIL, so it gets this many characters at a time.
_STEP = 1 << 17
_CONTINUATIONS = bytes(range(0x80, 0xC0))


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

    def share_out(self, found: Iterable[Finding]) -> list[list[Finding]]:
        """Turns sorted places in the data into places in each text."""
        shares: list[list[Finding]] = [[] for _ in self._texts]
        current = byte = char = -1
        for finding in found:
            index = bisect_right(self.starts, finding.start) - 1
            encoded, offset = self.encoded[index], self.starts[index]
            start, end = finding.start - offset, min(finding.end - offset, len(encoded))
            if index < 0 or start >= end:
                continue
            if len(encoded) != len(self._texts[index]):
                if index != current:
                    current, byte, char = index, 0, 0
                first = char + _characters(encoded, byte, start)
                byte, char = end, first + _characters(encoded, start, end)
                start, end = first, char
            if start < end:
                shares[index].append(Finding(start, end, *finding[2:]))
        return shares


def _encode(text: str) -> bytes:
    """Without the byte that marks a border. UTF-16 has it in letters such as `ā`."""
    if len(text) <= _STEP:
        return text.encode("utf-8", "surrogatepass").replace(b"\x01", b"\x02")
    return b"".join([_encode(text[at : at + _STEP]) for at in range(0, len(text), _STEP)])


def _characters(encoded: bytes, start: int, end: int) -> int:
    steps = (encoded[at : min(at + _STEP, end)] for at in range(start, end, _STEP))
    return sum(len(step.translate(None, _CONTINUATIONS)) for step in steps)
