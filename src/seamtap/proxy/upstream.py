"""Sending a request on, with nothing added, over pooled connections."""

import base64
import os
import re
import ssl
from collections.abc import AsyncIterator
from contextvars import ContextVar
from functools import cached_property
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from aiohttp.connector import Connection
from yarl import URL

from seamtap.proxy.network import proxy_for, tls_context
from seamtap.proxy.settings import Notify
from seamtap.rules.outcomes import HookError
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.formats import endpoint_of
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.urls import origin_of

# A model may think in silence for many minutes, so only connecting has a deadline.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30)
_NOT_INVENTED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")
_COPIED_UP_TO = 64 * 1024
MAX_HEADER = 64 * 1024

_on_reused_connection = ContextVar("on_reused_connection", default=False)


class UnreachableError(Exception):
    """No reply began. The message names the origin and the cause."""


class BrokeOffError(Exception):
    """The reply began and did not end."""


class _Pool(aiohttp.TCPConnector):
    def __init__(self) -> None:
        super().__init__(limit=0, keepalive_timeout=60)
        self._used: WeakSet[Any] = WeakSet()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        _on_reused_connection.set(False)
        connection = await super().connect(*args, **kwargs)
        _on_reused_connection.set(connection.protocol in self._used)
        self._used.add(connection.protocol)
        return connection


class Upstream:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._session = aiohttp.ClientSession(
            connector=_Pool(),
            timeout=_TIMEOUT,
            cookie_jar=aiohttp.DummyCookieJar(),
            auto_decompress=False,
            skip_auto_headers=_NOT_INVENTED,
            max_line_size=MAX_HEADER,
            max_field_size=MAX_HEADER,
        )

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._notify)

    async def send(self, request: HttpRequest) -> aiohttp.ClientResponse:
        origin, headers = origin_of(request.target), request.headers
        if not "".join(headers.values()).isascii():
            headers = Headers((name, _as_utf8(value)) for name, value in headers.items())
        url = URL(request.url, encoded=True)
        if url.raw_user or url.raw_password:
            headers = headers.copy()
            login = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            headers.setdefault("Authorization", f"Basic {login}")
            url = url.with_user(None)
        while True:
            try:
                return await self._session.request(
                    request.method,
                    url,
                    headers=headers,
                    data=_payload(request.body),
                    allow_redirects=False,
                    proxy=proxy_for(origin),
                    ssl=self._tls if url.scheme == "https" else True,
                )
            except (aiohttp.ClientError, OSError, ValueError) as error:
                # A provider may close a pooled connection just as it is used again.
                dropped = isinstance(error, aiohttp.ServerDisconnectedError | OSError)
                if not (dropped and _on_reused_connection.get()):
                    raise UnreachableError(_explain(origin, error)) from error

    async def post_to_hook(self, url: str, envelope: bytes) -> tuple[int, bytes]:
        address, headers = URL(url), Headers({"content-type": "application/json"})
        target = f"{address.scheme}://{address.raw_authority}"
        endpoint = endpoint_of("POST", "", headers)
        request = HttpRequest("POST", target, address.raw_path_qs, headers, envelope, endpoint, own_target=True)
        answer = bytearray()
        try:
            async with await self.send(request) as response:
                async for chunk in chunks_of(response):
                    answer += chunk
                    if len(answer) > MAX_BODY:
                        raise HookError(f"it answered with more than {MAX_BODY >> 20} MB")
                return response.status, bytes(answer)
        except (UnreachableError, BrokeOffError) as error:
            raise HookError(str(error).removesuffix(".") or "its answer broke off") from None

    async def close(self) -> None:
        await self._session.close()


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await response.content.readany():
            yield chunk
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        # aiohttp reports the break ahead of bytes that came before it, and has no public way to get those.
        if last := response.content._read_nowait(-1):
            yield last
        raise BrokeOffError from error


def _as_utf8(value: str) -> str:
    """Node writes headers in Latin-1. aiohttp writes only UTF-8, and would drop those letters."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), value)


class _Body(aiohttp.BytesPayload):
    """aiohttp warns of large bytes, for fear of compressing them on the loop, which is never done here."""

    def __init__(self, body: bytes) -> None:
        super().__init__(b"")
        self._value, self._size = body, len(body)

    async def write_with_length(self, writer: AbstractStreamWriter, content_length: int | None) -> None:
        if len(self._value) > _COPIED_UP_TO:
            writer.send_headers()  # or aiohttp copies the body, to join it to them
        await super().write_with_length(writer, content_length)


def _payload(body: bytes) -> aiohttp.Payload | None:
    return _Body(body) if body else None


def _explain(origin: str, error: Exception) -> str:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        reason = getattr(error.certificate_error, "verify_message", error.certificate_error)
        cause = (
            f"its certificate is not trusted ({reason}). If your network inspects TLS, set SSL_CERT_FILE to its root"
        )
    elif isinstance(error, aiohttp.ClientHttpProxyError):
        cause = f"the proxy answered {error.status}"
    elif isinstance(error, aiohttp.ClientConnectorDNSError):
        cause = f"the name {error.host} is not known"
    elif isinstance(error, aiohttp.ClientSSLError):
        cause = f"TLS failed ({error.strerror})"
    elif isinstance(error, TimeoutError):
        cause = "connecting took too long"
    elif isinstance(error, aiohttp.ServerDisconnectedError):
        cause = "it closed the connection without a reply"
    elif isinstance(error, OSError):
        cause = os.strerror(error.errno) if error.errno else str(error)
    elif isinstance(error, aiohttp.ClientResponseError):
        cause = "its reply is not HTTP"
    else:
        cause = f"the request is not valid ({type(error).__name__})"  # its own words would quote the URL
    through = f" through the proxy {origin_of(proxy)}" if (proxy := proxy_for(origin)) else ""
    return f"cannot reach {origin}{through}: {cause}."
