"""Sending a request on, with nothing added, over pooled connections."""

import base64
import os
import re
import ssl
from collections.abc import AsyncIterator
from functools import cached_property

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from seamtap.proxy.network import proxy_for, tls_context
from seamtap.proxy.pools import Pools, SocksError, on_reused_connection
from seamtap.proxy.settings import Notify
from seamtap.rules.outcomes import HookError
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.formats import endpoint_of
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.urls import origin_of

_COPIED_UP_TO = 64 * 1024


class UnreachableError(Exception):
    """No reply began. The message names the origin and the cause."""


class BrokeOffError(Exception):
    """The reply began and did not end."""


class StaleConnectionError(UnreachableError):
    """A pooled connection ended with no reply. Most likely the provider had closed it just as it was used again."""


class Upstream:
    def __init__(self, notify: Notify) -> None:
        self._notify = notify
        self._pools = Pools()

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return tls_context(self._notify)

    async def send(self, request: HttpRequest, reuse: bool = True) -> aiohttp.ClientResponse:
        """Sends it once. With `reuse` off, on a new connection."""
        origin, headers = origin_of(request.target), request.headers
        if not "".join(headers.values()).isascii():
            headers = Headers((name, _as_utf8(value)) for name, value in headers.items())
        url = URL(request.url, encoded=True)
        if url.raw_user or url.raw_password:
            headers = headers.copy()
            login = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            headers.setdefault("Authorization", f"Basic {login}")
            url = url.with_user(None)
        proxy = proxy_for(origin)
        is_socks = bool(proxy and proxy.lower().startswith("socks"))
        on_reused_connection.set(False)
        try:
            return await self._pools.session(proxy if is_socks else None, reuse).request(
                request.method,
                url,
                headers=headers,
                data=_Body(request.body) if request.body else None,
                allow_redirects=False,
                proxy=None if is_socks else proxy,
                ssl=self._tls if url.scheme == "https" else True,
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            is_stale = isinstance(error, aiohttp.ServerDisconnectedError | OSError) and on_reused_connection.get()
            raise (StaleConnectionError if is_stale else UnreachableError)(_explain(origin, error)) from error

    async def post_to_hook(self, url: str, envelope: bytes) -> tuple[int, bytes]:
        address, headers = URL(url), Headers({"content-type": "application/json"})
        target = f"{address.scheme}://{address.raw_authority}"
        endpoint = endpoint_of("POST", "", headers)
        request = HttpRequest("POST", target, address.raw_path_qs, headers, envelope, endpoint, own_target=True)
        answer = bytearray()
        try:
            try:
                response = await self.send(request)
            except StaleConnectionError:
                response = await self.send(request, reuse=False)
            async with response:
                async for chunk in chunks_of(response):
                    answer += chunk
                    if len(answer) > MAX_BODY:
                        raise HookError(f"it answered with more than {MAX_BODY >> 20} MB")
                return response.status, bytes(answer)
        except (UnreachableError, BrokeOffError) as error:
            raise HookError(str(error).removesuffix(".") or "its answer broke off") from None

    async def close(self) -> None:
        await self._pools.close()


async def chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    try:
        while chunk := await response.content.readany():
            yield chunk
    except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
        # aiohttp reports the break ahead of bytes that came before it, and gives those only once it is cleared.
        response.content.set_exception(None)  # type: ignore[arg-type]
        if last := response.content.read_nowait():
            yield last
        raise BrokeOffError from error


def _as_utf8(value: str) -> str:
    """Node writes headers in Latin-1. aiohttp writes only UTF-8, and would drop those letters."""
    return re.sub("[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) - 0xDC00), value)


class _Body(aiohttp.Payload):
    """aiohttp's own payload warns of large bytes, and copies them to join them to the headers."""

    def __init__(self, body: bytes) -> None:
        super().__init__(body)
        self._body = body

    @property
    def size(self) -> int:
        return len(self._body)

    def decode(self, encoding: str = "utf-8", errors: str = "strict") -> str:
        return self._body.decode(encoding, errors)

    async def write(self, writer: AbstractStreamWriter) -> None:
        if len(self._body) > _COPIED_UP_TO:
            writer.send_headers()
        await writer.write(self._body)


def _explain(origin: str, error: Exception) -> str:
    if isinstance(error.__cause__, ssl.SSLCertVerificationError):
        reason = error.__cause__.verify_message
        cause = (
            f"its certificate is not trusted ({reason}). If your network inspects TLS, set SSL_CERT_FILE to its root"
        )
    elif isinstance(error, aiohttp.ClientHttpProxyError):
        cause = f"the proxy answered {error.status}"
    elif isinstance(error, SocksError):
        cause = f"the SOCKS proxy failed ({error})"
    elif isinstance(error, aiohttp.ClientConnectorDNSError):
        cause = f"the name {error.host} is not known"
    elif isinstance(error.__cause__, ssl.SSLError):
        cause = f"TLS failed ({error.__cause__.strerror})"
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
