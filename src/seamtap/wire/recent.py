"""What was worked out for each part that is still being sent."""

from typing import TypeVar

V = TypeVar("V")

_FEWEST = 2000


class Recent(dict[bytes, V]):
    """Two generations make a cache whose hit is one plain `get`, which a long history needs for each message.

    Safe for several threads, since each step is one operation on a dict.
    """

    def __init__(self) -> None:
        self._older: dict[bytes, V] = {}

    def recall(self, key: bytes) -> V | None:
        """For when `get` finds nothing."""
        if (value := self._older.get(key)) is not None:
            self[key] = value
        return value

    def make_room(self, parts: int) -> None:
        """Before a request of this many parts. What has not been asked for since the last time is dropped."""
        if len(self) > _FEWEST + parts:
            self._older = dict(self)
            super().clear()

    def clear(self) -> None:
        self._older = {}
        super().clear()
