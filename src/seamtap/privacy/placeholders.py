"""What a placeholder looks like, and which parts of a value one may stand for."""

import re
from collections.abc import Iterator

LOOKALIKE_KIND = "text"
LONGEST = 120  # with the longest label, and every underscore escaped

# Models change a placeholder's case, and escape its underscores for Markdown. No label holds "PII_", so no match can
# begin outside a placeholder and end inside it.
_BAR = r"\\{0,2}_"
_HEAD = rf"PII{_BAR}(?:(?!PII{_BAR})(?:[A-Z0-9]|{_BAR})){{1,32}}?{_BAR}"
_LOOSELY = re.IGNORECASE | re.ASCII

WRITTEN = re.compile(rf"{_HEAD}\d{{12}}", _LOOSELY)
UNFINISHED = re.compile(rf"P(?:I(?:I(?:\\{{1,2}}|{_BAR}[\w\\]*)?)?)?\Z", _LOOSELY)
_LOOKALIKE = re.compile(rf"{_HEAD}\d{{10,12}}|(?-i:PII_(?:SECRET|EMAIL|PHONE|CARD|IBAN|SSN)_)\d{{3,9}}", _LOOSELY)
_EXACT = re.compile(rb"PII_(?:(?!PII_)[A-Z0-9_]){1,32}?_\d{12}")

# What a model must see in order to quote a value correctly stays visible, and so does an escape, whole.
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|[nrt\\])"
_EDGE = r"""[^\s"'`\\$;&|<>()\x00-\x1f\ud800-\udfff]"""
_SECRET_PIECE = re.compile(rf"{_ESCAPE}|([\w\-.+/=]+)")
_OTHER_PIECE = re.compile(rf"{_ESCAPE}|({_EDGE}+(?: +{_EDGE}+)*)")


def placeholder(kind: str, digest: bytes) -> str:
    label = re.sub(r"[^A-Z0-9_]|\d{9,}", "", kind.upper()).replace("PII", "PRIVATE")[:32] or "VALUE"
    return f"PII_{label}_{int.from_bytes(digest[:12]) % 10**12:012d}"


def placeholders_in(data: bytes) -> set[str]:
    return {found.decode() for found in set(_EXACT.findall(data))}


def as_issued(written: str) -> str:
    return written.replace("\\", "").upper()


def lookalikes(text: str) -> Iterator[re.Match[str]]:
    """Placeholders, and whatever a model could take for one or make of one by dropping digits."""
    lowered, start = text.encode("ascii", "replace").lower(), 0  # several times as fast to search as by the pattern
    while (start := lowered.find(b"pii", start)) >= 0:
        if found := _LOOKALIKE.match(text, start):
            yield found
        start = found.end() if found else start + 3


def pieces(text: str, start: int, end: int, kind: str) -> list[tuple[int, int]]:
    """The stretches of a value that get one placeholder each."""
    pattern = _SECRET_PIECE if kind == "secret" else _OTHER_PIECE
    return [found.span() for found in pattern.finditer(text, start, end) if found[1]]
