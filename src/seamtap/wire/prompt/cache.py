"""Caches what was computed from each part, for the conversations that are still going on.

One LRU of parts would have to be large enough for many long conversations, and would then fill up with those that
have ended. So the LRU holds whole histories, and each request replaces the history that it continues.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from cachetools import LRUCache

from seamtap.wire.format import Format
from seamtap.wire.prompt.prompt import Part

V = TypeVar("V")

_MAX_HISTORIES = 32  # a cloaked conversation may count as two histories


class PartCache(Generic[V]):
    """Safe for several threads."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._histories: LRUCache[tuple[Format, bytes], dict[bytes, V]] = LRUCache(_MAX_HISTORIES)

    def of(self, format: Format, parts: Sequence[Part], compute: Callable[[Part], V]) -> list[V]:
        digests = [part.digest for part in parts]
        wanted, known = set(digests), dict[bytes, V]()
        with self._lock:
            histories = {key: history for key, history in self._histories.items() if key[0] is format}
        earlier = [key for key in histories if key[1] in wanted]
        for key in earlier:
            known |= histories[key]
        missing = wanted.difference(known)
        for history in histories.values():  # a system prompt is shared, and so is most of a cloaked request
            if found := history.keys() & missing:
                known.update((digest, history[digest]) for digest in found)
                missing -= found
        for part in parts:
            if part.digest not in known:
                known[part.digest] = compute(part)
        values = [known[digest] for digest in digests]
        if len(known) > 3 * len(parts):  # most of it is no longer sent
            known = dict(zip(digests, values, strict=True))
        with self._lock:
            for key in earlier:
                self._histories.pop(key, None)
            if parts:  # under a part that is late enough to be its own, and early enough to come again unchanged
                self._histories[format, digests[(len(parts) - 1) * 3 // 4]] = known
        return values
