"""The process that keeps one file of Python hooks loaded. Each call runs on a thread of its own.

Both ways, a message is a line `NUMBER WORD SIZE` and then that many bytes. The word is a function's name on the way
in, and `ok`, `block` or `error` on the way out. Message 0 tells whether the file loaded, and lists its functions.
An error's first line says what was raised where, and the rest is the exception's own message.
"""

import asyncio
import importlib.util
import inspect
import os
import signal
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import ModuleType
from typing import BinaryIO

from seamtap import Block
from seamtap.wire import jsonio

_MAX_THREADS = 64


class _Worker:
    def __init__(self, path: Path, answers: BinaryIO) -> None:
        self._path, self._answers = path, answers
        self._sending = threading.Lock()
        self._own = threading.local()

    def serve(self, requests: BinaryIO) -> None:
        try:
            module = self._load()
        except BaseException as error:
            self._send(0, "error", self._explain(error))
            return
        self._send(0, "ok", " ".join(name for name, value in vars(module).items() if callable(value)).encode())
        threads = ThreadPoolExecutor(_MAX_THREADS)
        while line := requests.readline():
            number, name, size = line.decode().split()
            threads.submit(self._call, module, int(number), name, requests.read(int(size)))

    def _load(self) -> ModuleType:
        sys.path.insert(0, str(self._path.parent))
        sys.dont_write_bytecode = True  # it would litter the user's project, and miss an edit within the second
        spec = importlib.util.spec_from_file_location("seamtap_hooks", self._path)
        if spec is None or spec.loader is None:
            raise ImportError("its name does not end in .py")
        module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
        return module

    def _call(self, module: ModuleType, number: int, name: str, data: bytes) -> None:
        try:
            envelope = jsonio.loads(data)
            answer = getattr(module, name)(envelope)
            if inspect.isawaitable(answer):
                # On a loop of this thread's, so that a function which blocks its loop stalls no other call.
                self._own.loop = getattr(self._own, "loop", None) or asyncio.new_event_loop()
                answer = self._own.loop.run_until_complete(answer)
            if answer is None and envelope == jsonio.loads(data):
                self._send(number, "ok", b"")
            else:
                self._send(number, "ok", jsonio.dumps(envelope if answer is None else answer))
        except Block as block:
            self._send(number, "block", str(block).encode(errors="replace"))
        except BaseException as error:
            self._send(number, "error", self._explain(error))

    def _explain(self, error: BaseException) -> bytes:
        lines = [
            frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(self._path)
        ]
        place = f" at {self._path.name}:{lines[-1]}" if lines else ""
        return f"it raised {type(error).__name__}{place}\n{str(error)[:500]}".encode(errors="replace")

    def _send(self, number: int, word: str, data: bytes) -> None:
        with self._sending:
            self._answers.write(f"{number} {word} {len(data)}\n".encode() + data)
            self._answers.flush()


def main() -> None:
    # The hooks may print and read as they like.
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    _Worker(Path(sys.argv[1]), answers).serve(requests)
    # seamtap is gone, and nobody is left to end a hook that hangs.
    if sys.platform != "win32":
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


if __name__ == "__main__":
    main()
