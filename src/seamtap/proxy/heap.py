"""Keeping a tap that runs for days at the size of its present work."""

import ctypes
import sys

_EVERY_BYTES = 32 * 2**20


class Heap:
    """glibc keeps what the busiest moment needed until it is asked. Asking slows the next call, so it is rare."""

    def __init__(self) -> None:
        self._trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
        self._freed = 0

    def freed(self, size: int) -> None:
        self._freed += size
        if self._trim and self._freed > _EVERY_BYTES:
            self._freed = 0
            self._trim(0)
