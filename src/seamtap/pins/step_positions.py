"""Keeps the part indexes in a call's steps true of the request as it is sent."""

from collections.abc import Iterable

from seamtap.store.records import Step
from seamtap.wire.prompt.prompt import Prompt


def make_room(steps: Iterable[Step], before: Prompt, after: Prompt) -> None:
    """Shifts the indexes behind the part that `after` has gained, if any."""
    if len(after.parts) > len(before.parts):
        inserted = _first_difference(before, after)
        for step in steps:
            step.parts = [place + (place >= inserted) for place in step.parts]


def place_of_insertion(before: Prompt, after: Prompt) -> int | None:
    """Finds the index of the message that `after` has gained, if any."""
    place = _first_difference(before, after)
    return place if len(after.parts) > len(before.parts) and after.parts[place].listed else None


def _first_difference(before: Prompt, after: Prompt) -> int:
    pairs = enumerate(zip(before.parts, after.parts, strict=False))
    return next((place for place, (old, new) in pairs if old is not new), len(before.parts))
