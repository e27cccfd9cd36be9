"""Applying the retention while calls go on. A sweep can take seconds, so it has a thread of its own."""

import threading
import time
from contextlib import suppress

from seamtap.config.schema import Retention
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.scope import Scope
from seamtap.store.prune import prune
from seamtap.store.records import path_text
from seamtap.store.retention import retention_group_of, user_retention

_EVERY, _SLACK = 3600.0, 1 / 30


class Pruner:
    """Starts a sweep when one is due. Only the recorder's thread may use it."""

    def __init__(self) -> None:
        self._thread: threading.Thread | None = None
        self._pruned_at, self._pruned_by = float("-inf"), list[Retention]()
        self.bytes_written = 0  # since the last time

    def start_if_due(self, scopes: list[Scope]) -> None:
        retentions = [scope.config.retention for scope in scopes]
        has_grown = any(self.bytes_written > each.max_gb * 1e9 / 20 for each in retentions)
        is_due = has_grown or retentions != self._pruned_by or time.monotonic() - self._pruned_at > _EVERY
        if is_due and not (self._thread and self._thread.is_alive()):
            self._pruned_at, self._pruned_by, self.bytes_written = time.monotonic(), retentions, 0
            self._thread = threading.Thread(target=_prune, args=(scopes,), name="pruner", daemon=True)
            self._thread.start()

    def wait(self) -> None:
        if self._thread:
            self._thread.join()


def _prune(scopes: list[Scope]) -> None:
    for scope in scopes:
        try:
            with suppress(UserError):  # the next write reports it
                project = scope.project and path_text(scope.project)
                prune(user_retention(scope.loaded), retention_group_of(scope.loaded), project, _SLACK)
        except Exception as error:
            scope.notices.say_once("prune", f"calls go on, but old ones could not be deleted: {report_fault(error)}")
