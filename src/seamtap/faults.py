"""debug.log: where each internal fault happened. It holds no value, so it can go into a bug report as it is."""

import os
import time
import traceback
from contextlib import suppress

from seamtap.home import append_private, state_dir

_MAX_BYTES = 256 * 1024  # then it becomes debug.log.1
_MAX_FRAMES, _MAX_CAUSES = 60, 5


def report_fault(error: BaseException) -> str:
    """Logs the stack, and returns what to tell the user after "seamtap failed with"."""
    path = state_dir() / "debug.log"
    with suppress(OSError):
        if path.exists() and path.stat().st_size > _MAX_BYTES:
            path.replace(f"{path}.1")
        heading = f"{time.strftime('%Y-%m-%dT%H:%M:%S%z')} process {os.getpid()}"
        append_private(path, f"{heading}\n{_stack_of(error)}\n".encode())
    return f"{type(error).__name__}. Please report this, with {path}"


def _stack_of(error: BaseException) -> str:
    """An exception's message and a line of source can both quote a secret, so neither is written."""
    lines: list[str] = []
    cause: BaseException | None = error
    for _ in range(_MAX_CAUSES):
        if cause is None:
            break
        lines.append(f"{'caused by ' * bool(lines)}{type(cause).__module__}.{type(cause).__qualname__}\n")
        for frame, number in list(traceback.walk_tb(cause.__traceback__))[-_MAX_FRAMES:]:
            lines.append(f"  {frame.f_globals.get('__name__', '?')}:{number} in {frame.f_code.co_qualname}\n")
        cause = cause.__cause__ or cause.__context__
    return "".join(lines)
