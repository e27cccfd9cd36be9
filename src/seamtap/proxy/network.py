"""Reaching a provider from inside a company's network."""

import os
import ssl
from contextlib import suppress
from functools import lru_cache
from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import certifi

from seamtap.proxy.settings import Notify
from seamtap.wire.urls import is_loopback


def tls_context(notify: Notify) -> ssl.SSLContext:
    """The system's roots, plus any that the user's variables name."""
    context = ssl.create_default_context()
    # Python 3.13 refuses roots without key identifiers, which curl and Node accept and TLS inspectors still issue.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    # SSL_CERT_FILE replaces OpenSSL's own file, and on macOS there may be none.
    system_file = ssl.get_default_verify_paths().openssl_cafile
    context.load_verify_locations(system_file if os.path.isfile(system_file) else certifi.where())
    for variable in ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS"):
        if path := os.environ.get(variable):
            try:
                context.load_verify_locations(os.path.expanduser(path))
            except OSError as error:
                notify(f"{variable} is ignored: {path} is no readable file of PEM certificates ({error}).")
    return context


@lru_cache(256)
def proxy_for(origin: str) -> str | None:
    url, proxies = urlsplit(origin), getproxies()
    if url.scheme == "http" and is_loopback(origin):
        return None  # a proxy cannot reach it, and would be handed the keys in the clear
    proxy = proxies.get(url.scheme) or proxies.get("all")
    exempt = any(_exempts(entry, url.hostname or "") for entry in proxies.get("no", "").replace(",", " ").split())
    if not proxy or exempt or proxy_bypass(url.netloc):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str) -> bool:
    """The forms of NO_PROXY that curl or Node take and urllib does not."""
    with suppress(ValueError):
        return ip_address(host) in ip_network(entry, strict=False)
    return entry.startswith("*") and host.endswith(entry[1:].lower())
