"""What a reply's headers tell of a subscription's limits."""

import math
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from seamtap.wire.jsonio import Json, as_object

_ANTHROPIC = re.compile(r"(anthropic-ratelimit-unified-(\d{1,3})([hd])(?:[-_](\w{1,20}))?)-utilization")
_CODEX = re.compile(r"(x-codex-(primary|secondary))-used-percent")


class Window(NamedTuple):
    vendor: str
    seconds: float | None
    scope: str | None  # such as one model, where the limit is not on everything
    used: float  # from 0 to 1
    resets: float | None  # in seconds since the epoch


def windows_in(headers: Iterable[tuple[str, str]]) -> Iterator[Window]:
    numbers = {name.lower(): number for name, value in headers if (number := _number(value)) is not None}
    for name, used in numbers.items():
        if found := _ANTHROPIC.fullmatch(name):
            seconds = int(found[2]) * (3600 if found[3] == "h" else 86_400)
            yield Window("Claude", seconds, found[4], used, numbers.get(f"{found[1]}-reset"))
        elif (found := _CODEX.fullmatch(name)) and (minutes := numbers.get(f"{found[1]}-window-minutes")) != 0:
            scope = None if minutes else found[2]
            yield Window("ChatGPT", minutes and minutes * 60, scope, used / 100, numbers.get(f"{found[1]}-reset-at"))


def reset_time(headers: Iterable[tuple[str, str]], body: Json) -> float | None:
    """Returns when the limit that a 429 ran into resets, in seconds since the epoch, where a subscription tells."""
    named = {name.lower(): value for name, value in headers}
    spent = [window.resets for window in windows_in(named.items()) if window.used >= 1 and window.resets]
    told = named.get("anthropic-ratelimit-unified-reset") or str(as_object(body.get("error")).get("resets_at"))
    return _number(told) or max(spent, default=None)


def _number(text: str) -> float | None:
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) and 0 <= number < 1e10 else None
