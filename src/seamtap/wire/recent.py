"""What was worked out for each part that is still being sent."""

from collections.abc import Callable, Sequence
from typing import Any, Generic, TypeVar

from seamtap.wire.prompt.prompt import Part

V = TypeVar("V")

_FEWEST = 2000


class Recent(Generic[V]):
    """Two generations make a cache whose hit is one plain `get`, which a long history needs for each message.

    Safe for several threads, since each step is one operation on a dict. No value may be None.
    """

    def __init__(self) -> None:
        self._newer: dict[bytes, V] = {}
        self._older: dict[bytes, V] = {}

    def of(self, parts: Sequence[Part], work_out: Callable[[Part], V]) -> list[V]:
        if len(self._newer) > _FEWEST + len(parts):  # what has not been asked for since the last time is dropped
            self._newer, self._older = {}, self._newer
        newer = self._newer
        values: list[Any] = [newer.get(part.digest) for part in parts]
        for place in [place for place, value in enumerate(values) if value is None]:
            key = parts[place].digest
            known = newer.get(key, self._older.get(key))
            values[place] = newer[key] = work_out(parts[place]) if known is None else known
        return values

    def clear(self) -> None:
        self._newer, self._older = {}, {}
