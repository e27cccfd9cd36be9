"""Decides which requests are let in, and which upstream the harness meant."""

import asyncio
from dataclasses import replace

from aiohttp import web
from aiohttp.http import HttpProcessingError

from seamtap.call import Call
from seamtap.pipeline.errors import IncompleteRequestError
from seamtap.server.chain import HANDOVER
from seamtap.server.mounts import Mount
from seamtap.server.routes import CLOSED, VERTEX, vertex_url_for
from seamtap.upstream.target import Upstream
from seamtap.wire import encoding, jsonio
from seamtap.wire.formats.registry import endpoint_of, vendor_url
from seamtap.wire.http.messages import HttpRequest, end_to_end
from seamtap.wire.http.urls import is_loopback

_CLOSED = (
    "this provider cannot be tapped, and the conversation may be cloaked, so nothing was sent. "
    "Choose another provider, or start again with --no-cloak."
)


class RefusedError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def admit(incoming: web.Request, path: str, mount: Mount) -> Call:
    """Returns the call, still without its body. What is refused here is no call, and is not recorded."""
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
    target = hint = None
    if path.startswith("/~") and mount.routes:
        name, _, rest = path[2:].partition("/")
        if name == CLOSED:
            raise RefusedError(400, _CLOSED)
        if name not in mount.routes:
            raise RefusedError(404, "this address belongs to an earlier run. Start the harness again.")
        path, target, hint = f"/{rest}", mount.routes[name], mount.caller_hints.get(name)
        if name == VERTEX and not target:
            target = vertex_url_for(path)
    endpoint = endpoint_of(incoming.method, path.partition("?")[0], headers, mount.protocol)
    is_harness_base = bool(target and not mount.target)
    target = mount.target or target or vendor_url(endpoint.format, headers)
    sent_on = end_to_end(headers)
    sent_on.popall(HANDOVER, None)
    request = HttpRequest(incoming.method, path, sent_on, b"", endpoint, caller_hint=hint)
    upstream = Upstream(target, endpoint.format, is_harness_base=is_harness_base)
    return Call(mount.scope, request, upstream, cloaks=mount.scope.cloaks)


async def with_body(request: HttpRequest, incoming: web.Request) -> HttpRequest:
    """Reads the body. Raises LimitError, but one that is merely unreadable is the provider's to judge."""
    if (incoming.content_length or 0) > encoding.MAX_BODY:
        raise encoding.too_large()
    chunks, size = [], 0
    try:
        while chunk := await incoming.content.readany():
            chunks.append(chunk)
            size += len(chunk)
            if size > encoding.MAX_BODY:
                raise encoding.too_large()
    except (ConnectionError, HttpProcessingError, web.RequestPayloadError):
        raise IncompleteRequestError from None
    request = replace(request, body=b"".join(chunks))
    try:
        compressed = "content-encoding" in request.headers
        jsonio.screen_depth(await asyncio.to_thread(lambda: request.plain) if compressed else request.body)
    except jsonio.LimitError:
        raise
    except jsonio.UnreadableError:
        pass
    return request
