"""Remembers what was worked out for the parts of recent requests, so that a turn costs what is new in it."""

import threading
from collections import OrderedDict
from collections.abc import Hashable
from typing import Any, Generic, TypeVar

from seamtap.wire import jsonio
from seamtap.wire.prompt.prompt import Part

V = TypeVar("V")

_MOST_BYTES = 32 * 2**20
_ENTRY_BYTES = 500


class Cache(Generic[V]):
    """Drops the least recently used, by the size of the JSON that its values stand for. Safe for several threads.

    A long history makes thousands of hits on every turn, and one in cachetools costs several times as much.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._size = 0
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> V | None:
        try:
            self._entries.move_to_end(key)
            return self._entries[key][0]
        except KeyError:
            return None

    def put(self, key: Hashable, value: V, size: int) -> V:
        with self._lock:
            if key not in self._entries:
                self._entries[key] = value, size + _ENTRY_BYTES
                self._size += size + _ENTRY_BYTES
            while self._size > _MOST_BYTES:
                self._size -= self._entries.popitem(last=False)[1][1]
        return value


_parts: Cache[Part] = Cache()


def part_of(field: str, value: Any, listed: bool = True) -> Part:
    """Makes a part. Equal JSON gives the same object as before, which later stages have already hashed and cloaked."""
    raw = jsonio.dumps(value)
    return _parts.get((field, raw)) or _parts.put((field, raw), Part(field, raw, listed), len(raw))
