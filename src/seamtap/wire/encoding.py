"""Content encodings, undone piece by piece under a limit on the result."""

import sys
import zlib
from collections.abc import Callable

import brotli

from seamtap.wire.jsonio import LimitError, UnreadableError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ["MAX_BODY", "Decoder", "decode", "known_encodings", "too_large", "zstd"]

MAX_BODY = 128 * 2**20  # four times the most that Anthropic accepts

_KNOWN = ("gzip", "x-gzip", "deflate", "zstd", "br")
_Step = Callable[[bytes, int], bytes]


def too_large() -> LimitError:
    return LimitError(f"it is larger than {MAX_BODY >> 20} MB after decompression")


class Decoder:
    def __init__(self, content_encoding: str) -> None:
        names = [name.strip() for name in content_encoding.lower().split(",")]
        self._steps = [_step(name) for name in reversed(names) if name not in ("", "identity")]
        self._room = MAX_BODY

    def feed(self, chunk: bytes) -> bytes:
        for step in self._steps:
            try:
                chunk = step(chunk, self._room + 1)
            except (zlib.error, zstd.ZstdError, brotli.error) as error:
                raise UnreadableError(f"it does not match its content-encoding ({error})") from None
            if len(chunk) > self._room:
                break
        self._room -= len(chunk)
        if self._room < 0:
            raise too_large()
        return chunk


def decode(body: bytes, content_encoding: str) -> bytes:
    return Decoder(content_encoding).feed(body) if content_encoding else body


def known_encodings(content_encoding: str) -> str:
    """Leaves out a label such as `utf-8` or `none`, which clients ignore in a reply."""
    return ",".join(name for name in content_encoding.lower().split(",") if name.strip() in _KNOWN)


def _step(name: str) -> _Step:
    if name in ("gzip", "x-gzip"):
        return _frames(lambda: zlib.decompressobj(zlib.MAX_WBITS | 32))
    if name == "deflate":
        return _inflating()
    if name == "zstd":
        return _frames(zstd.ZstdDecompressor)
    if name == "br":
        decompressor = brotli.Decompressor()
        return lambda chunk, most: bytes(decompressor.process(chunk, output_buffer_limit=most))
    raise UnreadableError(f"its content-encoding {name!r} is unknown")


def _inflating() -> _Step:
    """Some servers send deflate with no header, and clients accept that."""
    inflate: _Step | None = None

    def step(chunk: bytes, most: int) -> bytes:
        nonlocal inflate
        if inflate is None and chunk:
            has_header = chunk[0] & 0x0F == zlib.DEFLATED or chunk[0] == 0x1F  # zlib's, or gzip's
            inflate = _frames(lambda: zlib.decompressobj(zlib.MAX_WBITS | 32 if has_header else -zlib.MAX_WBITS))
        return inflate(chunk, most) if inflate else b""

    return step


def _frames(start: Callable[[], "zlib._Decompress | zstd.ZstdDecompressor"]) -> _Step:
    """gzip and zstd may come as several frames in a row, and a decompressor reads only one."""
    current = start()

    def step(chunk: bytes, most: int) -> bytes:
        nonlocal current
        pieces = []
        while chunk and most > 0:
            if current.eof:
                current = start()
            pieces.append(current.decompress(chunk, most))
            most -= len(pieces[-1])
            chunk = current.unused_data
        return b"".join(pieces)

    return step
