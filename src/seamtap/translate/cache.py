"""Remembers what was worked out for the parts of recent requests, so that a turn costs what is new in it."""

import threading
from collections.abc import Hashable
from operator import itemgetter
from typing import Any, Generic, TypeVar

from cachetools import LRUCache

from seamtap.wire import jsonio
from seamtap.wire.request import Part

V = TypeVar("V")

_MOST_BYTES = 32 * 2**20
_ENTRY_BYTES = 500


class Cache(Generic[V]):
    """Bounded by the size of the JSON that its values stand for. Safe for several threads."""

    def __init__(self) -> None:
        self._entries: LRUCache[Hashable, tuple[V, int]] = LRUCache(_MOST_BYTES, itemgetter(1))
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        with self._lock:
            try:
                return self._entries[key][0]
            except KeyError:
                return None

    def put(self, key: Hashable, value: V, size: int) -> V:
        with self._lock:
            self._entries[key] = value, min(size + _ENTRY_BYTES, _MOST_BYTES)
        return value


_parts: Cache[Part] = Cache()


def part_of(field: str, value: Any, listed: bool = True) -> Part:
    """Makes a part. Equal JSON gives the same object as before, which later stages have already hashed and cloaked."""
    raw = jsonio.dumps(value)
    return _parts.get((field, raw)) or _parts.put((field, raw), Part(field, raw, listed), len(raw))
