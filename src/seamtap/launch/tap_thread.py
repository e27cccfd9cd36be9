"""Runs the tap beside the harness. The main thread stays free for signals."""

import io
import os
import threading
from collections.abc import Callable
from socket import socket

from seamtap.launch.plan import Plan
from seamtap.notices import Notices
from seamtap.scope import Scope
from seamtap.server.running_taps import listed

_MAX_HELD = 64 * 1024


class TapThread(threading.Thread):
    """Imports the server only now, while the harness starts. Its first calls wait in the sockets' backlog."""

    def __init__(
        self, plan: Plan, sockets: list[socket], notify: Callable[[str], None], on_failure: Callable[[], None]
    ) -> None:
        super().__init__(name="tap")
        self._plan, self._notify = plan, notify
        self._sockets = sockets
        self._on_failure = on_failure
        self._finished = threading.Event()
        self._outcome: str | Exception = ""

    def run(self) -> None:
        try:
            from seamtap.server.app import run_loop

            run_loop(self._serve())
        except Exception as error:
            self._outcome = error
            self._on_failure()

    def finish(self) -> str:
        """Writes the pending records and returns the run's id, or raises what stopped the tap."""
        self._finished.set()
        self.join()
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    async def _serve(self) -> None:
        import asyncio

        from seamtap.server.app import Tap
        from seamtap.server.mounts import Mount

        plan, environ = self._plan, {**os.environ, **self._plan.tap_env}
        scope = Scope(
            plan.loaded,
            environ,
            plan.project,
            plan.cloak,
            is_launched=True,
            notices=Notices(self._notify),
            use=plan.use.name if plan.use else None,
        )
        tap = Tap(Mount(scope, plan.target, routes=plan.routes, token=plan.token))
        with listed(self._sockets[0].getsockname()[1], plan.harness_root, scope.cloaks):
            await tap.start(self._sockets)
            self._outcome = tap.run_id
            await asyncio.to_thread(self._finished.wait)
            await tap.stop()


class BufferedStderr(io.StringIO):
    """Stands in for stderr while the harness owns the screen."""

    def write(self, text: str) -> int:
        if self.tell() < _MAX_HELD:
            super().write(text)
        return len(text)
