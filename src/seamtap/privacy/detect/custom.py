"""The user's own terms and patterns."""

from collections.abc import Iterator, Mapping, Sequence

import re2

from seamtap.config.privacy import compile_pattern
from seamtap.privacy.detect.batch import Batch, Finding


class Custom:
    def __init__(self, terms: Sequence[str], patterns: Mapping[str, str]) -> None:
        self._patterns = {name: compile_pattern(source) for name, source in patterns.items()}
        longest_first = sorted({term.strip() for term in terms} - {""}, key=len, reverse=True)
        source = "|".join(r"[\s_-]*".join(map(re2.escape, term.split())) for term in longest_first)
        self._terms = compile_pattern(f"(?i){source}") if source else None

    def find(self, batch: Batch) -> Iterator[Finding]:
        for start, end in (match.span() for match in self._terms.finditer(batch.data)) if self._terms else ():
            if _is_edge(batch.data, start) and _is_edge(batch.data, end):
                yield Finding(start, end, "term", "one of your terms")
        for name, pattern in self._patterns.items():
            group = pattern.groupindex.get(b"value", 0)
            # Text by text, since a pattern may be anchored, or match anything.
            for offset, encoded in zip(batch.starts, batch.encoded, strict=False):
                for match in pattern.finditer(encoded):
                    if (start := match.start(group)) < (end := match.end(group)):
                        yield Finding(offset + start, offset + end, name, f"matches your pattern {name}")


def _is_edge(data: bytes, at: int) -> bool:
    """A word ends here, also inside an identifier such as falconClient."""
    pair = data[at - 1 : at + 1]
    return not pair.isalpha() or (pair[:1].islower() and pair[1:].isupper()) or data[at - 2 : at] in (b"\\n", b"\\t")
