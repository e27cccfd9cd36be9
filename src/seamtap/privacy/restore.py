"""Putting real values back, in one pass, in a whole text or in one that is still arriving."""

import re
from collections.abc import Callable, Collection
from difflib import get_close_matches
from functools import cache

from seamtap.privacy.cloaker import Cloaker
from seamtap.privacy.placeholders import (
    BUILT_IN_LABELS,
    DIGITS,
    LONGEST,
    NEARLY_WRITTEN,
    UNFINISHED,
    WRITTEN,
    as_issued,
)
from seamtap.store.vault import Original
from seamtap.wire.stream.live_text import TextFilter


class Restorer:
    def __init__(
        self,
        cloaker: Cloaker,
        sent: Callable[[], set[str]] | None,
        *,
        sent_only: bool = False,
        on_restore: Callable[[set[str]], None] = lambda _: None,
    ) -> None:
        """Restores the placeholders that `sent` returns, and without `sent_only` any other in the vault too."""
        self._original, self._sent, self._sent_only = cache(cloaker.original), cache(sent or set[str]), sent_only
        self._on_restore, self._reported = on_restore, set[str]()
        self.restored = 0

    def restore(self, text: str, kept: Collection[str] = ()) -> str:
        """Restores all but the `kept` placeholders."""
        names: set[str] = set()

        def replace(found: re.Match[str]) -> str:
            if (name := as_issued(found[0])) in kept or (original := self._meaning(found)) is None:
                return found[0]
            names.add(name)
            self.restored += 1
            return original.value

        text = WRITTEN.sub(replace, text)
        if new := names - self._reported:
            self._reported |= new
            self._on_restore(new)
        return text

    def kinds_in(self, text: str) -> dict[str, str]:
        """Returns the kind of each placeholder in the text that would be restored."""
        meanings = ((found[0], self._meaning(found)) for found in WRITTEN.finditer(text))
        return {as_issued(written): original.kind for written, original in meanings if original}

    def garbled(self, text: str) -> str | None:
        """Returns the first word that was meant as a placeholder and stands for no value."""
        for found in NEARLY_WRITTEN.finditer(text):
            whole = WRITTEN.match(text, found.start())
            if not (whole and self._meaning(whole)) and self._is_meant_as_placeholder(found[0]):
                return found[0]
        return None

    def stream(self) -> TextFilter:
        return _Stream(self)

    def _meaning(self, found: re.Match[str]) -> Original | None:
        """Looks up a match. A digit too many makes it another word, unless the request had that digit as well."""
        name, after = as_issued(found[0]), found.string[found.end() : found.end() + 1]
        if after.isascii() and after.isdigit():
            return self._original(name) if name + after in self._sent() else None
        return self._original(name) if not self._sent_only or name in self._sent() else None

    def _is_meant_as_placeholder(self, written: str) -> bool:
        """Tells a bad copy from a name of the model's own, such as `pii_export_20270104171400`."""
        label, _, digits = as_issued(written)[4:].rpartition("_")
        sent = [name[4:].rpartition("_") for name in self._sent()]
        is_known_label = label in BUILT_IN_LABELS or any(label == each for each, _, _ in sent)
        is_near_length = abs(len(digits) - DIGITS) <= 2
        if written.isupper() and (is_known_label or len(digits) == DIGITS):
            return True
        if is_near_length and (label == "SECRET" or (is_known_label and not self._sent_only)):
            return True
        return is_near_length and bool(get_close_matches(digits, [each for _, _, each in sent], 1, 0.8))


class _Stream:
    def __init__(self, restorer: Restorer) -> None:
        self._restorer = restorer
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        # A whole placeholder waits for one more character, which may be a digit too many.
        settled = max((found.end() for found in WRITTEN.finditer(text) if found.end() < len(text)), default=0)
        unfinished = UNFINISHED.search(text, max(settled, len(text) - LONGEST))
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return self._restorer.restore(text[:cut]) if settled else text[:cut]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return self._restorer.restore(held)
