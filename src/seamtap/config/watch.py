"""Notices when files are saved, made or removed, cheaply enough to ask on every call."""

import os
from collections.abc import Iterable
from pathlib import Path


class Watch:
    """Detects changes to files. Add a file before reading it, so that a save in between is not missed."""

    def __init__(self, paths: Iterable[Path] = ()) -> None:
        self._seen: dict[str, tuple[int, ...] | None] = {}
        self.add(paths)

    def add(self, paths: Iterable[Path]) -> None:
        self._seen = {str(path): _version(str(path)) for path in paths} | self._seen

    def include(self, other: "Watch") -> None:
        """Takes over the files of another watch that exist."""
        self._seen = {path: version for path, version in other._seen.items() if version} | self._seen

    def has_changed(self) -> bool:
        return any(_version(path) != version for path, version in self._seen.items())


def _version(path: str) -> tuple[int, ...] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    # A copy can keep the time of the last write, but not that of the last change.
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size, status.st_ino
