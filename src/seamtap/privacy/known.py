"""Finding values that are in memory, wherever they stand and however they are spelled."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import re2
from ahocorasick_rs import AhoCorasick, Implementation

from seamtap.privacy.detect import Finding
from seamtap.privacy.detect.parallel import in_runs
from seamtap.privacy.spellings import Form, encodable, parts, spellings
from seamtap.privacy.utf16 import wide_stretches
from seamtap.store.vault import MOST_OWNERS, Entry

ESCAPE = r"\\[nrt]|\\u[0-9a-fA-F]{4}|%[0-9a-fA-F]{2}|\[[0-9;]*[mK]"  # after which a new word begins
_MIDDLE = 10
_STEP = 1 << 16  # characters searched at once: one letter beyond ASCII makes all of them several times as slow
_FEW = 300  # texts that are quick to build anew, and fit a table of states that is twice as fast to search with
_SHORTEST_WIDE = 6
_ENDS_IN_ESCAPE = re.compile(rf"(?:{ESCAPE})\Z")
_TELLING_PIECE = 16  # characters of a value that no name shares with it by chance
_SWITCH = re.compile(r"[a-z](?=[A-Z\d])|[A-Z](?=\d)|\d(?=[A-Za-z])")
_NAME_BEFORE, _NAME_AFTER = re.compile(r"[A-Za-z0-9][-_./]?\Z"), re.compile(r"[-_./]?[A-Za-z0-9]")
_BASE64_BEFORE, _BASE64_AFTER = re.compile(r"[A-Za-z0-9+/]*\Z"), re.compile(r"[A-Za-z0-9+/]{0,64}={0,2}")
# As `base64` and MIME wrap it, perhaps indented, or numbered by a file reader.
_WRAPPED = re2.compile(rb"(?:[A-Za-z0-9+/]{60,}\r?\n[ \t]*(?:[0-9]+[\t:|?] ?)?)+[A-Za-z0-9+/]*")
_WRAPPED_LINE = re.compile(r"([A-Za-z0-9+/]+)=*\r?$", re.MULTILINE)

Span = tuple[int, int]


class Match(NamedTuple):
    start: int
    end: int
    entry: Entry


class _Automaton:
    """Searches for the middle of each text only, since its size goes by characters and tokens share prefixes."""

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

    def __init__(self, entries: Iterable[Entry] = ()) -> None:
        self.entries: dict[str, Entry] = {}  # by value
        self._owners: dict[str, tuple[tuple[str, Form], ...]] = {}  # the values that each text is a spelling of
        self._automata: tuple[_Automaton, ...] = ()
        self.add(entries)

    def add(self, entries: Iterable[Entry]) -> None:
        """Adds entries, each replacing any earlier one of its value."""
        texts = []
        for entry in entries:
            old, self.entries[entry.value] = self.entries.get(entry.value), entry
            if old and (old.kind, old.added) == (entry.kind, entry.added):
                continue
            owner = {form: ((entry.value, form),) for form in Form}
            whole = spellings(entry)
            for text, form in (parts(entry) | whole).items():
                if not (owners := self._owners.get(text)):
                    self._owners[text] = owner[form]
                    texts.append(text)
                elif text in whole or len(owners) < MOST_OWNERS:
                    self._owners[text] = owners + owner[form]
        if texts:
            automata = list(self._automata)
            while automata and len(automata[-1].texts) <= max(2 * len(texts), _FEW):
                texts += automata.pop().texts
            self._automata = (*automata, _Automaton(texts))

    def find(self, text: str) -> list[Match]:
        """Returns the matches, which may overlap and come in no order."""
        text = encodable(text)
        found, data = self._find_plain(text), text.encode("ascii", "replace")
        for lines in _wrapped_blocks(text, data):
            found += self._across_lines(text, lines)
        for wide in wide_stretches(data, _SHORTEST_WIDE):
            found += [Match(*wide.span(*span), entry) for *span, entry in self._find_plain(wide.narrowed(text))]
        return found

    def find_in_each(self, texts: Sequence[str]) -> list[list[Match]]:
        return in_runs(self._find_in_run, texts) if self._automata else [[] for _ in texts]

    def _find_in_run(self, texts: Sequence[str]) -> list[list[Match]]:
        """Searches the ASCII texts in one pass. One letter beyond ASCII would slow the search of them all."""
        found = [[] if text.isascii() else self.find(text) for text in texts]
        plain = [text if text.isascii() else "" for text in texts]
        starts = list(accumulate([len(text) + 1 for text in plain], initial=0))
        for start, end, entry in self.find("\1".join(plain)):
            index = bisect_right(starts, start) - 1
            if end < starts[index + 1]:
                found[index].append(Match(start - starts[index], end - starts[index], entry))
        return found

    def _find_plain(self, text: str) -> list[Match]:
        found: list[Match] = []
        latest: dict[str, int] = {}
        for start, end, value, form in self._spelled(text):
            if form is Form.BASE64:
                start, end = _base64_around(text, start, end)
            elif form is Form.WORD and not _is_whole_word(text, start, end):
                continue
            # A long secret matches once for each of its runs.
            if value in latest and start < (last := found[latest[value]]).end and last.start < end:
                found[latest[value]] = Match(min(start, last.start), max(end, last.end), last.entry)
            else:
                latest[value] = len(found)
                found.append(Match(start, end, self.entries[value]))
        return found

    def _spelled(self, text: str) -> Iterator[tuple[int, int, str, Form]]:
        for automaton in self._automata:
            for start, end in automaton.candidates(text):
                for value, form in self._owners.get(text[start:end], ()):
                    yield start, end, value, form

    def _across_lines(self, text: str, lines: list[Span]) -> Iterator[Match]:
        offsets = [0, *accumulate(right - left for left, right in lines)]
        for first, last, value, form in self._spelled("".join(text[left:right] for left, right in lines)):
            touched = lines[bisect_right(offsets, first) - 1 : bisect_right(offsets, last - 1)]
            if form is Form.BASE64 and len(touched) > 1:
                yield from (Match(left, right, self.entries[value]) for left, right in touched)


def find_values(kinds: Mapping[str, str], texts: Sequence[str]) -> list[list[Finding]]:
    """Finds these values, given with their kinds, in each text."""
    found = KnownValues(Entry(value, kind) for value, kind in kinds.items()).find_in_each(texts)
    return [[Finding(start, end, entry.kind) for start, end, entry in matches] for matches in found]


def other_readings(text: str) -> Iterator[str]:
    """Yields what `find` searches beside the text itself: base64 without its line breaks, UTF-16 without its gaps."""
    data = text.encode("ascii", "replace")
    yield from ("".join(text[left:right] for left, right in lines) for lines in _wrapped_blocks(text, data))
    yield from (wide.narrowed(text) for wide in wide_stretches(data, _SHORTEST_WIDE))


def is_in_another_name(match: Match, text: str) -> bool:
    """Whether the match is a short piece of its value, within a name or path that goes on differently.

    A tool that cuts a secret leaves a piece that stands alone. A name that was taken for a secret shares its pieces
    with all the names of its family. A value that keeps switching between digits and cases is no name.
    """
    start, end, entry = match
    piece, value = text[start:end], entry.value
    if entry.added or entry.restored or len(piece) >= min(_TELLING_PIECE, 0.75 * len(value)) or piece not in value:
        return False
    before, after = _NAME_BEFORE.search(text, max(0, start - 2), start), _NAME_AFTER.match(text, end)
    if before and _ENDS_IN_ESCAPE.search(text, max(0, start - 12), before.start() + 1):
        before = None
    longer = text[before.start() if before else start : after.end() if after else end]
    return longer not in value and len(_SWITCH.findall(value, 0, 120)) < max(3, min(len(value), 120) / 6)


def _wrapped_blocks(text: str, data: bytes) -> Iterator[list[Span]]:
    for block in _WRAPPED.finditer(data) if len(text) > 60 and "\n" in text else ():
        yield [line.span(1) for line in _WRAPPED_LINE.finditer(text, *block.span())]


def _base64_around(text: str, start: int, end: int) -> tuple[int, int]:
    """Widens a match to its base64 word: neighbours hold some of its bits, and models copy whole words better."""
    before, after = _BASE64_BEFORE.search(text, max(0, start - 64), start), _BASE64_AFTER.match(text, end)
    start = before.start() if before else start
    return start + (text[start - 1 : start + 1] == "\\n"), after.end() if after else end


def _is_whole_word(text: str, start: int, end: int) -> bool:
    """Whether the span is a whole word. One of letters alone continues across an underscore, as in an identifier."""
    joint = "_" if text[start:end].isalpha() else ""
    before, after = text[max(0, start - 2) : start].removesuffix(joint), text[end : end + 2].removeprefix(joint)
    if _are_joined(text[end - 1] + after[:1]):
        return False
    return not _are_joined(before[-1:] + text[start]) or bool(_ENDS_IN_ESCAPE.search(text, max(0, start - 12), start))


def _are_joined(pair: str) -> bool:
    """Scripts that put no space between words never continue one."""
    return len(pair) == 2 and pair.isalnum() and max(pair) < "\u0e00"
