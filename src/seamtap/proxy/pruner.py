"""Applying the retention while calls go on. A sweep can take seconds, so it has a thread of its own."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress

from seamtap.config.load import LoadedConfig
from seamtap.errors import UserError
from seamtap.proxy.settings import Settings
from seamtap.store.prune import prune
from seamtap.store.records import path_text
from seamtap.store.retention import scope_of, user_retention

_EVERY, _SLACK = 3600.0, 1 / 30


class Pruner:
    """For the recorder's thread."""

    def __init__(self, settings: Settings, on_fault: Callable[[Exception], None]) -> None:
        self._settings, self._on_fault = settings, on_fault
        self._thread: threading.Thread | None = None
        self._pruned_at, self._pruned_by = float("-inf"), settings.loaded.config.retention
        self.bytes_written = 0  # since the last time

    def start_if_due(self) -> None:
        loaded = self._settings.loaded
        retention = loaded.config.retention
        has_grown = self.bytes_written > retention.max_gb * 1e9 / 20
        is_due = has_grown or retention != self._pruned_by or time.monotonic() - self._pruned_at > _EVERY
        if is_due and not (self._thread and self._thread.is_alive()):
            self._pruned_at, self._pruned_by, self.bytes_written = time.monotonic(), retention, 0
            self._thread = threading.Thread(target=self._prune, args=(loaded,), name="pruner", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()

    def _prune(self, loaded: LoadedConfig) -> None:
        project = self._settings.project
        try:
            with suppress(UserError):  # the next write tells of it
                prune(user_retention(loaded), scope_of(loaded), project and path_text(project), _SLACK)
        except Exception as error:
            self._on_fault(error)
