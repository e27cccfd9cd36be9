"""Reaching a hook by any of its three transports, within its time."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from pathlib import Path

from yarl import URL

from seamtap.config.loaded import ConfigFile, LoadedRule
from seamtap.config.rules import Hook
from seamtap.config.urls import without_credentials
from seamtap.rules.hooks.exec import check_program, run_program
from seamtap.rules.hooks.python import Workers
from seamtap.rules.outcomes import BlockedError, HookError, UntrustedCodeError
from seamtap.scope import Scope
from seamtap.upstream.errors import UnreachableError

Post = Callable[[str, bytes], Awaitable[tuple[int, bytes]]]  # raises UnreachableError

_LONGEST_START = 10.0


class Hooks:
    def __init__(self, post: Post, scope: Scope) -> None:
        self._post, self._environ = post, scope.environ
        self._workers = Workers(scope)

    async def call(self, hook: Hook, file: ConfigFile, envelope: bytes) -> bytes:
        """What the hook answered. Raises BlockedError or HookError."""
        worker = None
        try:
            async with asyncio.timeout(hook.timeout_ms / 1000):
                if hook.python:
                    worker, name = self._workers.find(hook.python, file.folder, _trusted_code(hook, file))
                    return await worker.call(name, envelope)
                if hook.exec:
                    if _trusted_code(hook, file) is None:
                        raise UntrustedCodeError
                    return await run_program(hook.exec, file.folder, self._environ, envelope)
                status, answer = await self._post(hook.http or "", envelope)
        except TimeoutError:
            if worker and not worker.is_loading:  # a slow import would never get to its end
                worker.retire()
            raise HookError(f"it took longer than {hook.timeout_ms} ms") from None
        except UnreachableError as error:
            raise HookError(str(error).removesuffix(".")) from None
        if not 200 <= status < 300:
            raise BlockedError(answer.decode(errors="replace"))
        return answer

    def preload(self, rules: Iterable[LoadedRule]) -> None:
        for each in rules:
            for hook in each.rule.hooks:
                if hook.python:
                    with suppress(HookError):  # the first call tells of it
                        self._workers.find(hook.python, each.file.folder, _trusted_code(hook, each.file))

    async def try_to_start(self, hook: Hook, file: ConfigFile) -> None:
        """Raises HookError. It gives the hook no envelope, and runs no program."""
        try:
            async with asyncio.timeout(max(hook.timeout_ms / 1000, _LONGEST_START)):
                if hook.python:
                    worker, name = self._workers.find(hook.python, file.folder, _trusted_code(hook, file))
                    await worker.ready(name)
                elif hook.exec:
                    check_program(hook.exec, file.folder, self._environ)
                else:
                    url = URL(hook.http or "")
                    (await asyncio.open_connection(url.host, url.port))[1].close()
        except TimeoutError:
            raise HookError("it takes too long to start") from None
        except OSError:
            raise HookError("nothing answers at its address") from None

    async def close(self) -> None:
        await self._workers.close()


def _trusted_code(hook: Hook, file: ConfigFile) -> dict[Path, str] | None:
    """Asked each time that a hook is to run, since a pull can come in the middle of a call."""
    return file.trust.trusted_code(hook) if file.trust else {}


def label_of(hook: Hook) -> str:
    transport = "python" if hook.python else "exec" if hook.exec else "http"
    return f"{transport} {without_credentials(hook.address or '')}"
