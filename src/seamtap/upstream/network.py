"""Reaching a provider from inside a company's network."""

import os
import ssl
import sys
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass, proxy_bypass_environment  # type: ignore[attr-defined]

import certifi

from seamtap.notices import Notices
from seamtap.wire.http.urls import is_loopback


class Network:
    """The proxies and certificates that an environment names."""

    def __init__(self, environ: Mapping[str, str], notices: Notices) -> None:
        self._environ, self._notices = environ, notices
        # Sorted, so that a name in lower case wins, as in curl.
        pairs = ((name.lower(), value) for name, value in sorted(environ.items()))
        self._proxies = {name.removesuffix("_proxy"): value for name, value in pairs if name.endswith("_proxy")}
        self.proxy_for = lru_cache(256)(self._proxy_for)

    @cached_property
    def tls(self) -> ssl.SSLContext:
        """Trusts the system's roots, plus any that the user's variables name."""
        context = ssl.create_default_context()
        # Python 3.13 refuses roots without key identifiers, which curl and Node accept and TLS inspectors still issue.
        context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        # SSL_CERT_FILE replaces OpenSSL's own file, and on macOS there may be none.
        system_file = ssl.get_default_verify_paths().openssl_cafile
        context.load_verify_locations(system_file if os.path.isfile(system_file) else certifi.where())
        for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
            if path := self._environ.get(variable):
                try:
                    context.load_verify_locations(os.path.expanduser(path))
                except OSError as error:
                    cause = f"{path} is no readable file of PEM certificates ({error})"
                    self._notices.say(f"{variable} is ignored: {cause}.")
        return context

    def _proxy_for(self, origin: str) -> str | None:
        url, proxies = urlsplit(origin), self._proxies
        if url.scheme == "http" and is_loopback(origin):
            return None  # a proxy cannot reach it, and would be handed the keys in the clear
        if any(proxies.values()) or sys.platform not in ("darwin", "win32"):
            is_exempt = proxy_bypass_environment(url.netloc, proxies)
        else:  # the system's own settings
            proxies, is_exempt = getproxies(), proxy_bypass(url.netloc)
        proxy = proxies.get(url.scheme) or proxies.get("all")
        entries = proxies.get("no", "").replace(",", " ").split()
        if not proxy or is_exempt or any(_exempts(entry, url.hostname or "") for entry in entries):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str) -> bool:
    """The forms of NO_PROXY that curl or Node take and urllib does not."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry.startswith("*") and host.endswith(entry[1:].lower())
