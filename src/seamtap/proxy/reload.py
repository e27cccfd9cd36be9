"""A saved config takes effect with the next call. A broken or untrusted one leaves the last good one in force."""

import asyncio
from collections.abc import Callable

from seamtap.config.load import LoadedConfig, reload_config
from seamtap.privacy.layer import NotCloakedError
from seamtap.proxy.settings import Settings


class Reloader:
    def __init__(self, settings: Settings, on_reload: Callable[[], None]) -> None:
        self._settings, self._on_reload = settings, on_reload
        self._lock = asyncio.Lock()

    async def refresh(self) -> None:
        """Raises NotCloakedError while a saved file asks to hide something that seamtap cannot take from it."""
        settings = self._settings
        if settings.loaded.watch.has_changed():
            async with self._lock:
                if settings.loaded.watch.has_changed():
                    self._take(await asyncio.to_thread(reload_config, settings.loaded))
        if settings.loaded.privacy_is_incomplete and settings.cloaks:
            raise NotCloakedError("the `privacy` settings that were saved cannot be used.")

    def _take(self, new: LoadedConfig) -> None:
        settings, old = self._settings, self._settings.loaded
        settings.loaded = new
        if new.has_project_file:
            settings.project = settings.project or str(new.project)
        for notice in new.notices:
            if notice not in old.notices:
                settings.notify(notice)
        if new.problem and new.problem != old.problem:
            settings.notify(f"the last good config stays in force: {new.problem}")
        if changed := [str(path) for path, *version in _versions(new) if (path, *version) not in _versions(old)]:
            settings.notify(f"config reloaded from {' and '.join(changed)}")
        if changed or new.config != old.config:
            self._on_reload()


def _versions(loaded: LoadedConfig) -> list[tuple[object, ...]]:
    return [(file.path, file.written, file.trust and file.trust.digest) for file in loaded.files]
