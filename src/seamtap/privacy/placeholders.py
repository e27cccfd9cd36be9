"""What a placeholder looks like, and which parts of a value one may stand for."""

import re
from collections.abc import Iterator

LOOKALIKE_KIND = "text"
BUILT_IN_LABELS = ("SECRET", "EMAIL", "PHONE", "CARD", "IBAN", "SSN")
EXAMPLE = "PII_SECRET_204719385560"  # in the note to the model; it stands for nothing
DIGITS = 12
LONGEST = 120  # with the longest label, and every underscore escaped

# Models change a placeholder's case, and escape its underscores for Markdown. No label holds "PII_", so no match can
# begin outside a placeholder and end inside it.
_BAR = r"\\{0,2}_"
_HEAD = rf"PII{_BAR}(?:(?!PII{_BAR})(?:[A-Z0-9]|{_BAR})){{1,32}}?{_BAR}"
_LOOSELY = re.IGNORECASE | re.ASCII

WRITTEN = re.compile(rf"{_HEAD}\d{{12}}", _LOOSELY)
UNFINISHED = re.compile(rf"P(?:I(?:I(?:\\{{1,2}}|{_BAR}[\w\\]*)?)?)?\Z", _LOOSELY)
NEARLY_WRITTEN = re.compile(rf"{_HEAD}\d{{3,}}", _LOOSELY)
_LABEL = f"(?:{'|'.join(BUILT_IN_LABELS)})"
# A longer number, such as the time in `pii_export_20270104171400`, counts only after a head that seamtap could write.
_LOOKALIKE = re.compile(
    rf"(?=PII{_BAR}{_LABEL}{_BAR}\d|(?-i:PII_[A-Z])){_HEAD}\d{{10,12}}|{_HEAD}\d{{10,12}}(?!\d)|(?-i:PII_{_LABEL}_)\d{{3,9}}",
    _LOOSELY,
)
_EXACT = re.compile(rb"(PII_(?:(?!PII_)[A-Z0-9_]){1,32}?_\d{12})(\d?)")

# What a model must see in order to quote or escape a value stays visible, and so does an escape of ASCII, whole.
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|[nrt\\])"
_WIDE_ESCAPE = r"\\{1,8}u(?!00[0-7])[0-9a-fA-F]{4}"
_EDGE = rf"""(?:[^\s"'`\\$;&|<>()/\x00-\x1f\ud800-\udfff]|{_WIDE_ESCAPE})"""
_SECRET_PIECE = re.compile(rf"((?:[\w\-.=]++|{_WIDE_ESCAPE})+)|{_ESCAPE}")
_LINE_OF_KEY = re.compile(rf"((?:[\w\-.+/=]++|{_WIDE_ESCAPE})+)|{_ESCAPE}")
_OTHER_PIECE = re.compile(rf"({_EDGE}+(?: +{_EDGE}+)*)|{_ESCAPE}")
_SEVERAL_LINES = re.compile(r"\n|\\n")
_BASE64_LINE = re.compile(r"[A-Za-z\d+/]{64}(?:\r?\n|\\+n)[\s\d]*[A-Za-z\d+/]{20}|-----(?:BEGIN|END)")
_WRAPPED_WIDTHS = (64, 70, 76)  # of PEM, OpenSSH and MIME


def placeholder(kind: str, digest: bytes) -> str:
    label = re.sub(r"[^A-Z0-9_]|\d{9,}", "", kind.upper()).replace("PII", "PRIVATE")[:32] or "VALUE"
    return f"PII_{label}_{int.from_bytes(digest[:12]) % 10**12:012d}"


def placeholders_in(data: bytes) -> set[str]:
    """Returns each placeholder, and where a digit follows it, the two together as well."""
    return {each.decode() for name, digit in set(_EXACT.findall(data)) for each in (name, name + digit)}


def placeholders_written_in(text: str) -> set[str]:
    """Returns them as they were issued, however a model spelled them."""
    return set(map(as_issued, WRITTEN.findall(text)))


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
    """Returns the stretches of a value that get one placeholder each."""
    pattern = _OTHER_PIECE
    if kind == "secret":
        # Nobody puts a key's lines into a URL, and a model copies one placeholder a line more surely than four.
        pattern = _LINE_OF_KEY if _is_wrapped(text, start, end) else _SECRET_PIECE
    return [found.span() for found in pattern.finditer(text, start, end) if found[1]]


def _is_wrapped(text: str, start: int, end: int) -> bool:
    """Whether a value is a block of base64 lines, or one line of such a block."""
    if end - start > _WRAPPED_WIDTHS[-1]:
        return bool(_SEVERAL_LINES.search(text, start, end))
    return end - start in _WRAPPED_WIDTHS and bool(_BASE64_LINE.search(text, max(0, start - 90), end + 90))
