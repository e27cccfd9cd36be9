"""How values lie in a BLOB column."""

from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

from seamtap.store.database import StoreError
from seamtap.wire.encoding import zstd
from seamtap.wire.jsonio import Raw

T = TypeVar("T")

_LEVEL = 9  # a tenth smaller than the default, and still under a millisecond for a usual message


class DamagedError(StoreError):
    """One stored value cannot be read. The rest of the store is still good."""

    def __init__(self) -> None:
        super().__init__("a stored value is damaged, and cannot be read.")


def compress(data: Raw) -> bytes:
    return zstd.compress(data, _LEVEL)


def decompress(blob: bytes) -> bytes:
    try:
        return zstd.decompress(blob)
    except (zstd.ZstdError, TypeError) as error:
        raise DamagedError from error


def pack(value: msgspec.Struct) -> bytes:
    return compress(msgspec.json.encode(value))


def unpack(blob: bytes, kind: type[T]) -> T:
    try:
        return msgspec.json.decode(decompress(blob), type=kind)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise DamagedError from error


def or_none(read: Callable[..., T], blob: bytes | None, *args: Any) -> T | None:
    """Reads a value with `decompress` or `unpack`. Returns None if it is missing or damaged."""
    try:
        return read(blob, *args) if blob else None
    except DamagedError:
        return None
