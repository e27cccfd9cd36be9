"""Reaching a hook by any of its three transports, within its time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from seamtap.config.rules import Hook
from seamtap.config.urls import without_credentials
from seamtap.rules.exec_hook import run_program
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.python_hook import Workers

Post = Callable[[str, bytes], Awaitable[tuple[int, bytes]]]  # raises HookError where it gets no reply


class Hooks:
    def __init__(self, post: Post, notify: Callable[[str], None]) -> None:
        self._post = post
        self._workers = Workers(notify)

    async def call(self, hook: Hook, folder: Path, envelope: bytes) -> bytes:
        """What the hook answered. Raises BlockedError or HookError."""
        worker = None
        try:
            async with asyncio.timeout(hook.timeout_ms / 1000):
                if hook.python:
                    worker, name = self._workers.find(hook.python, folder)
                    return await worker.call(name, envelope)
                if hook.exec:
                    return await run_program(hook.exec, folder, envelope)
                status, answer = await self._post(hook.http or "", envelope)
        except TimeoutError:
            if worker and not worker.is_loading:  # a slow import would never get to its end
                worker.retire()
            raise HookError(f"it took longer than {hook.timeout_ms} ms") from None
        if not 200 <= status < 300:
            raise BlockedError(answer.decode(errors="replace"))
        return answer

    def warm(self, hooks: Iterable[Hook], folder: Path) -> None:
        for hook in hooks:
            if hook.python:
                with suppress(HookError):  # the first call tells of it
                    self._workers.find(hook.python, folder)

    async def close(self) -> None:
        await self._workers.close()


def label_of(hook: Hook) -> str:
    transport = "python" if hook.python else "exec" if hook.exec else "http"
    return f"{transport} {without_credentials(hook.address or '')}"
