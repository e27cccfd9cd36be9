"""Undoes what stands between a file and its reader: UTF-16's gaps, escapes, colour codes and odd line ends."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator

from seamtap.privacy.detect.reading import Cue, Span

_ESCAPED_BREAK = re.compile(rb"\\(?:r\\{1,2}|\\r\\\\|\\)?n")
_CHARACTER = r"""(?:\\+[rnt"]|\\u[\da-f]{4}|[\xc0-\xff][\x80-\xbf]+|[^\x01])"""
_GAP = re.compile(rb"(\r|\\r)(?:\0|\\u0000| )(?!\n|\\n)|%s(\0|\\+u0000| )" % _CHARACTER.encode())
_COLOUR = r"(?:\x1b|\\+u001[bB])\[[\d;]*[mK]"
_CUE = Cue(
    rf"(?:{_CHARACTER}(?:\x00|\\+u0000)){{4,}}",
    rf"\b\w (?:{_CHARACTER} )*(?:[A-Za-z_] ){{3}}(?:{_CHARACTER} )*",
    rf"""{_COLOUR}|"\w*(?:output|stdout|stderr)": ?"|(?:\\r)+(?:[ #\[]|"[,}}]|[\w.@-]* ?[,;=:])""",
    r"(?:\\+u(?:0[1-9a-fA-F]|[1-9a-fA-F][\da-fA-F]|00[89a-fA-F])[\da-fA-F]+)+|\\+u00[2-7][\da-fA-F]|\x00|\r[^\r\n]",
    r"""\n[^"\\\n]*(?i:pass|pwd|secret)\w* ?[=:] ?["']?[^\s\\"']*\\n\w[^\s\\"'=]*["']?\r?(?m:$)""",
)
_ESCAPES = re.compile(rb"(?:\\+u[\da-fA-F]{4})+")


class Decoded:
    """`data` is the text as its author wrote it, with `\\n` as a line break: a file inside JSON reads as the file."""

    def __init__(self, raw: bytes) -> None:
        self._raw_spans: list[Span] = [(0, 0)]  # of each edit
        self._starts, self._ends, parts = [0], [0], list[bytes]()  # of what took its place
        for start, end, new in _edits(raw):
            parts += raw[self._raw_spans[-1][1] : start], new
            self._starts.append(self._ends[-1] + len(parts[-2]))
            self._ends.append(self._starts[-1] + len(new))
            self._raw_spans.append((start, end))
        edited = b"".join([*parts, raw[self._raw_spans[-1][1] :]])
        self.data = _ESCAPED_BREAK.sub(lambda escape: b"\n".rjust(len(escape[0]), b"\r"), edited)

    def raw_span(self, start: int, end: int) -> Span:
        """It takes in an edit that it touches, but not one that it only borders."""
        first, last = bisect_right(self._starts, start) - 1, bisect_left(self._starts, end) - 1
        raw_start = self._raw_spans[first][1] + start - self._ends[first]
        return (
            self._raw_spans[first][0] if start < self._ends[first] else raw_start,
            self._raw_spans[last][1] + max(0, end - self._ends[last]),
        )


def _edits(raw: bytes) -> Iterator[tuple[int, int, bytes]]:
    for start, end in _CUE.spans(raw):
        if end - start <= 2:  # a lone NUL or CR
            yield start, start + 1, b"\n"
        elif raw[start] == ord("\n") and raw[start + 1] not in b"\0\\":
            at = raw.index(b"\\", start)  # in `PASSWORD=ab\ncd`, alone on its line, it is no line break
            yield at, at + 1, b"^"
        elif raw.endswith((b"\0", b"u0000"), start, end) or raw[start + 1] == ord(" "):
            gaps = _GAP.finditer(raw, start, end)  # or a lone CR with its gap
            yield from ((*gap.span(2), b"") if gap[2] else (*gap.span(), b"\n") for gap in gaps)
        elif raw[start] == ord('"'):  # what a command printed starts on a line of its own
            yield end - 1, end, b"\n"
        elif raw.startswith(b"\\r", start):  # a lone CR, escaped
            yield start, raw.rindex(b"\\r", start, end) + 2, b"\n"
        elif raw[end - 1] in b"mK":
            yield start, end, b""
        elif escapes := _ESCAPES.match(raw, start, end):
            units = bytes.fromhex(escapes[0].translate(None, b"\\u").decode())
            yield start, escapes.end(), units.decode("utf-16-be", "replace").encode()
