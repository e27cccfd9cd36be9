"""Telling the user something while calls go on."""

import sys
from collections.abc import Callable, Hashable
from contextlib import suppress


def _on_stderr(notice: str) -> None:
    print(f"seamtap: {notice}", file=sys.stderr, flush=True)


class Notices:
    """Safe for several threads."""

    def __init__(self, show: Callable[[str], None] = _on_stderr) -> None:
        self._show = show
        self._topics: set[Hashable] = set()

    def say(self, notice: str) -> None:
        with suppress(OSError, ValueError):  # the terminal may be gone
            self._show(notice)

    def say_once(self, topic: Hashable, notice: str) -> None:
        if self.is_first(topic):
            self.say(notice)

    def is_first(self, topic: Hashable) -> bool:
        """True the first time that it is asked about a topic."""
        is_new = topic not in self._topics
        self._topics.add(topic)
        return is_new
