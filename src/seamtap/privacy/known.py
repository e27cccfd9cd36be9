"""Finding values that are already known, wherever they stand and however they are spelled."""

import base64
import html
import json
import re
import shlex
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate
from typing import NamedTuple
from urllib.parse import quote, quote_plus, unquote

import re2
from ahocorasick_rs import AhoCorasick, Implementation

from seamtap.privacy.detect import Finding, is_everyday_word
from seamtap.privacy.detect.helpers import in_runs
from seamtap.privacy.placeholders import pieces

SHORTEST = 3
_SHORTEST_PIECE = 6
_MIDDLE = 10
_STEP = 1 << 16  # characters searched at once: one letter beyond ASCII makes all of them several times as slow
_FEW = 300  # texts that are quick to build anew, and fit a table of states that is twice as fast to search with
_PLAIN = re.compile(r"[A-Za-z0-9_.\-]*")
_ENDS_IN_ESCAPE = re.compile(r"(?:\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[0-9;]*[mK])\Z")
_BASE64_BEFORE, _BASE64_AFTER = re.compile(r"[A-Za-z0-9+/]*\Z"), re.compile(r"[A-Za-z0-9+/]{0,64}={0,2}")
_URL_SAFE = str.maketrans("+/", "-_")
# As `base64` and MIME wrap it, perhaps indented, or numbered by a file reader.
_WRAPPED = re2.compile(rb"(?:[A-Za-z0-9+/]{60,}\r?\n[ \t]*(?:[0-9]+[\t:|?] ?)?)+[A-Za-z0-9+/]*")
_WRAPPED_LINE = re.compile(r"([A-Za-z0-9+/]+)=*\r?$", re.MULTILINE)


class _Spelling(NamedTuple):
    kind: str
    is_word: bool = False  # too short or too plain to count inside a longer word
    is_base64: bool = False


_spelling = cache(_Spelling)


class _Automaton:
    """It looks for the middle of each text only, since its size goes by characters and tokens share their starts."""

    def __init__(self, texts: list[str]) -> None:
        self.texts = texts
        lengths: dict[str, tuple[int, ...]] = {}
        for text in texts:
            middle = text[_lead(len(text)) :][:_MIDDLE]
            if len(text) not in (so_far := lengths.get(middle, ())):
                lengths[middle] = (*so_far, len(text))
        shared = {each: each for each in lengths.values()}
        self._lengths = [shared[each] for each in lengths.values()]
        kind = Implementation.DFA if len(lengths) <= 2 * _FEW else None
        self._middles = AhoCorasick(lengths, store_patterns=False, implementation=kind)

    def candidates(self, text: str) -> Iterator[tuple[int, int]]:
        for at in range(0, len(text), _STEP):
            for index, middle, _ in self._middles.find_matches_as_indexes(text[at : at + _STEP + _MIDDLE], True):
                for length in self._lengths[index] if middle < _STEP else ():
                    if 0 <= (start := at + middle - _lead(length)) <= len(text) - length:
                        yield start, start + length


def _lead(length: int) -> int:
    return max(0, length - _MIDDLE) // 2


class KnownValues:
    """One thread at a time may add; any may find.

    An automaton cannot grow, so there are a few, each over twice as large as the next. A new value then rebuilds only
    small ones, most of the time.
    """

    def __init__(self) -> None:
        self._values: set[str] = set()
        self._spellings: dict[str, _Spelling] = {}
        self._automata: tuple[_Automaton, ...] = ()

    def __len__(self) -> int:
        return len(self._spellings)

    def __contains__(self, value: str) -> bool:
        return value in self._values

    def add(self, kinds: Mapping[str, str], *, everyday_too: bool = False) -> None:
        """`kinds` has the kind of each value."""
        new = {
            text: spelling
            for value, kind in kinds.items()
            if everyday_too or (value not in self._values and _stands_alone(value))
            for text, spelling in _spellings(_encodable(value), kind)
            if text and text not in self._spellings
        }
        self._values.update(kinds)
        if new:
            self._spellings |= new
            automata, texts = list(self._automata), list(new)
            while automata and len(automata[-1].texts) <= max(2 * len(texts), _FEW):
                texts += automata.pop().texts
            self._automata = (*automata, _Automaton(texts))

    def find(self, text: str) -> list[Finding]:
        """They may overlap, and come in no order."""
        if not self._automata:
            return []
        text, found = _encodable(text), []
        for start, end, spelling in self._matches(text):
            if spelling.is_base64:
                found.append(Finding(*_base64_around(text, start, end), spelling.kind))
            elif not spelling.is_word or _is_whole_word(text, start, end):
                found.append(Finding(start, end, spelling.kind))
        if len(text) > 60 and "\n" in text:
            for block in _WRAPPED.finditer(text.encode("ascii", "replace")):
                found += self._across_lines(text, *block.span())
        return found

    def find_in_each(self, texts: Sequence[str]) -> list[list[Finding]]:
        return in_runs(self._find_in_run, texts) if self._automata else [[] for _ in texts]

    def _find_in_run(self, texts: Sequence[str]) -> list[list[Finding]]:
        """The plain ones in one go. One letter beyond ASCII would slow the search of them all."""
        found = [[] if text.isascii() else self.find(text) for text in texts]
        plain = [text if text.isascii() else "" for text in texts]
        starts = list(accumulate([len(text) + 1 for text in plain], initial=0))
        for start, end, kind, *_ in self.find("\0".join(plain)):
            index = bisect_right(starts, start) - 1
            if end < starts[index + 1]:
                found[index].append(Finding(start - starts[index], end - starts[index], kind))
        return found

    def _matches(self, text: str) -> Iterator[tuple[int, int, _Spelling]]:
        for automaton in self._automata:
            for start, end in automaton.candidates(text):
                if spelling := self._spellings.get(text[start:end]):
                    yield start, end, spelling

    def _across_lines(self, text: str, start: int, end: int) -> Iterator[Finding]:
        lines = [line.span(1) for line in _WRAPPED_LINE.finditer(text, start, end)]
        offsets = [0, *accumulate(right - left for left, right in lines)]
        for first, last, spelling in self._matches("".join(text[left:right] for left, right in lines)):
            touched = lines[bisect_right(offsets, first) - 1 : bisect_right(offsets, last - 1)]
            if spelling.is_base64 and len(touched) > 1:
                yield from (Finding(left, right, spelling.kind) for left, right in touched)


def find_values(kinds: Mapping[str, str], texts: Sequence[str]) -> list[list[Finding]]:
    """Finds these values, given with their kinds, in each text."""
    known = KnownValues()
    known.add(kinds, everyday_too=True)
    return known.find_in_each(texts)


def _encodable(text: str) -> str:
    """With a question mark for each lone surrogate, which keeps every offset."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _stands_alone(value: str) -> bool:
    """Whether the value means the same without what gave it away."""
    is_long_enough = len(value) >= SHORTEST + value.isdigit()
    return is_long_enough and any(map(str.isalnum, value)) and not is_everyday_word(value)


def _spellings(value: str, kind: str) -> Iterator[tuple[str, _Spelling]]:
    """The last for a text stands."""
    meanings = {value} if _PLAIN.fullmatch(value) else {value, *filter(_stands_alone, _unescaped(value))}
    for meaning in meanings:
        encoded = _spelling(kind, is_base64=True)
        yield from ((text, encoded) for text in _in_base64(meaning))
        for start, end in pieces(meaning, 0, len(meaning), kind):
            if _SHORTEST_PIECE <= end - start < len(meaning) and _stands_alone(piece := meaning[start:end]):
                yield piece, _spelling(kind, is_word=len(piece) < 16 and (piece.isalpha() or piece.isdigit()))
        is_plain = meaning.isalpha() or meaning.isdigit()
        whole = _spelling(kind, is_word=len(meaning) < (12 if kind != "secret" else 8 if is_plain else 6))
        yield from ((text, whole) for text in (meaning, *_escaped(meaning)))


def _unescaped(value: str) -> Iterable[str]:
    """What a value may stand for, if it was found in a URL, a string literal, a shell word or XML."""
    return unquote(value), re.sub(r"\\([^\w\s])", r"\1", value), html.unescape(value)


def _escaped(value: str) -> Iterable[str]:
    if _PLAIN.fullmatch(value):
        return ()
    in_json, in_url = json.dumps(value)[1:-1], quote(value, safe="")
    return (
        *(in_json, json.dumps(in_json)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], in_json.replace("/", "\\/")),
        *(in_url, quote(value), quote_plus(value), re.sub("%..", lambda found: found[0].lower(), in_url)),
        *(repr(value)[1:-1], html.escape(value), html.escape(value, quote=False), value.replace("$", "$$")),
        *(re.sub(r"([^\w@%+=:,./-])", r"\\\1", value), re.sub(r'([$`"\\])', r"\\\1", value), value.replace("'", "''")),
        shlex.quote(value)[1:-1] if "'" in value else value,
    )


def _in_base64(value: str) -> Iterator[str]:
    """The characters that depend on the value alone, for each of the three places where it can begin."""
    data = value.encode()
    if len(data) >= 5:
        for lead, skip in ((0, 0), (1, 2), (2, 3)):
            text = base64.b64encode(bytes(lead) + data).decode()[skip : (lead + len(data)) * 8 // 6]
            yield from (text, text.translate(_URL_SAFE))


def _base64_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Its neighbours hold some of its bits, and a model copies a whole word more surely than a part."""
    before, after = _BASE64_BEFORE.search(text, max(0, start - 64), start), _BASE64_AFTER.match(text, end)
    start = before.start() if before else start
    return start + (text[start - 1 : start + 1] == "\\n"), after.end() if after else end


def _is_whole_word(text: str, start: int, end: int) -> bool:
    """Scripts that put no space between words never continue one."""

    def joined(pair: str) -> bool:
        return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"

    if joined(text[end - 1 : end + 1]):
        return False
    return not (start and joined(text[start - 1 : start + 1])) or bool(
        _ENDS_IN_ESCAPE.search(text, max(0, start - 12), start)
    )
