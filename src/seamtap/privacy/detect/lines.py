"""Tells a finder what it is reading: the file that a line is from, and where the file's own text starts."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property

from seamtap.privacy.detect.reading import BORDER, LOG_PREFIX, Cue, Span, after, before, line_after
from seamtap.privacy.detect.syntax import EXTENSIONS, SIGNS_OF_CODE, Syntax, is_message, path_of, syntax_of

_PATH = rb"(?:[A-Z]:)?[\w./\\@~+\[\]()$-]"
_FILE = rb"%s{0,240}?(?:\.(?:%s)|/[\w.]+(?!\w|: )|Dockerfile)" % (_PATH, EXTENSIONS.encode())
_GREP = rb"(?P<path>%s{1,240}+):\d{1,7}:|(?P<file>%s)(?:-\d{1,7}-|:(?![\d/]))" % (_PATH, _FILE)
_MAYBE_GREP = rb"(?P<guess>[\w./-]{1,120}?-)?(?P<dash>\d{1,7})-"
_NUMBER = rb"(?P<number> *+(?:L|Line )?\d{1,7}(?:\t|\\t|\xe2\x86\x92|:(?!\d)))"
_START = rb'(?:\xef\xbb\xbf|(?:\xef\xbf\xbd){2})?(?:\{?"(?:content|text)": ?")? ?'
_PREFIX = re.compile(_START + LOG_PREFIX + rb"(?:%s|%s|%s)?(?P<diff>[-+](?![-+]))?" % (_GREP, _MAYBE_GREP, _NUMBER))
# The file's name above its lines: in a diff, a patch, and the search tools of Gemini CLI and opencode.
_HEADING = Cue(r"\n(?:\+\+\+ |\*\*\* \w+ File: |File: )[^\s\x01]+", r"\n/[^\s\x01]+:\r*\n")
_COMMENT = re.compile(rb"(?:^|\s)(?:#+|//+!?|/\*+|<!--)(?:\s|$)|^\s*(?:\* |--|;|%|#(?!define|if|\[)|//)")
_REACH, _AROUND = 2000, 350


class Line:
    def __init__(self, data: bytes, start: int, end: int, path: bytes) -> None:
        self.data, self.start, self.end, self.path = data, start, end, path
        self.syntax = syntax_of(path)

    def lead(self, at: int) -> bytes:
        return self.data[max(self.start, at - 200) : at]

    def is_comment(self, at: int) -> bool:
        return _COMMENT.search(self.lead(at)) is not None

    def is_code(self, at: int) -> bool:
        """Whether a bare word here would be a variable."""
        is_unknown = self.syntax is Syntax.TEXT
        return SIGNS_OF_CODE.search(self._around(at)) is not None if is_unknown else self.syntax is Syntax.CODE

    def is_message(self, at: int, value: bytes) -> bool:
        return is_message(value, self.path, self._around(at))

    def _around(self, at: int) -> bytes:
        if self.path and self.path + b":" in self.data[max(0, self.start - len(self.path) - 10) : self.start]:
            return self.data[self.start : self.end] + b"\n"  # grep's next line may be from any other file
        return before(self.data, at, _AROUND) + after(self.data, at, _AROUND)


class Lines:
    """Of a batch. Only the lines that a cue points to are ever read."""

    def __init__(self, data: bytes, sources: Sequence[str | None]) -> None:
        self.data, self._sources, self._known = data, sources, dict[Span, Line]()

    def at(self, at: int) -> Line:
        """A very long line is read in parts, which overlap."""
        part = at - at % _REACH
        key = self.data.rfind(b"\n", max(0, part - _REACH), at) + 1 or max(0, part - _REACH), part
        return self._known.get(key) or self._known.setdefault(key, self._read(*key))

    def below(self, at: int) -> Iterator[Line]:
        """The lines after this place, to the end of its text."""
        while (at := self.data.find(b"\n", at) + 1) and self.data[at : at + 1] not in b"\x01":
            yield self.at(at)

    def text_at(self, at: int) -> int:
        """The index of the text."""
        return bisect_right(self._borders, at) - 1

    def _read(self, start: int, part: int) -> Line:
        data, text = self.data, self.text_at(start)
        end = start + len(line_after(data, start, part + 2 * _REACH - start))
        prefix = _PREFIX.match(data, start, end) if data[start - 1] == ord("\n") else None
        if prefix and prefix["dash"] and not self._is_among_numbered(prefix, end):
            prefix = None
        path = prefix and (prefix["path"] or prefix["file"] or (prefix["guess"] or b"")[:-1])
        if not path and prefix and (prefix["diff"] or prefix["number"] or data[start] == ord(" ")):
            heading = self._headings[bisect_right(self._headings, (start, 0)) - 1]
            if heading[0] >= self._borders[text]:
                path = data[heading[0] : heading[1]].split()[-1].rstrip(b":")
        source = self._sources[text] if 0 <= text < len(self._sources) else None
        return Line(data, prefix.end() if prefix else start, end, path or path_of(source))

    def _is_among_numbered(self, prefix: re.Match[bytes], end: int) -> bool:
        """Tells grep's `11-ann@corp.io` from an address that starts so, by the lines above and below."""
        near, number = b"\n" + before(self.data, prefix.pos, 600) + after(self.data, end, 600), int(prefix["dash"])
        path = re.escape((prefix["guess"] or b"")[:-1])
        return re.search(rb"\n%s[-:]?(?:%d|%d)[-:]" % (path, number - 1, number + 1), near) is not None

    @cached_property
    def _borders(self) -> list[int]:
        return [border.start() + 2 for border in re.finditer(BORDER, self.data)]

    @cached_property
    def _headings(self) -> list[Span]:
        return [(-1, -1), *_HEADING.spans(self.data)]
