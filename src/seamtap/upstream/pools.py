"""Connection pools: one for direct calls and HTTP proxies, and one for each SOCKS proxy."""

from contextvars import ContextVar
from functools import cache
from typing import Any
from weakref import WeakSet

import aiohttp
from aiohttp.connector import Connection
from yarl import URL

MAX_HEADER = 64 * 1024

# A model may think in silence for many minutes, so only connecting has a deadline.
_TIMEOUT = aiohttp.ClientTimeout(total=None, connect=30)
_NOT_INVENTED = ("Accept", "Accept-Encoding", "Content-Type", "User-Agent")

on_reused_connection = ContextVar("on_reused_connection", default=False)


class _Pool(aiohttp.TCPConnector):
    """Tells the sending task whether its connection has been used before."""

    def __init__(self, **options: Any) -> None:
        super().__init__(limit=0, **options)
        self._used: WeakSet[Any] = WeakSet()

    async def connect(self, *args: Any, **kwargs: Any) -> Connection:
        on_reused_connection.set(False)
        connection = await super().connect(*args, **kwargs)
        on_reused_connection.set(connection.protocol in self._used)
        self._used.add(connection.protocol)
        return connection


class Pools:
    def __init__(self) -> None:
        self._sessions: dict[tuple[str | None, bool], aiohttp.ClientSession] = {}

    def session(self, socks_proxy: str | None, reuse: bool) -> aiohttp.ClientSession:
        """With `reuse` off, every request gets a new connection."""
        if (session := self._sessions.get((socks_proxy, reuse))) is None:
            options = {"keepalive_timeout": 60} if reuse else {"force_close": True}
            session = self._sessions[socks_proxy, reuse] = aiohttp.ClientSession(
                connector=_socks_pool()(URL(socks_proxy), **options) if socks_proxy else _Pool(**options),
                timeout=_TIMEOUT,
                cookie_jar=aiohttp.DummyCookieJar(),
                auto_decompress=False,
                skip_auto_headers=_NOT_INVENTED,
                max_line_size=MAX_HEADER,
                max_field_size=MAX_HEADER,
            )
        return session

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


class SocksError(aiohttp.ClientError):
    """A SOCKS proxy cannot be reached, or refused."""


@cache
def _socks_pool() -> Any:
    """Made on first use, since few need the library and every start would wait for it."""
    import aiohttp_socks as socks

    class SocksPool(_Pool, socks.ProxyConnector):
        def __init__(self, proxy: URL, **options: Any) -> None:
            super().__init__(
                proxy_type=socks.ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else socks.ProxyType.SOCKS5,
                host=proxy.host,
                port=proxy.port or 1080,
                username=proxy.user,
                password=proxy.password,
                rdns=proxy.scheme != "socks4",  # the proxy looks names up, wherever its protocol can
                **options,
            )

        async def connect(self, *args: Any, **kwargs: Any) -> Connection:
            try:
                return await super().connect(*args, **kwargs)
            except (socks.ProxyError, socks.ProxyConnectionError, socks.ProxyTimeoutError, EOFError) as error:
                raise SocksError(str(error)) from error

    return SocksPool
