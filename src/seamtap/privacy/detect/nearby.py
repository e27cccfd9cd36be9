"""The last resort, for forms that no other finder knows: what looks like a secret, near a word that speaks of one."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from enum import Enum, auto

from seamtap.privacy.detect.literals import Literal, read_literal, whole
from seamtap.privacy.detect.reading import SURE_MARGIN, Cue, Span, after, before, is_in_code, line_after, line_before
from seamtap.privacy.detect.values import Shape, shape_of
from seamtap.privacy.detect.words import word_set

_ABROAD = ("密码", "密碼", "口令", "パスワード", "비밀번호", "пароль", "Пароль", "hasło", "şifre", "lösenord", "heslo")
_PASSWORD = "|".join(
    [
        r"(?i:assw(?:or)?[dt]|pass(?:phrase|code)|\b(?:pwd?|creds?|auth|log ?in|logged in|sign ?in|log on)\b|\bpass[:=]"
        r"|credential|authenticat|secret|basic_?auth|_auth\b|(?:protected|encrypted|unlock\w*|decrypt\w*)(?: \w+)? with)",
        *("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in _ABROAD),
    ]
)
_TOKEN = r"(?i:(?:api|access|auth|bearer|licen[sc]e|private|signing|encryption)[ _-]?(?:key|token)|\btoken\b|\bkey\b)"
# These count nothing, which would multiply the states that RE2 has to keep.
_JUMBLE = r"\d[a-zA-Z]+\d+[a-zA-Z]|[a-z][A-Z]+\d+[a-zA-Z]|\d[a-z]+[A-Z][A-Z]|[A-Z][A-Z][a-z][A-Z]+[a-z][a-z]?[A-Z]"
_TOKEN_CUE = Cue(
    rf"(?:{_TOKEN})[^\n]*?(?:[:?]\r?\n(?:[^a-zA-Z\n]*\n)?[^\n]*?)?(?:{_JUMBLE})", rf"(?:{_JUMBLE})[^\n]*?(?:{_TOKEN})"
)
_PASSWORD_CUE = Cue(
    _PASSWORD,
    # What follows a user's name in a call
    r"""["'], ?\\?["'][^\s"']*(?:[a-z]{3}[-_.]?\d+[!#*]?|\d[a-zA-Z]+[A-Z][^\s"']*)\\?["'](?:\)|\.toChar)""",
    r"""["']\.toCharArray""",
    # What people make up to satisfy a password's rules
    r"[A-Z][a-z\d@]{3}[A-Za-z\d@]*(?:\d[!#$*]|[!@#$%^*]\d\d)",
)
_SPEAKS_OF_PASSWORD = re.compile(_PASSWORD.encode())
_ASKS = re.compile(rb"(?i)assword\b|passphrase|\bcred(?:s|entials)\b|\bsecret\b")
_SPEAKS_OF_TOKEN = re.compile(_TOKEN.encode())
_SPEAKS_OF_LOGIN = re.compile(
    rb"(?i)connect|user\w*\(|admin|root\b|account|logon|ssh|ftp|smtp|ldap|keystore|\bbind|toCharArray"
)
_SPEAKS_OF_ELSE = re.compile(
    rb"(?i)public|\bpub\b|finger|sha-?\d|hash|digest|checksum|integrity|cache|idempot|commit|\bssh-|\bgpg"
)
_BY_THE_RULES = re.compile(
    rb"[A-Z](?=(?:[\d@]?[a-z]){3})[A-Za-z\d@]{3,24}(?:(?<=\d)[!#*]{1,2}|[!@#$%^*](?:(?:19|20)\d\d|123\d*)!?)"
)

_CANDIDATE = re.compile(
    rb"""(?<![^\s(\[{=:,>|\x80-\xbf])(?:b?\\?["'`]|(?![("'`\[{=:,<\\\x80-\xff]))"""
    rb"""(?=[^\s"'`=\x80-\xff]{8})(?=[^\s"'`=:\d]*+[\d:]|[^\s"'`=:]*?(?:[A-Z]{2}[a-z]|[a-z][A-Z][a-z]?[A-Z]|[!@#%^*]))"""
)
_MARGIN = re.compile(rb'(?:\{?"\w+": ?")?' + SURE_MARGIN)
_USER_FIRST = re.compile(rb"[A-Za-z][\w.@-]{1,40}:(?=[^/]{8})")
_HAS_A_NAME = re.compile(
    rb"""(?:([A-Za-z][\w-]*+)\\?["']?(?: ?= ?|: ?)|--([\w-]++) |([A-Za-z]++) |(?<!\S)(-[a-zA-Z]) )$"""
)
_PLAIN_NAMES = word_set(
    "value val default text input data arg is it this use try new old one here now p pw pwd pass admin root"
)
_OTHER_THINGS = word_set("""
    user username host server database db on at for from of in into id name version port file account request session by
    -h -u -d -n -f -i -o -t -s see issue ticket branch pod namespace project bucket role via as named called image model
""")
_SOMETHING_ELSE = re.compile(
    rb"\w[(\[].*[)\]]|^[\w.$]+[(\[]|\]\(|[a-z]\.[a-zA-Z][a-z]+(?:$|\W)|^[\w.-]*/[a-z_.-]{3,}|^[#@./$%&*_-]|\d{4}-\d\d-\d\d|\d\.\d+\.\d"
    rb"|^[\w-]+@\d+\.|\w=\w|\d#[a-z]+-|^GHSA-|--|[{}<>\\\s\x80-\xff]|:.*:|[()].*[(),]|^[A-Za-z]+[#=][A-Za-z]*$|\):|^\w+:[\[/]"
)
_ID = re.compile(rb"[\da-f-]+|[\dA-F-]+")
_REACH = 120
_LINES_BELOW = 3


class _Hint(Enum):
    NONE = auto()
    LOGIN = auto()
    ABOVE = auto()
    PASSWORD = auto()


def find_nearby(data: bytes, known: list[int]) -> Iterator[Span]:
    """`known` holds where the secrets found so far start, in order. A line that has one is explained."""
    for cue in (_PASSWORD_CUE, _TOKEN_CUE):
        done = 0
        for at in (place for start, end in cue.spans(data) for place in (start, end - 1)):
            if at < done:
                continue
            start = max(done, at - len(line_before(data, at, _REACH)))
            done = at + len(line_after(data, at, _REACH))
            if bisect_left(known, start) == bisect_left(known, done):
                yield from _around(data, start, done, known)


def _around(data: bytes, start: int, end: int, known: list[int]) -> Iterator[Span]:
    line = data[start:end]
    above = before(data, start, _REACH)
    of_password = _SPEAKS_OF_PASSWORD.search(line) is not None
    if not _SPEAKS_OF_ELSE.search(line):
        is_announced = re.search(rb"[:?][^a-zA-Z]*$", above) and _SPEAKS_OF_TOKEN.search(above[-80:])
        of_token = bool(of_password or is_announced or _SPEAKS_OF_TOKEN.search(line))
    else:
        of_token = False
    hint = _Hint.PASSWORD if of_password else _Hint.LOGIN if _SPEAKS_OF_LOGIN.search(line) else _Hint.NONE
    yield from _in_line(data, start, end, hint, of_token)
    if _ASKS.search(line):
        is_announcing = line.endswith((b":", b"?"))
        for _ in range(_LINES_BELOW):
            start = data.find(b"\n", end, end + 4) + 1
            end = start + len(line_after(data, start, _REACH))
            if not start or data[start] == 1 or bisect_left(known, start) != bisect_left(known, end):
                return
            yield from _in_line(data, start, end, _Hint.ABOVE, of_token and is_announcing)


def _in_line(data: bytes, start: int, end: int, hint: _Hint, of_token: bool) -> Iterator[Span]:
    margin = _MARGIN.match(data, start, end) if data[start - 1] == ord("\n") else None
    done = start = margin.end() if margin else start
    for candidate in _CANDIDATE.finditer(data[start:end]):
        at = start + candidate.start()
        if at < done:
            continue
        literal = read_literal(data, at)
        if user := _USER_FIRST.match(data, literal.start, literal.end):
            literal = literal._replace(start=user.end())
        if _is_wanted(data, literal, hint, of_token) and not _is_named_otherwise(before(data, at, 40), hint):
            done = literal.end
            yield whole(data, literal)


def _is_wanted(data: bytes, literal: Literal, hint: _Hint, of_token: bool) -> bool:
    value = data[literal.start : literal.end]
    if len(value) < 8 or _SOMETHING_ELSE.search(value) or (shape := shape_of(value)) < Shape.INVENTED:
        return False
    if value.endswith(b":") or after(data, literal.end + literal.quoted, 1) in (b":", b"="):
        return False
    if not literal.quoted and is_in_code(data, literal.start):
        return False
    if of_token and shape == Shape.LONG_RANDOM and len(value) >= 20 and re.fullmatch(rb"[\w+/.-]+=*", value):
        return True
    if _BY_THE_RULES.fullmatch(value):
        return True
    if hint == _Hint.NONE or (hint == _Hint.LOGIN and not literal.quoted):
        return False
    if (
        len(value) > 40
        or _ID.fullmatch(value)
        or value.isupper()
        or len(re.findall(rb"[^\w-]", value)) * 2 > len(value)
    ):
        return False
    return shape == Shape.INVENTED or not (value.islower() and b"_" in value)


def _is_named_otherwise(lead: bytes, hint: _Hint) -> bool:
    if not (match := _HAS_A_NAME.search(lead)):
        return False
    name = match[match.lastindex or 0].decode().lower()
    if name in _OTHER_THINGS or match.lastindex in (3, 4):
        return name in _OTHER_THINGS
    # In "for the jump box: …" the colon makes no name of the word before it, and `PASSWORD elastic = …` is none either.
    is_prose = hint != _Hint.ABOVE and re.search(rb"[A-Za-z] [\w-]+(?:: ?| = )$", lead)
    return not (is_prose or name in _PLAIN_NAMES or _SPEAKS_OF_PASSWORD.search(name.encode()))
