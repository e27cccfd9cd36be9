"""A saved config takes effect with the next call. A broken one leaves the last good one in force."""

import asyncio
import os
from collections.abc import Callable

from seamtap.config.load import load_config
from seamtap.errors import UserError
from seamtap.proxy.settings import Settings


class Reloader:
    def __init__(self, settings: Settings, on_reload: Callable[[], None]) -> None:
        self._settings, self._on_reload = settings, on_reload
        self._watched = [str(path) for path in settings.loaded.watched]
        self._seen = self._versions()
        self._lock = asyncio.Lock()

    async def refresh(self) -> None:
        if self._versions() == self._seen:
            return
        async with self._lock:
            if (versions := self._versions()) != self._seen:
                await self._reload()
                self._seen = versions

    async def _reload(self) -> None:
        old = self._settings.loaded
        try:
            # Editors empty or move a file on their way to saving it, and a call in that moment must keep its guards.
            if any(not (file.path.is_file() and file.path.stat().st_size) for file in old.files):
                raise UserError(f"{old.path} is empty or gone. For no rules, save it as {{}}.")
            new = await asyncio.to_thread(load_config, old.path if old.explicit else None, ask=False)
        except (UserError, OSError) as error:
            self._settings.notify(f"the last good config stays in force: {error}")
            return
        if (new.config, new.path) != (old.config, old.path):
            self._settings.loaded = new
            self._settings.notify(f"config reloaded from {new.path}")
            self._on_reload()

    def _versions(self) -> list[tuple[int, int, int] | None]:
        return [_version(path) for path in self._watched]


def _version(path: str) -> tuple[int, int, int] | None:
    if not os.access(path, os.F_OK):  # most are absent, and each call waits for this; raising takes twice as long
        return None
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
