"""Sending a request on, with nothing added, over pooled connections."""

import base64
import os
import re
import ssl
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import aiohttp
from aiohttp.abc import AbstractStreamWriter
from yarl import URL

from seamtap.scope import Scope
from seamtap.upstream.errors import BrokeOffError, StaleConnectionError, UnreachableError
from seamtap.upstream.network import Network
from seamtap.upstream.pools import Pools, SocksError, on_reused_connection
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.http.messages import Headers, HttpReply, HttpRequest, end_to_end
from seamtap.wire.http.urls import origin_of

_COPIED_UP_TO = 64 * 1024


class HttpClient:
    """Sends for one scope, since proxies and certificates come from its environment."""

    def __init__(self, scope: Scope) -> None:
        self._network, self._pools = Network(scope.environ, scope.notices), Pools()

    async def send(self, url: str, request: HttpRequest, closing: AsyncExitStack, *, reuse: bool = True) -> HttpReply:
        """Sends it once, and with `reuse` off on a new connection. Raises UnreachableError."""
        response = await self._request(request.method, url, request.headers, request.body, reuse)
        await closing.enter_async_context(response)
        has_framing = "content-length" in response.headers or "transfer-encoding" in response.headers
        headers = end_to_end(response.headers)
        return HttpReply(response.status, headers, _chunks_of(response), response.reason, not has_framing)

    async def post(self, url: str, body: bytes) -> tuple[int, bytes]:
        """Posts JSON, as to a hook, and returns the status and the whole answer. Raises UnreachableError."""
        request = "POST", str(URL(url)), Headers({"content-type": "application/json"}), body
        try:
            response = await self._request(*request, reuse=True)
        except StaleConnectionError:
            response = await self._request(*request, reuse=False)
        answer = bytearray()
        try:
            async with response:
                async for chunk in _chunks_of(response):
                    answer += chunk
                    if len(answer) > MAX_BODY:
                        raise UnreachableError(f"it answered with more than {MAX_BODY >> 20} MB")
        except BrokeOffError:
            raise UnreachableError("its answer broke off") from None
        return response.status, bytes(answer)

    async def close(self) -> None:
        await self._pools.close()

    async def _request(
        self, method: str, address: str, headers: Headers, body: bytes, reuse: bool
    ) -> aiohttp.ClientResponse:
        if not "".join(headers.values()).isascii():
            headers = Headers((name, _as_utf8(value)) for name, value in headers.items())
        url, origin = URL(address, encoded=True), origin_of(address)
        if url.raw_user or url.raw_password:
            headers = headers.copy()
            login = base64.b64encode(f"{url.user or ''}:{url.password or ''}".encode()).decode()
            headers.setdefault("Authorization", f"Basic {login}")
            url = url.with_user(None)
        proxy = self._network.proxy_for(origin)
        is_socks = bool(proxy and proxy.lower().startswith("socks"))
        on_reused_connection.set(False)
        try:
            return await self._pools.session(proxy if is_socks else None, reuse).request(
                method,
                url,
                headers=headers,
                data=_Body(body) if body else None,
                allow_redirects=False,
                proxy=None if is_socks else proxy,
                ssl=self._network.tls if url.scheme == "https" else True,
            )
        except (aiohttp.ClientError, OSError, ValueError) as error:
            is_stale = isinstance(error, aiohttp.ServerDisconnectedError | OSError) and on_reused_connection.get()
            raise (StaleConnectionError if is_stale else UnreachableError)(_explain(origin, proxy, error)) from error


async def _chunks_of(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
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


def _explain(origin: str, proxy: str | None, error: Exception) -> str:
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
    through = f" through the proxy {origin_of(proxy)}" if proxy else ""
    return f"cannot reach {origin}{through}: {cause}."
