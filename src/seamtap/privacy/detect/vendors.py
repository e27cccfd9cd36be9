"""Tokens that their own form gives away, by Kingfisher's rules. Its validation and revocation go online: never use them."""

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
_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner

    return Scanner(Rules(cache_dir=private_dir(cache_dir() / "kingfisher")))


def find_vendor_tokens(data: bytes) -> Iterator[Span]:
    with _loading:
        scanner = _load()
    for finding in scanner.scan(data):
        if finding.visible and finding.rule_id.partition(".")[2] not in _LEFT_OUT:
            place = finding.location
            yield place["start_offset"], place["end_offset"]
