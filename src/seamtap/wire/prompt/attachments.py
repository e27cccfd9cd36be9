"""Reads and changes the text of a file that a request carries as base64 or as a data URL.

The bytes decide what is text, since clients send source code as `application/octet-stream` and SVG as an image.
"""

import codecs
import re
from base64 import b64decode, b64encode, urlsafe_b64encode
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote_to_bytes

from seamtap.wire.jsonio import Raw, as_object, as_text

_DATA_URL = re.compile(r"data:[^,]{0,300}?(;base64)?,", re.IGNORECASE)
_NOT_BASE64 = re.compile(r"[^\w+/=\s-]", re.ASCII)
_SAMPLE = 1024  # characters, which spare decoding a whole image
_UTF16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}
_CONTROLS = bytes(set(range(1, 32)) - set(b"\a\b\t\n\v\f\r\x1b"))  # NUL is half of UTF-16 with no byte order mark
_NAME_KEYS = ("filename", "displayName", "display_name", "title")


def with_changed_text(encoded: str, change: Callable[[str], str]) -> str:
    """Returns `encoded` itself where it is a link, a binary file, or a text that `change` leaves alone."""
    url = _DATA_URL.match(encoded)
    head, is_base64 = (url[0], bool(url[1])) if url else ("", True)
    decode = _from_base64 if is_base64 else unquote_to_bytes
    try:
        if not _is_text(decode(encoded[len(head) : len(head) + _SAMPLE])):
            return encoded
        data = decode(payload := encoded[len(head) :])
    except ValueError:
        return encoded
    if not _is_text(data):
        return encoded
    text, charset = _decoded(data)
    if (changed := change(text)) == text:
        return encoded
    data = changed.encode(charset, "surrogatepass")
    if not is_base64:
        return head + quote(data)
    return head + (urlsafe_b64encode if "-" in payload or "_" in payload else b64encode)(data).decode()


def may_have_attachments(json: Raw) -> bool:
    return any(key in bytes(json) for key in (b'"data"', b'"data:', b'"file_data"'))


def file_name(node: Any) -> str | None:
    """Returns the name that a block gives its attachment."""
    holders = (as_object(node), *map(as_object, as_object(node).values()))
    return next(filter(None, (as_text(holder.get(key)) for holder in holders for key in _NAME_KEYS)), None)


def _from_base64(text: str) -> bytes:
    """Takes either alphabet, line breaks and missing padding, as providers do."""
    if _NOT_BASE64.search(text):
        raise ValueError("not base64")
    digits = "".join(text.split()).rstrip("=")
    return b64decode(digits[: len(digits) - (len(digits) % 4 == 1)] + "==", altchars=b"-_")


def _is_text(data: bytes) -> bool:
    if data.startswith(b"%PDF"):  # it may be all ASCII, but it counts its own bytes
        return False
    return data[:2] in _UTF16 or len(data) - len(data.translate(None, _CONTROLS)) <= len(data) // 200


def _decoded(data: bytes) -> tuple[str, str]:
    charset = _UTF16.get(data[:2], "utf-8")
    try:
        return data.decode(charset, "surrogatepass"), charset
    except UnicodeDecodeError:
        return data.decode("latin-1"), "latin-1"  # which gives every byte back
