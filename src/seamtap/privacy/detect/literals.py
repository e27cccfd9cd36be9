"""Where a value that starts at a given place ends."""

import re
from typing import NamedTuple

from seamtap.privacy.detect.values import JUDGED

_OPENING = re.compile(
    rb"""(?:[bruLN@]#?|%?qq?)?(\[\[|(?<=q)\(|(?:\\?"){3}|'{3}|\\{0,3}["'`]|&quot;|\xe2\x80[\x98\x9c])"""
)
_CLOSING = {b"[[": b"]]", b"(": b")", b"\xe2\x80\x98": b"\xe2\x80\x99", b"\xe2\x80\x9c": b"\xe2\x80\x9d"}
_RUN = re.compile(rb"[^\s\x01]*+")
_TOKEN_RUN = re.compile(rb"[\w.+/=~%:-]{0,65536}+")
_NEXT_PAIR = re.compile(
    rb"(?:&amp;|[&;,])(?:[A-Za-z_][a-z_.]+|[A-Z][A-Za-z_]{2,}|[a-z]|[a-z]+\d)="
    rb"|;(?:User|Initial|Data|Persist|Integrated|Connect\w*)$"
)
_NEXT_SETTING = re.compile(rb"[&;,](?:[A-Z]?[a-z_]{4,}|[A-Z_]{4,})=|;(?:User|Initial|Data)$")
_INLINE_END = re.compile(rb"""\\*["'`]|</|<br|\)?\]\(|\*\*$|\\t|\xe2\x80|\xe3\x80|\xef\xbc""")


class Literal(NamedTuple):
    start: int
    end: int
    quoted: bool


def read_literal(data: bytes, at: int, whole_line: bool = False) -> Literal:
    """`whole_line` says that the name began its line, so that punctuation belongs to a bare value."""
    if opening := _OPENING.match(data, at):
        return _read_quoted(data, opening.end(), opening[1])
    value = run[0] if (run := _RUN.match(data, at, at + JUDGED)) else b""
    if pair := (_NEXT_SETTING if whole_line else _NEXT_PAIR).search(value):
        value = value[: pair.start()]
    if whole_line:
        value = value.removesuffix(b"^M$").removesuffix(b";").removesuffix(b",")
        if value.count(b'"') == 1:
            value = value.removesuffix(b'"').removesuffix(b'"}')
    else:
        if end := _INLINE_END.search(value):
            value = value[: end.start()]
        value = value.rstrip(b",;.)]}\\?")
    return Literal(at, at + len(value), False)


def whole(data: bytes, literal: Literal) -> tuple[int, int]:
    """The span of a value that was judged by its beginning."""
    if literal.end - literal.start >= JUDGED - 3 and (rest := _TOKEN_RUN.match(data, literal.end)):
        return literal.start, rest.end()
    return literal.start, literal.end


def _read_quoted(data: bytes, start: int, quote: bytes) -> Literal:
    closing = _CLOSING.get(quote, quote)
    window = data[start : start + JUDGED].partition(b"\x01")[0]
    end = window.find(closing)
    while end > 0 and (end - len(window[:end].rstrip(b"\\"))) % 2 and (further := window.find(closing, end + 1)) > 0:
        end = further
    if end >= 0 and b"\n" not in window[:end]:
        return Literal(start, start + end, True)
    # Cut off, or longer than is judged. Or the quote closed a string, and then what follows is punctuation.
    token = _TOKEN_RUN.match(window)
    return Literal(start, start + (token.end() if token and token.end() >= 8 else 0), True)
