"""Runs the tap beside the harness. The main thread stays free for signals."""

import io
import threading
from collections.abc import Callable
from socket import socket

from seamtap.launch.plan import Plan
from seamtap.proxy.running_taps import listed
from seamtap.proxy.settings import Notify, Settings

_MAX_HELD = 64 * 1024


class TapThread(threading.Thread):
    """Imports the server only now, while the harness starts. Its first calls wait in the sockets' backlog."""

    def __init__(self, plan: Plan, sockets: list[socket], notify: Notify, on_failure: Callable[[], None]) -> None:
        super().__init__(name="tap")
        self._settings = Settings(
            plan.loaded,
            target=plan.target,
            routes=plan.routes,
            project=plan.project,
            cloak=plan.cloak,
            token=plan.token,
            notify=notify,
        )
        self._sockets, self._harness_root = sockets, plan.harness_root
        self._on_failure = on_failure
        self._finished = threading.Event()
        self._outcome: str | Exception = ""

    def run(self) -> None:
        try:
            from seamtap.proxy.server import run_loop

            run_loop(self._serve())
        except Exception as error:
            self._outcome = error
            self._on_failure()

    def finish(self) -> str:
        """Write the pending records and return the run's id, or raise what stopped the tap."""
        self._finished.set()
        self.join()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def _serve(self) -> None:
        import asyncio

        from seamtap.proxy.server import Tap

        tap = Tap(self._settings)
        with listed(self._sockets[0].getsockname()[1], self._harness_root, self._settings.cloaks):
            await tap.start(self._sockets)
            self._outcome = tap.run_id
            await asyncio.to_thread(self._finished.wait)
            await tap.stop()


class HeldText(io.StringIO):
    """Stands in for stderr while the harness owns the screen."""

    def write(self, text: str) -> int:
        if self.tell() < _MAX_HELD:
            super().write(text)
        return len(text)
