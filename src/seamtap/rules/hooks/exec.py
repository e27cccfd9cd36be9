"""A hook that is a program: the envelope on stdin, the answer on stdout."""

import asyncio
import os
import shlex
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from seamtap.config.hook_files import SCRIPT_SUFFIXES
from seamtap.rules.hooks import processes
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.wire.encoding import MAX_BODY


def command_of(line: str, folder: Path) -> list[str]:
    try:
        program, *args = map(os.path.expanduser, shlex.split(line, posix=os.name != "nt"))
    except ValueError:
        raise HookError("its command line is empty or has an open quote") from None
    return [str(folder / program) if (folder / program).is_file() and os.path.dirname(program) else program, *args]


def check_program(line: str, folder: Path, environ: Mapping[str, str]) -> None:
    """Raises HookError for the usual reasons why a program does not start."""
    program, *args = command_of(line, folder)
    if not (found := shutil.which(program, path=environ.get("PATH", os.defpath))):
        reason = "is not executable. Run `chmod +x` on it" if os.path.isfile(program) else "is not found"
        raise HookError(f"{program} {reason}")
    with suppress(OSError), open(found, "rb") as file:
        if (first := file.readline(512)).startswith(b"#!") and first.endswith(b"\r\n"):
            raise HookError(f"{program} has Windows line endings, so its first line names no program. Save it with LF")
    if args and args[0].endswith(SCRIPT_SUFFIXES) and not (folder / args[0]).exists():
        raise HookError(f"{folder / args[0]} is not found")


async def run_program(line: str, folder: Path, environ: Mapping[str, str], envelope: bytes) -> bytes:
    process = await processes.start(command_of(line, folder), folder, environ)
    assert process.stdin and process.stdout and process.stderr
    complaint = asyncio.create_task(_read(process.stderr))
    try:
        with suppress(RuntimeError, OSError):  # it ended without reading
            process.stdin.write(envelope)
            process.stdin.write_eof()
        answer, message, status = await _read(process.stdout), await complaint, await process.wait()
    except BaseException:
        processes.kill(process)
        complaint.cancel()
        raise
    finally:
        process.stdin.close()
    if status < 0:
        raise HookError(f"it was killed by signal {-status}")
    if status:
        check_program(line, folder, environ)  # an interpreter that finds no script has not said no
        raise BlockedError((message.strip() or answer).decode(errors="replace"))
    return answer


async def _read(stream: asyncio.StreamReader) -> bytes:
    data = bytearray()
    while chunk := await stream.read(2**20):
        data += chunk
        if len(data) > MAX_BODY:
            raise HookError(f"it printed more than {MAX_BODY >> 20} MB")
    return bytes(data)
