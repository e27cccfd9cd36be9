"""What is private in some texts: what the detectors find in them, and what is known from before."""

import os
import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from typing import NamedTuple, TypeVar, get_args

import msgspec
from cachetools import LRUCache, cached

from seamtap.config.privacy import Kind, Privacy
from seamtap.home import state_dir
from seamtap.privacy.detect import Finding
from seamtap.privacy.known import KnownValues
from seamtap.privacy.placeholders import lookalikes, pieces
from seamtap.privacy.text import Text
from seamtap.store.vault import Contents, Vault

T = TypeVar("T")

_PASSING_KINDS = {"date", "amount", "percentage"}  # of CloakPipe's: the same figure elsewhere is another fact


class Found(NamedTuple):
    private: list[list[Finding]]  # of each text, in order and apart
    lookalikes: list[list[tuple[int, int]]]  # which no finding overlaps
    learnt: dict[str, str]  # the kind of each value that was detected


class Finder:
    """The vault, and a search for its values. Safe for several threads."""

    def __init__(self, privacy: Privacy) -> None:
        self.vault = Vault()
        self._allowed = frozenset(privacy.allow)
        self._unwanted = (frozenset(get_args(Kind)) - {"secret", *privacy.kinds}) | _PASSING_KINDS
        self._lock = threading.Lock()
        self._terms = self._wanted((term, "term") for term in privacy.terms)
        self._known, self._epoch, self._pages_read = self._afresh(), "", 0

    def catch_up(self) -> Contents:
        """Know whatever the vault knows. Raises StoreError."""
        with self._lock:
            contents = self.vault.read()
            known, read = (self._known, self._pages_read) if contents.epoch == self._epoch else (self._afresh(), 0)
            pages = contents.pages[read:]
            known.add(self._wanted(each for page in pages for each in page.known.items()))
            known.add({value: "secret" for page in pages for value in page.added}, everyday_too=True)
            self._known, self._epoch, self._pages_read = known, contents.epoch, read + len(pages)
            return contents

    def search(
        self, texts: Sequence[Text], detected: Sequence[Sequence[Finding]], aside: KnownValues | None = None
    ) -> Found:
        """Learns from what was detected in all of the texts, and then looks for every known value in each.

        What is not meant for the vault is learnt `aside`.
        """
        alike = [[found.span() for found in lookalikes(text.value)] for text in texts]
        detected = [outside(found, spans) if spans else found for found, spans in zip(detected, alike, strict=True)]
        learnt = self._wanted(
            (text.value[start:end], kind)
            for text, findings in zip(texts, detected, strict=True)
            for start, end, kind, *_ in findings
        )
        with self._lock:
            known = self._known
            (known if aside is None else aside).add({value: learnt[value] for value in learnt if value not in known})
        private, values = [], [text.value for text in texts]
        recognised = [each.find_in_each(values) for each in (known, aside) if each]
        for value, spans, *findings in zip(values, alike, detected, *recognised, strict=True):
            found = [each for each in chain(*findings) if value[each[0] : each[1]] not in self._allowed]
            private.append(outside(joined(found), spans) if found else [])
        return Found(private, alike, learnt)

    def _afresh(self) -> KnownValues:
        known = KnownValues()
        known.add(self._terms, everyday_too=True)
        return known

    def _wanted(self, kinds: Iterable[tuple[str, str]]) -> dict[str, str]:
        return {value: kind for value, kind in kinds if kind not in self._unwanted and value not in self._allowed}


def _identity(privacy: Privacy) -> tuple[object, ...]:
    return msgspec.json.encode(privacy), state_dir(), os.environ.get("SEAMTAP_KEY")


def once_for_each(make: Callable[[Privacy], T]) -> Callable[[Privacy], T]:
    return cached(LRUCache(2), key=_identity, lock=threading.Lock())(make)


finder_for = once_for_each(Finder)  # cloaking and the record share it, since it grows with the vault


def joined(found: list[Finding]) -> list[Finding]:
    """Findings that overlap become one, of the kind of the longest."""
    result: list[Finding] = []
    longest = 0
    for each in sorted(found, key=lambda each: (each.start, -each.end)):
        length = each.end - each.start
        if result and each.start < (last := result[-1]).end:
            result[-1] = Finding(last.start, max(last.end, each.end), each.kind if length > longest else last.kind)
            longest = max(longest, length)
        else:
            result.append(each)
            longest = length
    return result


def in_pieces(text: str, found: Iterable[Finding]) -> list[Finding]:
    return [Finding(*span, each.kind) for each in found for span in pieces(text, each.start, each.end, each.kind)]


def outside(found: Iterable[Finding], spans: Sequence[tuple[int, int]]) -> list[Finding]:
    """What is left of the findings without the spans, which are in order and apart."""
    left = []
    for start, end, kind, *_ in found:
        index = bisect_right(spans, start, key=lambda span: span[1])
        while index < len(spans) and spans[index][0] < end:
            left.append(Finding(start, spans[index][0], kind))
            start, index = spans[index][1], index + 1
        left.append(Finding(start, end, kind))
    return [each for each in left if each.start < each.end]


def replaced(text: str, found: Iterable[Finding], new: Callable[[str], str]) -> str:
    parts, done = list[str](), 0
    for start, end, *_ in found:
        parts += text[done:start], new(text[start:end])
        done = end
    return "".join((*parts, text[done:])) if parts else text
