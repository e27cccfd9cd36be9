"""What is let in, and where it is bound."""

import asyncio
from dataclasses import replace

from aiohttp import web

from seamtap.proxy.chain import HANDOVER
from seamtap.proxy.routes import CLOSED, VERTEX, vertex_url_for
from seamtap.proxy.settings import Settings
from seamtap.wire import encoding, jsonio
from seamtap.wire.formats import endpoint_of, vendor_url
from seamtap.wire.http import HttpRequest, end_to_end
from seamtap.wire.urls import is_loopback

_CLOSED = (
    "this provider cannot be tapped, and the conversation may be cloaked, so nothing was sent. "
    "Choose another provider, or start again with --no-cloak."
)


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def admit(incoming: web.Request, settings: Settings) -> HttpRequest:
    """The request, still without its body. What is refused here is no call, and is not recorded."""
    headers = incoming.headers
    # A web page can reach loopback, by its address or through a name that it points there.
    if (
        not is_loopback("//" + headers.get("host", "localhost"))
        or not is_loopback(headers.get("origin", "//localhost"))
        or (headers.get("sec-fetch-site") == "cross-site" and "origin" not in headers)
    ):
        raise RefusedError(403, "only programs on this machine may call, at localhost or 127.0.0.1.")
    if "websocket" in headers.get("upgrade", "").lower():
        raise RefusedError(426, "WebSockets are not tapped. Use HTTP.")  # on 426, Codex falls back at once
    path, target, told = incoming.raw_path, None, None
    if not path.startswith("/"):
        path = incoming.rel_url.raw_path_qs
    if path.startswith("/~") and settings.routes:
        name, _, rest = path[2:].partition("/")
        if name == CLOSED:
            raise RefusedError(400, _CLOSED)
        if name not in settings.routes:
            raise RefusedError(404, "this address belongs to an earlier run. Start the harness again.")
        path, target, told = f"/{rest}", settings.routes[name], settings.told.get(name)
        if name == VERTEX and not target:
            target = vertex_url_for(path)
    endpoint = endpoint_of(incoming.method, path.partition("?")[0], headers, settings.protocol)
    own_target = bool(target and not settings.target)
    target = settings.target or target or vendor_url(endpoint.format, headers)
    sent_on = end_to_end(headers)
    sent_on.popall(HANDOVER, None)
    return HttpRequest(incoming.method, target, path, sent_on, b"", endpoint, own_target=own_target, told=told)


async def with_body(request: HttpRequest, incoming: web.Request) -> HttpRequest:
    """Raises LimitError. A body that is merely unreadable is the provider's to judge."""
    if (incoming.content_length or 0) > encoding.MAX_BODY:
        raise encoding.too_large()
    chunks, size = [], 0
    while chunk := await incoming.content.readany():
        chunks.append(chunk)
        size += len(chunk)
        if size > encoding.MAX_BODY:
            raise encoding.too_large()
    request = replace(request, body=b"".join(chunks))
    try:
        compressed = "content-encoding" in request.headers
        jsonio.screen_depth(await asyncio.to_thread(lambda: request.plain) if compressed else request.body)
    except jsonio.LimitError:
        raise
    except jsonio.UnreadableError:
        pass
    return request
