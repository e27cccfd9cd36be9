"""Tokens that their own form gives away, by Kingfisher's rules.

Its validation and revocation go online: never use them.
"""

import threading
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from seamtap.home import cache_dir, private_dir
from seamtap.privacy.detect.reading import Span

if TYPE_CHECKING:
    from kingfisher_sdk import Scanner

# These match more than the value, or documentation's values too. Our own finders cover their ground.
_LEFT_OUT = (
    "generic-credential-uri",
    "mongodb-connection-string",
    "private-key",
    "curl-auth-header",
    "curl-auth-user",
    "kubernetes-secret-yaml",
    "gcp-service-account",
    "gcp-application-default-credentials",
    "hashicorp-tf-password",
)
# Kingfisher reads small inputs twice as fast as large ones. The overlap is longer than any token.
_STEP, _OVERLAP = 1 << 18, 1 << 14
_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=private_dir(cache_dir() / "kingfisher")))


def find_vendor_tokens(data: bytes) -> Iterator[Span]:
    with _loading:
        scanner = _load()
    for at in range(0, len(data), _STEP):
        first = max(0, at - _OVERLAP)
        for finding in scanner.scan(data[first : at + _STEP + _OVERLAP]):
            if finding.visible and finding.rule_id.partition(".")[2] not in _LEFT_OUT:
                start, end = (first + finding.location[side] for side in ("start_offset", "end_offset"))
                if at <= start < at + _STEP:
                    yield start, end
