"""Recognises the messages that a harness sends again, so that they are neither split nor hashed again.

As measured on a 1 MB request, that takes 0.3 ms in place of 1.7 ms, before the request can be sent.
"""

import os
import re
import threading

from seamtap.wire.format import Format
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.prompt.prompt import Part, Prompt

_SMALLEST = 32 * 1024  # below this, there is nothing to gain
_MOST_HISTORIES, _MOST_BYTES = 16, 12 * 2**20
_STAND_IN = b'"%b"' % os.urandom(12).hex().encode()


class RecentHistories:
    """Safe for several threads."""

    def __init__(self) -> None:
        self._histories: list[tuple[list[Part], int]] = []  # the newest first, each with its size
        self._lock = threading.Lock()

    def parse(self, format: Format, body: bytes) -> Prompt:
        """As `Prompt.parse`. Known messages are the very parts that they were before, and so know their digests."""
        found = len(body) >= _SMALLEST and re.search(rb'"%b": ?\[' % format.history_field.encode(), body)
        if not found:
            return Prompt.parse(format, body)
        matches = (_match(history, format, body, found.end()) for history, _ in self._histories)
        known, end, old = max(matches, key=lambda match: match[1], default=([], 0, []))
        request = _parse_around(format, body, known, found.end(), end) if known else None
        request = request or Prompt.parse(format, body)
        # Each with bytes of its own, or it would keep its whole request alive.
        parts = [Part(p.field, bytes(p.raw), p.listed) if type(p.raw) is memoryview else p for p in request.parts]
        self._remember([part for part in parts if part.listed], len(body), old if 2 * len(known) > len(old) else [])
        return request.with_parts(parts)

    def _remember(self, history: list[Part], size: int, outgrown: list[Part]) -> None:
        with self._lock:
            kept, room = [], _MOST_BYTES
            for each, its_size in [(history, size), *self._histories][:_MOST_HISTORIES]:
                if each is not outgrown and its_size <= room:
                    kept.append((each, its_size))
                    room -= its_size
            self._histories = kept


def _match(history: list[Part], format: Format, body: bytes, start: int) -> tuple[list[Part], int, list[Part]]:
    """The parts with which the body goes on at `start`, where they end, and the history that they are of."""
    count, end = 0, start
    for part in history if history and history[0].field == format.history_field else ():
        if not body.startswith(part.raw, start):
            break
        count, end = count + 1, start + len(part.raw)
        if not (gap := body.startswith(b",", end) + body.startswith(b", ", end)):
            break
        start = end + gap
    return history[:count], end, history


def _parse_around(format: Format, body: bytes, known: list[Part], start: int, end: int) -> Prompt | None:
    """The stand-in's place proves that the known parts opened the history, and not some other list of its name."""
    rest = b"".join((body[:start], _STAND_IN, memoryview(body)[end:]))
    try:
        request = Prompt.parse(format, rest)
    except UnreadableError:
        return None
    heads = sum(not part.listed for part in request.parts)
    if heads == len(request.parts) or request.parts[heads].raw != _STAND_IN:
        return None
    return request.with_parts([*request.parts[:heads], *known, *request.parts[heads + 1 :]])
