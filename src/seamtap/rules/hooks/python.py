"""A hook that is a Python function. It runs in a process of its own, which alone can be ended when it hangs."""

import asyncio
import itertools
import os
import sys
from contextlib import suppress
from pathlib import Path

from seamtap.rules.hooks import processes
from seamtap.rules.outcomes import BlockedError, HookError, UntrustedCodeError
from seamtap.scope import Scope


class Worker:
    """The process for one version of one file."""

    def __init__(self, path: Path, folder: Path, code: dict[Path, str], scope: Scope) -> None:
        self.version = _version(path), code
        self.is_retired = False
        self._path, self._scope = path, scope
        self._numbers = itertools.count(1)
        self._process: asyncio.subprocess.Process | None = None
        self._loaded: asyncio.Future[tuple[bytes, bytes]] = asyncio.get_running_loop().create_future()
        self._waiting = {0: self._loaded}
        self.running = asyncio.create_task(self._run(folder))

    async def ready(self, name: str) -> None:
        if name not in _answer(*await asyncio.shield(self._loaded)).decode().split():
            raise HookError(f"{self._path.name} has no function {name}")

    async def call(self, name: str, envelope: bytes) -> bytes:
        await self.ready(name)
        if not self._process or not self._process.stdin or self.running.done():
            raise HookError("its process ended")
        number = next(self._numbers)
        answer = self._waiting[number] = asyncio.get_running_loop().create_future()
        try:
            with suppress(RuntimeError, OSError):  # its end is noticed where its answers are read
                self._process.stdin.write(f"{number} {name} {len(envelope)}\n".encode() + envelope)
            return _answer(*await answer)
        finally:
            self._waiting.pop(number, None)
            self._end_if_idle()

    def retire(self) -> None:
        """End the process once the calls that it is still serving are over."""
        self.is_retired = True
        self._end_if_idle()

    @property
    def is_loading(self) -> bool:
        return not self._loaded.done()

    def _end_if_idle(self) -> None:
        if self.is_retired and not self._waiting.keys() - {0}:
            self.running.cancel()

    async def _run(self, folder: Path) -> None:
        ending = b"its process ended"
        try:
            # -P keeps a project's own json.py or seamtap/ from standing in for ours.
            argv = [sys.executable, "-P", "-m", "seamtap.rules.hooks.worker", str(self._path)]
            process = self._process = await processes.start(argv, folder, self._scope.environ)
            assert process.stdout and process.stderr and process.stdin
            printing = asyncio.create_task(self._pass_on(process.stderr))
            try:
                await self._read_answers(process.stdout)
            finally:
                processes.kill(process)
                process.stdin.close()
                printing.cancel()
                await process.wait()
        except HookError as error:
            ending = str(error).encode()
        finally:
            self.is_retired = True
            for waiting in self._waiting.values():
                if not waiting.done():
                    waiting.set_result((b"error", ending))

    async def _read_answers(self, answers: asyncio.StreamReader) -> None:
        with suppress(asyncio.IncompleteReadError):
            while line := await answers.readline():
                number, word, size = line.split()
                data = await answers.readexactly(int(size))
                if (waiting := self._waiting.pop(int(number), None)) and not waiting.done():
                    waiting.set_result((word, data))

    async def _pass_on(self, printed: asyncio.StreamReader) -> None:
        while text := await printed.read(2**16):
            for line in text.decode(errors="replace").splitlines():
                self._scope.notices.say(f"{self._path.name}: {line}")


class Workers:
    def __init__(self, scope: Scope) -> None:
        self._scope = scope
        self._current: dict[tuple[Path, Path], Worker] = {}
        self._running: set[asyncio.Task[None]] = set()

    def find(self, address: str, folder: Path, code: dict[Path, str] | None) -> tuple[Worker, str]:
        """The worker for `file.py:function`, started anew if its code was saved, and the function's name.

        `code` is the hashes of its trusted files. With None they await trust, and only a running worker will do.
        """
        file, _, name = address.rpartition(":")
        path = Path(os.path.normpath(folder / os.path.expanduser(file)))
        worker = self._current.get((path, folder))
        if code is None:
            if worker is None or worker.is_retired or worker.is_loading:
                raise UntrustedCodeError
        elif worker is None or worker.is_retired or worker.version != (_version(path), code):
            if worker:
                worker.retire()
            worker = self._current[path, folder] = Worker(path, folder, code, self._scope)
            self._running.add(worker.running)
            worker.running.add_done_callback(self._running.discard)
        return worker, name

    async def close(self) -> None:
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def _answer(word: bytes, data: bytes) -> bytes:
    if word == b"ok":
        return data
    text = data.decode(errors="replace")
    raise BlockedError(text) if word == b"block" else HookError(*text.split("\n", 1))


def _version(path: Path) -> tuple[int, int]:
    try:
        status = path.stat()
    except OSError as error:
        raise HookError(f"{path} cannot be read ({error.strerror})") from None
    return status.st_mtime_ns, status.st_size
