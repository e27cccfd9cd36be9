"""Lists the taps that are running for this state folder, so that a command or another tap can recognise them.

Each tap holds a lock on one file in `taps/`. The system drops the lock however the tap ends, and the lock is also
seen from inside a sandbox, where process ids mean nothing.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple

from seamtap.home import state_dir, write_private


class RunningTap(NamedTuple):
    port: int
    pid: int
    harness_root: int | None  # every process below this one is a tapped agent's. `serve` has none
    cloaks: bool  # at its start
    secret: str  # what another tap shows when it passes a call on to this one


@contextmanager
def listed(port: int, harness_root: int | None = None, cloaks: bool = False) -> Iterator[RunningTap]:
    """List this process's tap while the block runs."""
    tap = RunningTap(port, os.getpid(), harness_root, cloaks, os.urandom(16).hex())
    path = listing_path(port)
    with ExitStack() as stack:
        with suppress(OSError):  # a full or read-only disk must not stop the calls, and the recorder reports it
            write_private(path, json.dumps(tap._asdict()).encode())
            stack.callback(_remove, path)
            _hold(stack.enter_context(path.open()))
        yield tap


def running_taps() -> list[RunningTap]:
    return [tap for path in (state_dir() / "taps").glob("[0-9]*.json") if (tap := _read(path))]


def tap_on(port: int) -> RunningTap | None:
    return _read(listing_path(port))


def listing_path(port: int) -> Path:
    return state_dir() / "taps" / f"{port}.json"


def _read(path: Path) -> RunningTap | None:
    try:
        return RunningTap(**json.loads(path.read_bytes())) if _is_held(path) else None
    except (OSError, ValueError, TypeError):
        return None


def _remove(path: Path) -> None:
    with suppress(OSError):
        path.unlink()


if sys.platform == "win32":

    def _hold(file: IO[str]) -> None:
        """Windows locks an open file against renaming."""

    def _is_held(path: Path) -> bool:
        try:
            path.rename(path)
        except PermissionError:
            return True
        return False

else:
    import fcntl

    def _hold(file: IO[str]) -> None:
        fcntl.flock(file, fcntl.LOCK_EX)

    def _is_held(path: Path) -> bool:
        with path.open("rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return True
        return False
