"""What is private in some texts: what the detectors find in them, and what is known from before."""

import threading
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, NamedTuple, get_args

from seamtap.config.privacy import Kind, Privacy
from seamtap.privacy.detect import Detector, Finding
from seamtap.privacy.known import KnownValues
from seamtap.privacy.placeholders import pieces
from seamtap.store.vault import Contents

Place = Literal["tool_result", "tool_definition", "other"]

_LONGEST_MEMBER = 4000
_KEYS_OF_PROSE = frozenset(("text", "content", "output", "description", "role", "type", "command", "input"))


class Text(NamedTuple):
    value: str
    place: Place = "other"
    key: str | None = None  # the name of the JSON member that holds it, which may give it away


class Finder:
    """Safe for several threads."""

    def __init__(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self.detector = Detector(privacy)
        self._allowed = frozenset(privacy.allow)
        self._unwanted = frozenset(get_args(Kind)) - frozenset(privacy.kinds)
        self._lock = threading.Lock()
        self._known, self._epoch, self._pages_read = KnownValues(), "", 0

    def detect(self, texts: Sequence[Text]) -> list[list[Finding]]:
        found: list[list[Finding]] = [[] for _ in texts]
        jobs: dict[bool, list[tuple[int, int, str]]] = {False: [], True: []}
        for index, (value, place, key) in enumerate(texts):
            narrowly = place == "tool_definition" and not self._privacy.tool_definitions
            jobs[narrowly].append((index, 0, value))
            if key and not narrowly and key not in _KEYS_OF_PROSE and len(value) < _LONGEST_MEMBER:
                jobs[False].append((index, len(key) + 5, f'"{key}": "{value}"'))
        for narrowly, job in jobs.items():
            results = self.detector.find([text for _, _, text in job], vendor_tokens_only=narrowly) if job else []
            for (index, lead, _), findings in zip(job, results, strict=True):
                for start, end, kind in findings:
                    start, end = max(0, start - lead), min(len(texts[index].value), end - lead)
                    if start < end:
                        found[index].append(Finding(start, end, kind))
        return found

    def follow(self, contents: Contents) -> None:
        """Know whatever the vault knows."""
        with self._lock:
            known, read = (self._known, self._pages_read) if contents.epoch == self._epoch else (KnownValues(), 0)
            pages = contents.pages[read:]
            known.add(self._wanted(each for page in pages for each in page.known.items()))
            known.add({value: "secret" for page in pages for value in page.added}, everyday_too=True)
            self._known, self._epoch, self._pages_read = known, contents.epoch, read + len(pages)

    def learn(self, texts: Sequence[Text], found: Sequence[Sequence[Finding]]) -> dict[str, str]:
        """Returns the kind of each value."""
        kinds = self._wanted(
            (text.value[start:end], kind)
            for text, findings in zip(texts, found, strict=True)
            for start, end, kind in findings
        )
        with self._lock:
            self._known.add(kinds)
        return kinds

    def known_in(self, text: str) -> list[Finding]:
        return self._known.find(text)

    def to_hide(self, text: str, detected: Iterable[Finding]) -> list[Finding]:
        """In order, and apart from each other."""
        found = [each for each in (*detected, *self.known_in(text)) if text[each.start : each.end] not in self._allowed]
        return joined(found)

    def _wanted(self, kinds: Iterable[tuple[str, str]]) -> dict[str, str]:
        return {value: kind for value, kind in kinds if kind not in self._unwanted and value not in self._allowed}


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
    for start, end, kind in found:
        index = bisect_right(spans, start, key=lambda span: span[1])
        while index < len(spans) and spans[index][0] < end:
            left.append(Finding(start, spans[index][0], kind))
            start, index = spans[index][1], index + 1
        left.append(Finding(start, end, kind))
    return [each for each in left if each.start < each.end]


def replaced(text: str, found: Iterable[Finding], new: Callable[[str], str]) -> str:
    parts, done = [], 0
    for start, end, _ in found:
        parts += text[done:start], new(text[start:end])
        done = end
    return "".join((*parts, text[done:])) if parts else text
