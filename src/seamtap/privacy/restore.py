"""Putting real values back, in one pass, in a whole text or in one that is still arriving."""

import re
from collections.abc import Callable
from functools import cache

from seamtap.privacy.cloaker import Cloaker
from seamtap.privacy.placeholders import LONGEST, UNFINISHED, WRITTEN, as_issued, lookalikes
from seamtap.wire.live_text import TextFilter


class Restorer:
    def __init__(self, cloaker: Cloaker, sent: Callable[[], set[str]] | None) -> None:
        """Only the placeholders that were `sent` are restored; with None, any in the vault."""
        self._cloaker, self._sent = cloaker, sent and cache(sent)
        self.restored = 0

    def restore(self, text: str) -> str:
        return WRITTEN.sub(self._replace, text)

    def unrestorable(self, text: str) -> list[str]:
        return [found[0] for found in lookalikes(text) if self._value(found[0]) is None]

    def stream(self) -> TextFilter:
        return _Stream(self)

    def _value(self, written: str) -> str | None:
        name = as_issued(written)
        original = self._cloaker.original(name) if self._sent is None or name in self._sent() else None
        return original.value if original else None

    def _replace(self, found: re.Match[str]) -> str:
        if (value := self._value(found[0])) is None:
            return found[0]
        self.restored += 1
        return value


class _Stream:
    def __init__(self, restorer: Restorer) -> None:
        self._restorer = restorer
        self._held = ""

    def feed(self, piece: str) -> str:
        text = self._held + piece
        settled = max((found.end() for found in WRITTEN.finditer(text)), default=0)
        unfinished = UNFINISHED.search(text, max(settled, len(text) - LONGEST))
        cut = unfinished.start() if unfinished else len(text)
        self._held = text[cut:]
        return self._restorer.restore(text[:cut]) if settled else text[:cut]

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held
