"""Finds secrets from a table of phrases: each a cue, the way from it to the value, and the least that value must be."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

import re2

from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.literals import Literal, read_literal, whole
from seamtap.privacy.detect.reading import OPTIONS, Cue, Hit, Span, after
from seamtap.privacy.detect.syntax import Syntax
from seamtap.privacy.detect.values import Shape, is_odd_word, is_secret, shape_of

_REACH = 400
_IN_GENERAL = re.compile(rb"(?i)\b(?:if|that|when|whether|unless|once|until|because|a|no)\b[^.,]*$|// |^\s*[*#] ")


class Phrase(NamedTuple):
    cue: str  # in the syntax that RE2 and `re` share
    way: str  # for `re`: from the cue to the value, or around a group named `value` (`word`, for a plain one)
    least: Shape = Shape.WORDS
    if_bare: Shape = Shape.WORDS  # the least for a value without quotes
    ahead: str = ""  # for RE2: what must follow a cue that is too common to look at every time
    is_sentence: bool = False


class Phrases:
    def __init__(self, *by_reason: tuple[str, list[Phrase]]) -> None:
        self._phrases = [phrase for _, phrases in by_reason for phrase in phrases]
        self._reasons = [reason for reason, phrases in by_reason for _ in phrases]
        self._cue = Cue(*(f"(?:{phrase.cue}){phrase.ahead}" for phrase in self._phrases))

    @cached_property
    def _readers(self) -> tuple[Any, list[re.Pattern[bytes]]]:
        which = re2.Set.MatchSet(OPTIONS)
        for phrase in self._phrases:
            which.Add(f"(?:{phrase.cue}){phrase.ahead}".encode())
        which.Compile()
        return which, [re.compile(f"(?:{phrase.cue})(?:{phrase.way})".encode()) for phrase in self._phrases]

    def find(self, lines: Lines) -> Iterator[Hit]:
        data, (which, ways) = lines.data, self._readers
        for start, _ in self._cue.overlapping_spans(data):
            window = after(data, start, _REACH)
            for index in which.Match(window) or ():
                way = ways[index].match(data, start, start + len(window))
                if way and (span := _value(lines, way, self._phrases[index])):
                    yield *span, self._reasons[index]


def _value(lines: Lines, way: re.Match[bytes], phrase: Phrase) -> Span | None:
    if "value" in way.re.groupindex:
        return way.span("value") if is_secret(way["value"], phrase.least) else None
    is_word = "word" in way.re.groupindex
    literal = Literal(*way.span("word"), False) if is_word else read_literal(lines.data, way.end())
    value, line, least = lines.data[literal.start : literal.end], lines.at(literal.start), phrase.least
    if not literal.quoted:
        is_an_option_or_its_name = value.startswith(b"-") or (value.isalpha() and value.isupper())
        least = Shape.RANDOM if is_an_option_or_its_name else max(least, phrase.if_bare)
    if (is_word and not is_odd_word(value)) or (shape := shape_of(value)) < least:
        return None
    # A translation, a comment and a condition speak of passwords all the time, and tell none.
    is_general = shape == Shape.WORDS and (line.syntax is Syntax.CODE or _IN_GENERAL.search(line.lead(way.start())))
    if phrase.is_sentence and shape < Shape.INVENTED and (is_general or line.is_message(way.end(), b" ")):
        return None
    return whole(lines.data, literal)
