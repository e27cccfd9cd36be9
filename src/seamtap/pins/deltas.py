"""A pin stores how the provider's form differs from the harness's, since the harness sends its own again each turn."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Any

from seamtap.wire import jsonio
from seamtap.wire.encoding import zstd
from seamtap.wire.model import Block

_TAG, _CHECK = b"\x01", 8  # no JSON begins with this byte
_WORTH_IT = 256  # bytes
_LONG_STRING = 1000


def as_delta(data: bytes, base: bytes) -> bytes:
    """Compresses JSON against `base`. A short one stays whole."""
    if min(len(data), len(base)) < _WORTH_IT:
        return data
    window = min(27, max(10, (len(base) + len(data)).bit_length()))
    parameter = zstd.CompressionParameter
    options: dict[int, int] = {parameter.window_log: window, parameter.enable_long_distance_matching: len(base) > 2**17}
    return _head(base) + zstd.compress(data, options=options, zstd_dict=zstd.ZstdDict(base, is_raw=True).as_prefix)


def is_delta(stored: bytes) -> bool:
    return stored.startswith(_TAG)


def from_delta(stored: bytes, base: bytes) -> bytes | None:
    """Reverses `as_delta`. Returns None if the delta was made from another base."""
    if not stored.startswith(head := _head(base)):
        return None
    return zstd.decompress(stored[len(head) :], zstd_dict=zstd.ZstdDict(base, is_raw=True).as_prefix)


def echoed_text(block: Block) -> bytes:
    """Returns as much of a reply's block as every harness sends back unchanged, in JSON's spelling.

    Harnesses add default arguments, reorder them, and drop trailing spaces and a command's leading `cd`.
    """
    if block.kind != "tool_call":
        return jsonio.dumps(block.text.strip())
    long = (text.strip().splitlines()[1:] or [text[-_LONG_STRING // 2 :].strip()] for text in _long(block.input))
    return jsonio.dumps(sorted("\n".join(map(str.rstrip, lines)) for lines in long))


def _long(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from _long(each)
    elif isinstance(value, str) and len(value) >= _LONG_STRING:
        yield value


def _head(base: bytes) -> bytes:
    return _TAG + sha256(base).digest()[:_CHECK]
