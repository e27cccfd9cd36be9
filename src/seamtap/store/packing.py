"""How values lie in a BLOB column."""

from typing import TypeVar

import msgspec

from seamtap.wire.encoding import zstd
from seamtap.wire.jsonio import Raw

T = TypeVar("T")

_LEVEL = 9  # a tenth smaller than the default, and still under a millisecond for a usual message


def compress(data: Raw) -> bytes:
    return zstd.compress(data, _LEVEL)


def decompress(blob: bytes) -> bytes:
    return zstd.decompress(blob)


def pack(value: msgspec.Struct) -> bytes:
    return compress(msgspec.json.encode(value))


def unpack(blob: bytes, kind: type[T]) -> T:
    return msgspec.json.decode(decompress(blob), type=kind)
