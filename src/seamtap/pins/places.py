"""Keeping the places that steps name true of the request as it is sent."""

from collections.abc import Iterable

from seamtap.store.records import Step
from seamtap.wire.request import Request


def make_room(steps: Iterable[Step], before: Request, after: Request) -> None:
    """Where `after` has one part more, those behind it have moved."""
    if len(after.parts) > len(before.parts):
        pairs = enumerate(zip(before.parts, after.parts, strict=False))
        inserted = next((place for place, (old, new) in pairs if old is not new), len(before.parts))
        for step in steps:
            step.parts = [place + (place >= inserted) for place in step.parts]
