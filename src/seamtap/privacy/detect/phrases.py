"""Finds secrets from a table of phrases: each a cue, the way from it to the value, and the least that value must be."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import re2

from seamtap.privacy.detect.literals import read_literal, whole
from seamtap.privacy.detect.reading import Cue, Span, after
from seamtap.privacy.detect.values import Shape, is_odd_word, is_secret

_REACH = 400


class Phrase(NamedTuple):
    cue: str  # in the syntax that RE2 and `re` share
    way: str  # for `re`: from the cue to the value, or around a group named `value` (`word`, for a plain one)
    least: Shape = Shape.WORDS
    least_if_bare: Shape = Shape.WORDS
    ahead: str = ""  # for RE2: what must follow a cue that is too common to look at every time


class Phrases:
    def __init__(self, *phrases: Phrase) -> None:
        self._phrases = phrases
        self._cue = Cue(*(f"(?:{phrase.cue}){phrase.ahead}" for phrase in phrases))

    @cached_property
    def _readers(self) -> tuple[Any, list[re.Pattern[bytes]]]:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1
        which = re2.Set.MatchSet(options)
        for phrase in self._phrases:
            which.Add(f"(?:{phrase.cue}){phrase.ahead}".encode())
        which.Compile()
        return which, [re.compile(f"(?:{phrase.cue})(?:{phrase.way})".encode()) for phrase in self._phrases]

    def find(self, data: bytes) -> Iterator[Span]:
        which, ways = self._readers
        for start, _ in self._cue.overlapping_spans(data):
            window = after(data, start, _REACH)
            for index in which.Match(window) or ():
                way = ways[index].match(data, start, start + len(window))
                if way and (span := _value(data, way, self._phrases[index])):
                    yield span


def _value(data: bytes, way: re.Match[bytes], phrase: Phrase) -> Span | None:
    if "word" in way.re.groupindex:
        return way.span("word") if is_odd_word(way["word"]) else None
    if "value" in way.re.groupindex:
        return way.span("value") if is_secret(way["value"], phrase.least) else None
    literal = read_literal(data, way.end())
    value = data[literal.start : literal.end]
    least = phrase.least
    if not literal.quoted:
        is_an_option_or_its_name = value.startswith(b"-") or (value.isalpha() and value.isupper())
        least = Shape.RANDOM if is_an_option_or_its_name else max(least, phrase.least_if_bare)
    return whole(data, literal) if is_secret(value, least) else None
