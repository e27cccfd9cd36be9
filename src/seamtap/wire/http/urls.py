"""Where a call goes: a target's URL plus the request's path."""

import re
from functools import lru_cache
from ipaddress import ip_address
from urllib.parse import urlsplit

from seamtap.wire.formats.registry import CHATGPT_BACKEND

_VERSION = re.compile(r"/v\d[a-z\d]*(?=[/?]|$)")
# The first step of the vendors' own paths. Any other path is not theirs to correct.
_UNVERSIONED = re.compile(
    r"/(chat/completions|completions|responses|messages|models|embeddings|moderations|files|batches|audio|images)(?=[/?]|$)"
)
_DEFAULT_PORTS = {"http": 80, "https": 443}


@lru_cache(256)
def upstream_url(target: str, path: str, usual_version: str) -> str:
    base = urlsplit(target)
    prefix = base.path.rstrip("/")
    if version := _VERSION.match(path):
        if prefix.endswith((version[0], urlsplit(CHATGPT_BACKEND).path)):
            path = path[version.end() :]
    elif not prefix and _UNVERSIONED.match(path):
        prefix = usual_version
    query = f"{'&' if '?' in path else '?'}{base.query}" if base.query else ""
    return f"{base.scheme}://{base.netloc}{prefix}{path}{query}"


@lru_cache(256)
def origin_of(url: str) -> str:
    """Scheme, host and port, with no user part."""
    parts = urlsplit(url)
    origin = f"{parts.scheme}://{parts.netloc.rpartition('@')[2].lower()}"
    return origin.removesuffix(f":{_DEFAULT_PORTS.get(parts.scheme)}")


@lru_cache(256)
def is_loopback(url: str) -> bool:
    try:
        host = urlsplit(url).hostname or ""
        return host.rstrip(".") == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def is_http_url(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in _DEFAULT_PORTS and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False
