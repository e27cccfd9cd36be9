"""What is private in some texts: what the detectors find in them, and what is known from before."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import NamedTuple, get_args

from seamtap.config.privacy import Kind, Privacy
from seamtap.privacy.detect import Finding
from seamtap.privacy.known import KnownValues, Match, Span, is_in_another_name
from seamtap.privacy.placeholders import lookalikes
from seamtap.privacy.reach import Caller, is_searched, is_word, learnt
from seamtap.privacy.spellings import with_decoded
from seamtap.privacy.text import Text, without_utf16_gaps
from seamtap.privacy.vault_search import VaultSearch
from seamtap.store.vault import Entry

_LONGEST_SOURCE = 200
_PLACES = {"tool_result": "a tool's result", "tool_definition": "a tool's definition", "setting": "a setting"}


class Found(NamedTuple):
    private: list[list[Match]]  # of each text, in order and apart
    lookalikes: list[list[Span]]  # which no match overlaps


class Finder:
    """Searches by one config, for the values of these vaults. It learns into the last. Safe for several threads."""

    def __init__(self, privacy: Privacy, *vaults: VaultSearch) -> None:
        self._vaults, self._allowed = vaults, frozenset(privacy.allow)
        self._unwanted = frozenset(get_args(Kind)) - {"secret", *privacy.kinds}
        self._terms = KnownValues(Entry(term, "term", "one of your terms") for term in privacy.terms)

    def learn(
        self, texts: Sequence[Text], detected: Sequence[Sequence[Finding]], caller: Caller, *, may_save: bool = False
    ) -> Found:
        """Makes known values of what was detected, and returns those findings that the user has not allowed."""
        alike = [[found.span() for found in lookalikes(text.value)] for text in texts]
        own = [self._matches(*each, caller) if each[1] else [] for each in zip(texts, detected, alike, strict=True)]
        self._vaults[-1].learn(self._entries_to_save(chain(*own), caller), may_save=may_save)
        return Found(own, alike)

    def search(
        self, texts: Sequence[Text], detected: Sequence[Sequence[Finding]], caller: Caller, *, may_save: bool = True
    ) -> Found:
        """Learns from what was detected in all of the texts, and then looks for every known value in each."""
        own, alike = self.learn(texts, detected, caller, may_save=may_save)

        def is_wanted(entry: Entry) -> bool:
            is_on = entry.kind not in self._unwanted and is_searched(entry, caller)
            return is_on and not self._is_allowed(entry.value, self._vaults[:-1])

        private, values = [], [text.value for text in texts]
        known = [vault.find(values, is_wanted) for vault in self._vaults]
        for text, spans, found, *recognised in zip(
            texts, alike, own, self._terms.find_in_each(values), *known, strict=True
        ):
            if any(recognised):
                found = found + [each for each in chain(*recognised) if self._is_private(each, text)]
            private.append(outside(joined(found), spans) if found else [])
        return Found(private, alike)

    def _matches(self, text: Text, findings: Sequence[Finding], alike: list[Span], caller: Caller) -> list[Match]:
        source, matches = text.source or _PLACES.get(text.place, "a message"), []
        if len(source) > _LONGEST_SOURCE:  # half of a secret would not be recognised when this is shown
            source = source[:_LONGEST_SOURCE].rpartition(" ")[0] + " …"
        for start, end, kind, reason, only_here in findings:
            for left, right in _without(start, end, alike):
                entry = learnt(without_utf16_gaps(text.value[left:right]), kind, caller, reason, source, only_here)
                if not self._is_allowed(entry.value, self._vaults):
                    matches.append(Match(left, right, entry))
        return matches

    def _entries_to_save(self, matches: Iterable[Match], caller: Caller) -> Iterator[Entry]:
        """Yields the entries to save. A second vault takes only what the first does not already search for."""
        for entry in dict.fromkeys(match.entry for match in matches):
            olds = filter(None, (each.entry(entry.value) for each in self._vaults[:-1]))
            if len(self._vaults) == 1 or (
                is_searched(entry, caller) and not any(is_searched(old, caller) for old in olds)
            ):
                yield from with_decoded(entry, caller)

    def _is_private(self, match: Match, text: Text) -> bool:
        """Whether to hide a match. A word that equals a known value must not rewrite a setting or a tool's name."""
        entry, written = match.entry, text.value[match.start : match.end]
        if is_in_another_name(match, text.value):
            return False
        if (written != entry.value or entry.kind == "term") and self._is_allowed(written, self._vaults):
            return False
        return entry.kind == "term" or text.place != "setting" or " " in text.value or not is_word(entry.value)

    def _is_allowed(self, value: str, vaults: Sequence[VaultSearch]) -> bool:
        return value in self._allowed or any((entry := each.entry(value)) and entry.allowed for each in vaults)


def joined(found: list[Match]) -> list[Match]:
    """Makes one of matches that overlap, with the entry of the longest."""
    result: list[Match] = []
    longest = 0
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        length = each.end - each.start
        if result and each.start < (last := result[-1]).end:
            result[-1] = Match(last.start, max(last.end, each.end), each.entry if length > longest else last.entry)
            longest = max(longest, length)
        else:
            result.append(each)
            longest = length
    return result


def outside(found: list[Match], spans: Sequence[Span]) -> list[Match]:
    """Returns what is left of the matches without the spans, which are in order and apart."""
    if not spans:
        return found
    return [Match(*span, entry) for start, end, entry in found for span in _without(start, end, spans)]


def _without(start: int, end: int, spans: Sequence[Span]) -> Iterator[Span]:
    index = bisect_right(spans, start, key=lambda span: span[1])
    while index < len(spans) and spans[index][0] < end:
        if start < spans[index][0]:
            yield start, spans[index][0]
        start, index = spans[index][1], index + 1
    if start < end:
        yield start, end


def replaced(text: str, changes: Iterable[tuple[int, int, str]]) -> str:
    parts, done = list[str](), 0
    for start, end, new in changes:
        parts += text[done:start], new
        done = end
    return "".join((*parts, text[done:])) if parts else text
