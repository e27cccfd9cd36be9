"""One tap: a server on loopback, with the scopes that it serves, their pins and their recorder."""

import asyncio
import gc
import logging
import os
import socket
import sys
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar
from urllib.parse import urlsplit

from aiohttp import web

from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.notices import Notices
from seamtap.pins.call_pins import Pins
from seamtap.pins.store import PinStore
from seamtap.record.event_log import EventLog
from seamtap.record.recorder import Recorder
from seamtap.scope import Scope
from seamtap.server import control
from seamtap.server.mounts import Mount
from seamtap.server.relay import drop_invented_headers
from seamtap.server.reverse import ReverseProxy
from seamtap.upstream.pools import MAX_HEADER
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.http.urls import is_http_url, is_loopback, origin_of

T = TypeVar("T")

_GRACE = 2.5  # aiohttp waits this long twice for open calls


class Tap:
    """Serves one scope at its root, and any number of others at /~NAME. They share the stores and the recorder."""

    def __init__(self, root: Mount) -> None:
        self.run_id = os.urandom(6).hex()
        self._root, self._notices = root, root.scope.notices
        self._proxies: dict[str, ReverseProxy] = {}
        self._controls: dict[str, control.Control] = {}

    def add(self, name: str, mount: Mount) -> None:
        """Serves one more scope, once the tap has started."""
        _check_targets(mount, self._port)
        proxy = self._proxies[name] = ReverseProxy(mount, self.run_id, self._pins, self._recorder)
        if mount.token:
            self._controls[name] = control.Control(mount, self._recorder, self._port, proxy.refresh)

    async def start(self, sockets: list[socket.socket]) -> None:
        self._port = sockets[0].getsockname()[1]
        # The default has six threads on two cores, and calls that wait for a locked vault would take them all.
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(64))
        self._pins = Pins(PinStore(self._notices))
        self._recorder = Recorder(self.run_id, self._scopes, self._notices, [EventLog()])
        self.add("", self._root)
        app = web.Application(client_max_size=MAX_BODY)
        app.router.add_route("*", r"/{path:[\s\S]*}", self._handle)
        app.on_response_prepare.append(drop_invented_headers)
        self._runner = web.AppRunner(
            app,
            access_log=None,
            logger=_quiet_logger(self._notices),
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
        await asyncio.gather(*(proxy.close() for proxy in self._proxies.values()))
        await asyncio.to_thread(self._pins.store.close)
        await asyncio.to_thread(self._recorder.close)

    async def _handle(self, incoming: web.Request) -> web.StreamResponse:
        path = incoming.raw_path if incoming.raw_path.startswith("/") else incoming.rel_url.raw_path_qs
        name, _, rest = path[2:].partition("/")
        name, path = (name, f"/{rest}") if name and path[1] == "~" and name in self._proxies else ("", path)
        if path.startswith(control.PATH) and incoming.method == "POST" and name in self._controls:
            return await self._controls[name].handle(incoming, path.removeprefix(control.PATH))
        return await self._proxies[name].handle(incoming, path)

    def _scopes(self) -> list[Scope]:
        return [proxy.mount.scope for proxy in list(self._proxies.values())]


def run_loop(main: Coroutine[Any, Any, T]) -> T:
    sys.setswitchinterval(0.0005)  # the longest that a chunk waits for another thread to yield
    gc.set_threshold(5000)  # at 700, the events of one reply set off several collections that find nothing
    if sys.platform == "win32":
        return asyncio.run(main)
    import uvloop

    return uvloop.run(main)


def _check_targets(mount: Mount, port: int) -> None:
    for target in filter(None, (mount.target, *mount.routes.values())):
        if not is_http_url(target):
            raise UserError("the target is no HTTP address. Give a URL such as https://api.anthropic.com.")
        url = urlsplit(target)
        if url.port == port and (is_loopback(target) or url.hostname in ("0.0.0.0", "::")):
            raise UserError(
                f"the target {origin_of(target)} is seamtap itself. Give the provider's URL, or another --port."
            )


def _quiet_logger(notices: Notices) -> logging.Logger:
    """aiohttp would print tracebacks, which can quote a header, over the harness's screen."""

    class Handler(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            error = record.exc_info[1] if record.exc_info else None
            if error and not type(error).__module__.startswith("aiohttp"):
                notices.say(f"a call failed inside seamtap with {report_fault(error)}")

    logger = logging.Logger("seamtap", logging.ERROR)
    logger.addHandler(Handler())
    return logger
