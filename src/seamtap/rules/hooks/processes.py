"""Starting a hook's process, and ending it with all its children."""

import asyncio
import os
import signal
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from seamtap.rules.outcomes import HookError


async def start(argv: list[str], folder: Path, environ: Mapping[str, str]) -> Process:
    env = {name: value for name, value in environ.items() if name != "SEAMTAP_KEY"}
    try:
        # In a session of its own, Ctrl+C in the harness does not reach it, and it cannot draw on the terminal.
        return await asyncio.create_subprocess_exec(
            *argv, stdin=PIPE, stdout=PIPE, stderr=PIPE, cwd=folder, env=env, start_new_session=True, limit=2**20
        )
    except OSError as error:
        raise HookError(f"it cannot be started ({error.strerror})") from None


def kill(process: Process) -> None:
    with suppress(ProcessLookupError, PermissionError):
        if sys.platform == "win32":
            process.kill()
        else:
            os.killpg(process.pid, signal.SIGKILL)
