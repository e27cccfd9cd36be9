"""Phone numbers: those whose form says so, and any other that the words beside it call one."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.accounts import stands_alone
from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.reading import Cue, Span, after, before

_BEFORE = (
    r"(?i:phone|\btel\b|telefon|mobile|\bcell\b|\bfax|\bdesk\b|whatsapp|\bsms\b|hotline|msisdn|\bdial\b|\bcontact\b"
    r"|\b(?:call|ring|text|reach)(?:ed)? (?:me|us|him|her|them|at|on)\b|\banswering\b|\bmessages? (?:to|on)\b"
    r"|\b(?:my|his|her) (?:\w+ )?number)"
)
_AFTER = r"(?i:office|fax|mobile|cell|home|work|phone)\b"
_CUE = Cue(
    r"\+\d[\d ().-]{6,20}\d",
    r"(?:\(\d{3}\) ?|\b\d{3}[-. ])\d{3}[-.]\d{4}",
    r"\(0\d{1,4}\) ?\d{3,4}[ -]?\d{3,4}\b|\b0\d(?:[ .]\d\d){4}\b|\b0\d{2,4} \d{3,4} ?\d{3,4}\b",
    rf"{_BEFORE}[a-zA-Z_ .'\"#:=>?,-]*\r?\n?[ (+]*\d[\d ().-]{{5}}",
    rf"\d[\d ().-]{{5}}\d[ (-]+{_AFTER}",
    r"\b(?i:call) \(?\d[\d ().-]{5}",
)
_NUMBER = re.compile(rb"\+?(?:\(\d{1,5}\)|\d++)(?:[ .-]?\(\d{1,5}\)|[ .-]\d++|(?<=\))\d++)*+")
_NUMBER_BACKWARDS = re.compile(rb"(?:[\d()+]|[ .-](?=[\d)]))*+")
_EXTENSION = re.compile(rb" ?(?:x|ext\.? ?)\d{1,6}\b")
_NORTH_AMERICAN = re.compile(
    rb"(?:(?:\+|00)?1[-. ]?)?(?:\([2-9]\d\d\) ?\d{3}[-. ]|[2-9]\d\d(?:-\d{3}-|\.\d{3}\.| \d{3}-))\d{4}"
)
_NATIONAL = re.compile(
    rb"\(0[1-9]\d{0,3}\) ?\d{3,4}[ -]?\d{3,4}"
    rb"|0[1-9](?:\.\d\d){4}|0[1-9]\d \d{3,4} \d{4}|0[1-9]\d\d \d{3} \d{3,4}|07\d{3} \d{6}"
)
_SOMETHING_ELSE = re.compile(
    rb"\d{4}([-.])\d\d\1\d\d(?: \d+)?|\d\d?([-.])\d\d?\2\d{4}|(?:19|20)\d\d-(?:19|20)\d\d"  # dates
    rb"|\d{1,3}(?:\.\d{1,3}){3}|\d+\.0\.[\d.]+|\+?\d+\.\d{1,8}|\d+\.\d+|\+?\d(?: \d)+"  # addresses, versions
)
_DIGIT = re.compile(rb"\d")
_NAMED_BEFORE = re.compile(rf"(?:{_BEFORE}[a-zA-Z_ .'\"#:=>?,-]{{0,24}}\r?\n? *(?<!\", )|\b(?i:call) )$".encode())
_NAMED_AFTER = re.compile(rf"[ (-]+{_AFTER}(?! [a-z])".encode())


def find_phones(lines: Lines) -> Iterator[Span]:
    data, done = lines.data, 0
    for cue, end in _CUE.spans(data):
        own = lines.at(end - 1).start
        own = own if data[own - 1] == ord("-") else 0  # grep's line number is no area code
        if not (digit := _DIGIT.search(data, max(cue, own), end)) or digit.start() < done:
            continue
        head = _NUMBER_BACKWARDS.match(before(data, digit.end(), min(24, digit.end() - own))[::-1])
        number = _NUMBER.search(data, digit.end() - (head.end() if head else 0), digit.start() + 40)
        assert number
        start, done = number.span()
        if extension := _EXTENSION.match(data, done):
            done = extension.end()
        if _is_phone(lines, start, done, number[0]):
            yield start, done


def _is_phone(lines: Lines, start: int, end: int, number: bytes) -> bool:
    data, digits = lines.data, number.translate(None, b"+ ().-")
    shortest = 8 if number.startswith(b"+") else 7
    if not shortest <= len(digits) <= 15 or len(set(digits)) < 3 or _SOMETHING_ELSE.fullmatch(number):
        return False
    if data[start - 1 : start].isalnum() or data[end : end + 1].isalnum() or data[end : end + 1] == b"_":
        return False
    if _NAMED_BEFORE.search(before(data, start, 48)) or _NAMED_AFTER.match(after(data, end, 12)):
        return True
    if not stands_alone(lines, start, end):
        return False
    if number.startswith(b"+"):
        return _is_international(number.decode())
    return bool(_NORTH_AMERICAN.fullmatch(number) or _NATIONAL.fullmatch(number))


def _is_international(number: str) -> bool:
    if re.fullmatch(r"\+\d{1,10}|\+\d+\.\d+|\+\d{4}-\d\d-\d\d.*", number):
        return False  # a signed number, or a line of a diff
    import phonenumbers  # 3 MB, which few requests need

    try:
        parsed = phonenumbers.parse(number)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number_with_reason(parsed) == phonenumbers.ValidationResult.IS_POSSIBLE
