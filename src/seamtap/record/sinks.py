"""What the recorder feeds once the store has a call."""

from collections.abc import Sequence
from typing import Protocol

from seamtap.scope import Scope
from seamtap.store.records import CallRow


class Sink(Protocol):
    """Its methods run on the recorder's thread. One that raises costs no other sink anything."""

    def write(self, calls: Sequence[tuple[CallRow, Scope]]) -> None:
        """Takes calls that are stored: masked, priced, and placed in their conversation."""

    def close(self) -> None: ...
