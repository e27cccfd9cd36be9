"""Caches what was computed from each part, for the conversations that are still going on.

One LRU of parts would have to be large enough for many long conversations, and would then fill up with those that
have ended. So the LRU holds whole histories, and a small one beside it has the parts that new conversations share.
"""

import threading
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from cachetools import LRUCache

from seamtap.wire.format import Format
from seamtap.wire.prompt.prompt import Part

V = TypeVar("V")

_MAX_HISTORIES, _MAX_SHARED = 48, 500  # a cloaked conversation may count as two histories


class PartCache(Generic[V]):
    """Safe for several threads. No value may be None."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._histories: LRUCache[tuple[Format, bytes], dict[bytes, V]] = LRUCache(_MAX_HISTORIES)
        self._shared: LRUCache[tuple[Format, bytes], V] = LRUCache(_MAX_SHARED)

    def of(self, format: Format, parts: Sequence[Part], compute: Callable[[Part], V]) -> list[V]:
        digests = [part.digest for part in parts]
        wanted, known = set(digests), dict[bytes, V]()
        with self._lock:
            earlier = [key for key in self._histories if key[0] is format and key[1] in wanted]
            for key in earlier:
                known |= self._histories[key]
        for part in [part for part in parts if part.digest not in known]:
            with self._lock:
                value = self._shared.get((format, part.digest))
            known[part.digest] = value = compute(part) if value is None else value
            with self._lock:
                self._shared[format, part.digest] = value
        values = [known[digest] for digest in digests]
        if len(known) > 3 * len(parts):  # most of it is no longer sent
            known = dict(zip(digests, values, strict=True))
        with self._lock:
            for key in earlier:
                self._histories.pop(key, None)
            if parts:  # under a part that is late enough to be its own, and early enough to come again unchanged
                self._histories[format, digests[(len(parts) - 1) * 3 // 4]] = known
        return values
