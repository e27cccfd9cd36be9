"""The HTTP side. Every request passes one gate, and every answer leaves with one set of headers.

The token is the first step of the path. A cookie would also go to every other server on this machine.
"""

import asyncio
import hmac
import time
from collections.abc import Callable, Mapping
from socket import socket

from aiohttp import web

from seamtap.errors import UserError
from seamtap.store.database import StoreError
from seamtap.store.reader import CallReader, read_calls
from seamtap.viewer import call_pages, record_pages, session_pages
from seamtap.viewer.pages import ASSETS, Answer, Query, asset, page

_PAGES: dict[str, Callable[[CallReader, Query], Answer]] = {
    "": record_pages.sessions,
    "pulse": record_pages.pulse,
    "next": record_pages.next_session,
    "search": record_pages.search,
    "usage": record_pages.usage,
    "session": session_pages.session,
    "call": call_pages.call,
    "body": call_pages.body,
    "curl": call_pages.curl,
}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src data:; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}
_LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_TICKET_SECONDS = 120
_REFUSAL = "Open the full link that seamtap printed. Each start of `seamtap view` makes a new one.\n"


def run(sockets: list[socket], token: str, ticket: str | None) -> None:
    """Serves the pages. `ticket` redirects to the token, once, and only at the start."""
    app = web.Application()
    app.router.add_get("/{path:.*}", _Gate(token, ticket).handle)
    app.on_response_prepare.append(_add_headers)
    web.run_app(app, sock=sockets, print=None, access_log=None, shutdown_timeout=0.5)


class _Gate:
    def __init__(self, token: str, ticket: str | None) -> None:
        self._token, self._ticket = token, ticket
        self._ticket_ends = time.monotonic() + _TICKET_SECONDS

    async def handle(self, request: web.Request) -> web.Response:
        given, slash, rest = request.raw_path.removeprefix("/").partition("/")
        if request.host.lower().rstrip("0123456789").removesuffix(":") not in _LOOPBACK_NAMES:
            raise web.HTTPForbidden(text=_REFUSAL)
        if self._ticket and _same(given, self._ticket) and time.monotonic() < self._ticket_ends:
            self._ticket = None
            raise web.HTTPFound(f"/{self._token}/{rest}")
        if not _same(given, self._token):
            raise web.HTTPForbidden(text=_REFUSAL)
        if not slash:
            raise web.HTTPFound(f"/{self._token}/")
        answer = await asyncio.to_thread(_answer, rest.partition("?")[0], request.query)
        headers = {"Location": answer.location} if answer.location else {}
        return web.Response(
            body=answer.body, status=answer.status, content_type=answer.content_type, charset="utf-8", headers=headers
        )


def _answer(name: str, query: Mapping[str, str]) -> Answer:
    if name in ASSETS:
        return Answer(asset(name).encode(), ASSETS[name])
    try:
        if name not in _PAGES:
            raise UserError("there is no such page.")
        with read_calls() as reader:
            return _PAGES[name](reader, Query(query))
    except UserError as error:
        return page("problem", status=503 if isinstance(error, StoreError) else 404, problem=str(error))


def _same(given: str, secret: str) -> bool:
    return given.isascii() and hmac.compare_digest(given, secret)


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
