"""One tap: a server on loopback, its upstream connections and its recorder."""

import asyncio
import gc
import logging
import os
import socket
import sys
from collections.abc import Coroutine
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aiohttp import web

from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.proxy import control
from seamtap.proxy.path import CallPath
from seamtap.proxy.pools import MAX_HEADER
from seamtap.proxy.recorder import Recorder
from seamtap.proxy.relay import drop_invented_headers
from seamtap.proxy.settings import Notify, Settings
from seamtap.proxy.upstream import Upstream
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.urls import is_http_url, is_loopback, origin_of

T = TypeVar("T")

_GRACE = 2.5  # aiohttp waits this long twice for open calls


class Tap:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.run_id = os.urandom(6).hex()

    async def start(self, sockets: list[socket.socket]) -> None:
        settings, port = self.settings, sockets[0].getsockname()[1]
        for target in filter(None, (settings.target, *settings.routes.values())):
            _check_target(target, port)
        self._upstream = Upstream(settings.notify)
        self._recorder = Recorder(self.run_id, settings)
        self._path = CallPath(settings, self._upstream, self._recorder)
        app = web.Application(client_max_size=MAX_BODY)
        if settings.token:
            app.router.add_post(control.PATH, control.Control(settings, self._recorder, port, self._path.reload).handle)
        app.router.add_route("*", r"/{path:[\s\S]*}", self._path.handle)
        app.on_response_prepare.append(drop_invented_headers)
        self._runner = web.AppRunner(
            app,
            access_log=None,
            logger=_quiet_logger(settings.notify),
            handler_cancellation=True,
            auto_decompress=False,
            shutdown_timeout=_GRACE,
            max_line_size=MAX_HEADER,
            max_field_size=MAX_HEADER,
            read_bufsize=2**22,
        )
        await self._runner.setup()
        for each in sockets:
            await web.SockSite(self._runner, each, backlog=1024).start()

    async def stop(self) -> None:
        """Let open calls finish for a few seconds, then write every pending record."""
        await self._runner.cleanup()
        await self._path.drain()
        await self._upstream.close()
        await asyncio.to_thread(self._recorder.close)


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    sys.setswitchinterval(0.0005)  # the longest that a chunk waits for another thread to yield
    gc.set_threshold(5000)  # at 700, the events of one reply set off several collections that find nothing
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def _check_target(target: str, port: int) -> None:
    if not is_http_url(target):
        raise UserError("the target is no HTTP address. Give a URL such as https://api.anthropic.com.")
    url = urlsplit(target)
    if url.port == port and (is_loopback(target) or url.hostname in ("0.0.0.0", "::")):
        raise UserError(
            f"the target {origin_of(target)} is seamtap itself. Give the provider's URL, or another --port."
        )


def _quiet_logger(notify: Notify) -> logging.Logger:
    """aiohttp would print tracebacks, which can quote a header, over the harness's screen."""

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            if error and not type(error).__module__.startswith("aiohttp"):
                notify(f"a call failed inside seamtap with {report_fault(error)}")

    logger = logging.Logger("seamtap", logging.ERROR)
    logger.addHandler(Notices())
    return logger
