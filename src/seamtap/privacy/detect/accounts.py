"""Card numbers, IBANs and US social security numbers."""

import re
from collections.abc import Iterator

from stdnum import luhn
from stdnum.iso7064 import mod_97_10
from stdnum.us import ssn

from seamtap.privacy.detect.reading import Cue, Span, after, before, is_in_code, line_before

_CARD_CUE = Cue(r"\b(?:\d{12,19}|\d{4}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|\d{4}[ -]\d{6}[ -]\d{4,5})\b")
_CARD_WORD = re.compile(
    rb"(?i)(?<!dis)(?<!wild)card(?!in)|credit|debit|visa|amex|maestro|\b(?:cc|pan)\b|cc_?n|\bpay|karte|carte|tarjeta"
)
_BRANDS = re.compile(r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_LONG_NUMBER = re.compile(rb"\d{12,}")

_IBAN_CUE = Cue(
    r"\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?:[ -][A-Z\d]{4}){2,7}(?:[ -][A-Z\d]{1,3})?)\b",
    r"\b[a-z]{2}\d\d[a-z]{0,4}\d{10}[a-z\d]*\b",
)

_SSN_CUE = Cue(
    r"\b\d{3}-\d\d-\d{4}\b", r"(?i:\bssn|_ssn|social[ _-]?security)[^\d\n\x01]*\n?\d{3}[ .]?\d\d[ .]?\d{4}\b"
)


def find_cards(data: bytes) -> Iterator[Span]:
    for start, end in _CARD_CUE.spans(data):
        if not stands_alone(data, start, end):
            continue
        digits = data[start:end].translate(None, b" -").decode()
        is_grouped = len(digits) < end - start
        if is_grouped and len(digits) == 19 and not luhn.is_valid(digits):
            digits, end = digits[:16], end - 4  # the rest is the security code
        is_named = _CARD_WORD.search(before(data, start, 60) + after(data, end, 30))
        if not (is_named or _BRANDS.fullmatch(digits)) or len(set(digits)) < 2 or not luhn.is_valid(digits):
            continue
        if is_named or (not _is_in_a_series(data, start, end) and (is_grouped or not is_in_code(data, start))):
            yield start, end


def _is_in_a_series(data: bytes, start: int, end: int) -> bool:
    """One number in ten passes the checksum by chance. Its neighbours then fail it."""
    if re.search(rb"\d $", before(data, start, 2)) and re.match(rb" \d{4}", after(data, end, 5)):
        return True
    others = _LONG_NUMBER.findall(
        before(data, start, 200).lstrip(b"0123456789") + b" " + after(data, end, 200).rstrip(b"0123456789")
    )
    return not all(luhn.is_valid(other.decode()) for other in others) or bool(
        re.search(rb"(?i)id\W{0,4}$", line_before(data, start, 8))
    )


def find_ibans(data: bytes) -> Iterator[Span]:
    for start, end in _IBAN_CUE.spans(data):
        # The last group may be the next word.
        for last in (end, start + max(data[start:end].rfind(b" "), 0)):
            if _is_iban(data[start:last].translate(None, b" -").decode().upper()):
                yield start, last
                break


def _is_iban(number: str) -> bool:
    if len(number) < 15 or not mod_97_10.is_valid(number[4:] + number[:4]):
        return False
    from stdnum import iban  # reads its registry, which few requests need

    return bool(iban.is_valid(number, check_country=False))


def find_ssns(data: bytes) -> Iterator[Span]:
    for cue, end in _SSN_CUE.spans(data):
        match = re.search(rb"\d{3}\D?\d\d\D?\d{4}$", data[end - 11 : end])
        assert match
        start = end - len(match[0])
        is_named = 0 < start - cue < 40 or re.search(rb"(?i)(?<![a-z])ssn|social", before(data, start, 40))
        if is_named or (start == cue and stands_alone(data, start, end) and ssn.is_valid(match[0].decode())):
            yield start, end


def stands_alone(data: bytes, start: int, end: int) -> bool:
    """Whether the digits are a number of their own, and no part of a decimal, an id or a path."""
    left, right = data[max(0, start - 2) : start], data[end : end + 2]
    return not (re.search(rb"\w[.-]$|[/%\\+]$|^ -$", left) and left != b"\n+") and not re.match(
        rb"[.-]\d|-[a-f]|/\w", right
    )
