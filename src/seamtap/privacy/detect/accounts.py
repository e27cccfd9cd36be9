"""Card numbers, IBANs and US social security numbers."""

import re
from collections.abc import Iterator

from stdnum import luhn
from stdnum.iso7064 import mod_97_10
from stdnum.us import ssn

from seamtap.privacy.detect.batch import Finding
from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.reading import Cue, after, before

_CUE = Cue(
    r"\b[A-Z]{2}\d\d(?:[A-Z\d]{11,30}|(?:[ -][A-Z\d]{4}){2,7}(?:[ -][A-Z\d]{1,3})?)\b",
    r"\b[a-z]{2}\d\d[a-z]{0,4}\d{10}[a-z\d]*\b",
    r"\b(?:[2-6]\d{11,18}|1800\d{11}|[2-6]\d{3}(?:[ -]\d{4}){3}(?:[ -]\d{3})?|3\d{3}[ -]\d{6}[ -]\d{4,5})\b",
    r"\b\d{3}(?:-\d\d-|[ .]\d\d[ .]|\d\d)\d{4}\b",
)
_CARD_WORD = re.compile(
    rb"card(?<!discard)(?<!wildcard)(?!in)|credit|debit|visa|amex|maestro|cc\b(?<!\wcc)|pan\b(?<!\wpan)|cc_?n|karte|carte\b|tarjeta"
)
_BRANDS = re.compile(r"4\d{15}|(?:5[1-5]|2[2-7]|35|6[0245])\d{14}|3[47]\d{13}|3[068]\d{12}")
_WHOLE_LONG_NUMBER = re.compile(rb"(?<=\D)\d{12,}+(?=\D)")
_GROUP_BEFORE = re.compile(rb"(?<!-)\d[\dA-Fa-f]{3} $")
_GROUP_AFTER = re.compile(rb" \d[\dA-Fa-f]{3,4}\s\d")
_AN_ID = re.compile(rb"(?i)id\W{0,4}$")
_SSN_WORD = re.compile(rb"(?:ssn(?<![a-z]ssn)|social[ _-]?security|ss ?#)\D*$")
_GOES_ON_BEFORE = re.compile(rb"\w[.-]$|[/%\\]$|[^\n]\+$| -$")
_GOES_ON_AFTER = re.compile(rb"[.-]\d|-[a-f]|/\w")


def find_accounts(lines: Lines) -> Iterator[Finding]:
    for start, end in _CUE.spans(data := lines.data):
        number = data[start:end].translate(None, b" .-").decode()
        if number[0].isalpha():
            # The last group may be the next word.
            if _is_iban(number):
                yield Finding(start, end, "iban", "an IBAN")
            elif (shorter := data.rfind(b" ", start, end)) > 0 and _is_iban(number[: shorter + 1 - end]):
                yield Finding(start, shorter, "iban", "an IBAN")
        elif not stands_alone(lines, start, end):
            continue
        elif len(number) == 9:
            is_named = _SSN_WORD.search(before(data, start, 48).lower())
            if is_named or (data[start + 3] == ord("-") and ssn.is_valid(number)):
                yield Finding(start, end, "ssn", "a US social security number")
        elif _is_card(lines, start, end, number):
            yield Finding(start, end, "card", "a card number")
        elif end - start == 23 and _is_card(lines, start, end - 4, number[:16]):  # the rest is the security code
            yield Finding(start, end - 4, "card", "a card number")


def stands_alone(lines: Lines, start: int, end: int) -> bool:
    """Whether the digits are a number of their own, and no part of a decimal, an id or a path."""
    goes_on_before = _GOES_ON_BEFORE.search(lines.data, start - 2, start) and lines.at(start).start != start
    return not goes_on_before and not _GOES_ON_AFTER.match(lines.data, end)


def _is_card(lines: Lines, start: int, end: int, number: str) -> bool:
    data, around = lines.data, before(lines.data, start, 60) + after(lines.data, end, 30)
    is_named = _CARD_WORD.search(around.lower()) is not None
    if not (is_named or _BRANDS.fullmatch(number)) or len(set(number)) < 2 or not luhn.is_valid(number):
        return False
    is_grouped = len(number) < end - start
    return is_named or (not _is_in_a_series(data, start, end) and (is_grouped or not lines.at(start).is_code(start)))


def _is_in_a_series(data: bytes, start: int, end: int) -> bool:
    """One number in ten passes the checksum by chance. Its neighbours then fail it."""
    left, right = before(data, start, 200), after(data, end, 200)
    has_more_groups = data[start + 4] == ord(" ") and (_GROUP_BEFORE.search(left[-6:]) or _GROUP_AFTER.match(right))
    if has_more_groups or _AN_ID.search(left[-8:]):
        return True
    alike = (other for other in _WHOLE_LONG_NUMBER.findall(left + b" " + right) if len(other) == end - start)
    return not all(luhn.is_valid(other.decode()) for other in alike)


def _is_iban(number: str) -> bool:
    if len(number) < 15 or not mod_97_10.is_valid((number[4:] + number[:4]).upper()):
        return False
    from stdnum import iban  # reads its registry, which few requests need

    return bool(iban.is_valid(number, check_country=False))
