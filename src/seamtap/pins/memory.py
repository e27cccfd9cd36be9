"""Single facts that must outlast a restart, each kept under a name."""

import time
from concurrent.futures import Future

from seamtap.pins.shelf import Page, Shelf


def recall(shelf: Shelf, name: bytes) -> bytes:
    return shelf.book(name).layers.get("", {}).get(b"fact", b"")


def remember(shelf: Shelf, name: bytes, fact: bytes) -> Future[None] | None:
    """An empty fact forgets. One that is told again is stored again once a day, so that it does not expire."""
    known = shelf.book(name).layers.get("", {})
    notes = {b"fact": fact, b"day": b"%d" % (time.time() // 86_400)}
    if known == notes or not (fact or known.get(b"fact")):
        return None
    return shelf.add(name, Page(notes={"": notes}, has_changes=True))
