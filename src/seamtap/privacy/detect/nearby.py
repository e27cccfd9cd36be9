"""The last resort, for forms that no other finder knows: what looks like a secret, on a line that speaks of one."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from seamtap.privacy.detect.literals import read_literal, whole
from seamtap.privacy.detect.reading import Cue, Span, after, before, is_in_code, line_after, line_before
from seamtap.privacy.detect.values import Shape, shape_of
from seamtap.privacy.detect.words import is_everyday_word, word_set

_ABROAD = "密码|密碼|口令|パスワード|비밀번호|пароль|Пароль|hasło|şifre|lösenord|heslo".encode()
_PASSWORD = r"(?i:pass(?:w(?:or)?[dt]|phrase|code)|\bpwd?\b|\bpass\b|\bcreds?\b|credential|\blog(?:ged)?[ -]?[io]n|\bsign[ -]?in\b|\bauth\b|authenticat)"
_PASSWORD += "|" + "".join(chr(byte) if byte < 128 else f"\\x{byte:02x}" for byte in _ABROAD)
_TOKEN = (
    r"(?i:secret|(?:api|access|auth|bearer|licen[sc]e|private|signing|encryption)[ _-]?(?:key|token)|\btoken\b|\bkey\b)"
)
# These count nothing, which would multiply the states that RE2 has to keep.
_NO_WORD = r"[A-Za-z]\d+[A-Za-z]|[a-z][-_.]?\d|[a-z][A-Z][A-Z]|[A-Z][A-Z][a-z]|\w[!@#$%^*+]"
_JUMBLE = r"\d[a-zA-Z]+\d+[a-zA-Z]|[a-z][A-Z]+\d+[a-zA-Z]|\d[a-z]+[A-Z][A-Z]"
_TO_THE_VALUE = r"[^\n]*?(?:[:?]\r?\n(?:\r?\n)?[^\n]*?)?"
_CUES = (
    Cue(rf"(?:{_PASSWORD}|(?i:secret)){_TO_THE_VALUE}(?:{_NO_WORD})", rf"(?:{_NO_WORD})[^\n]*?(?:{_PASSWORD})"),
    Cue(rf"(?:{_TOKEN}){_TO_THE_VALUE}(?:{_JUMBLE})", rf"(?:{_JUMBLE})[^\n]*?(?:{_TOKEN})"),
)
_SPEAKS_OF_PASSWORD = re.compile(f"{_PASSWORD}|(?i:secret)".encode())
_SPEAKS_OF_TOKEN = re.compile(_TOKEN.encode())
_SPEAKS_OF_ELSE = re.compile(
    rb"(?i)public|\bpub\b|finger|sha-?\d|hash|digest|checksum|integrity|cache|idempot|commit|\bssh-|\bkey ?id|\bgpg"
)

_CANDIDATE = re.compile(
    rb"""(?<![^\s(\[{=:,>|\x80-\xbf])(?:b?\\?["'`][^\s"'`]{8}|[^\s"'`(\[{=:,<\\\x80-\xff]{2}[^\s"'`=:\x80-\xff]{6})"""
)
_USER_FIRST = re.compile(rb"[A-Za-z][\w.@-]{1,40}[:/](?=[^/]{8})")
_HAS_A_NAME = re.compile(
    rb"""([A-Za-z][\w-]*)(?:\\?["']?(?: ?= ?|: ?))$|(?<!\S)--([\w-]+) $|\b([A-Za-z]+) $|(?<!\S)(-[a-zA-Z]) $"""
)
_PLAIN_NAMES = word_set(
    "value val default text input data arg is it this use try new old one here now p pw pwd pass with to"
)
_OTHER_THINGS = word_set("""
    user username host server database db on at for from of in into id name version port file account request session by
    -h -u -d -n -f -i -o -t -s see issue ticket branch pod namespace project bucket role via
""")
_SOMETHING_ELSE = re.compile(
    rb"\w[(\[].*[)\]]|[a-z]\.[a-zA-Z][a-z]+(?:$|\W)|\w=\w|^\W\W|\d#[a-z]|[{}]|^[a-z-]+/[a-z]+-|^GHSA-|--|^[\w.-]*/[a-z_.-]{3,}/|^[#@./-]|\d{4}-\d\d-\d\d|\d\.\d+\.\d|\\|^\w+@\d|^[\w.]+[(\[]|\]\(|[\x80-\xff]"
)
_ID = re.compile(rb"[\da-f-]+|[\dA-F-]+")
_SIZES = word_set("8 16 32 64 128 160 192 224 256 384 512 509 521 1024 2048 4096 25519 8859 1252 401 403 404 500")
_REACH = 120


def find_nearby(data: bytes, known: list[int]) -> Iterator[Span]:
    """`known` holds where the secrets found so far start, in order. A line that has one is explained."""
    for cue in _CUES:
        done = 0
        for at in (place for start, end in cue.spans(data) for place in (start, end - 1)):
            start = max(done, at - len(line_before(data, at, _REACH)))
            end = at + len(line_after(data, at, _REACH))
            if at < done or bisect_left(known, start) != bisect_left(known, end):
                continue
            done = end
            yield from _in_line(data, start, end)


def _in_line(data: bytes, start: int, end: int) -> Iterator[Span]:
    line = data[start:end]
    above = before(data, start, _REACH).rstrip().rpartition(b"\n")[2]
    context = above + b"\n" + line if above.endswith((b":", b"?")) and b" " in above.lstrip() else line
    of_password = _SPEAKS_OF_PASSWORD.search(context) is not None
    of_token = (of_password or _SPEAKS_OF_TOKEN.search(context)) and not _SPEAKS_OF_ELSE.search(context)
    done = start
    for candidate in _CANDIDATE.finditer(data, start, end) if of_password or of_token else ():
        if candidate.start() < done:
            continue
        literal = read_literal(data, candidate.start())
        done = literal.end
        if of_password and literal.quoted and (user := _USER_FIRST.match(data, literal.start, literal.end)):
            literal = literal._replace(start=user.end()) if user[0].endswith(b":") else literal
        value = data[literal.start : literal.end]
        if len(value) < 8 or b" " in value or _SOMETHING_ELSE.search(value) or (shape := shape_of(value)) < Shape.MIXED:
            continue
        if _is_named_otherwise(before(data, candidate.start(), 40)) or after(data, literal.end + literal.quoted, 1) in (
            b":",
            b"=",
        ):
            continue
        if not literal.quoted and is_in_code(data, literal.start):
            continue
        if (of_token and _is_a_token(value, shape)) or (of_password and _is_a_password(value, shape)):
            yield whole(data, literal)


def _is_named_otherwise(lead: bytes) -> bool:
    if not (match := _HAS_A_NAME.search(lead)):
        return False
    name = match[match.lastindex or 0]
    if match.lastindex in (3, 4):
        return name.decode().lower() in _OTHER_THINGS
    # In `stats auth admin:…` and "for the jump box: …", the colon makes no name of the word before it.
    is_prose = (
        lead.endswith((b":", b": "))
        and re.search(rb"[a-z] [\w-]+: ?$", lead)
        and name.decode().lower() not in _OTHER_THINGS
    )
    return not (is_prose or name.decode().lower() in _PLAIN_NAMES)


def _is_a_token(value: bytes, shape: Shape) -> bool:
    return shape == Shape.LONG_RANDOM and len(value) >= 20 and re.fullmatch(rb"(?=.*\d)[\w+/.-]+=*", value) is not None


def _is_a_password(value: bytes, shape: Shape) -> bool:
    if len(value) > 40 or _ID.fullmatch(value) or value.isupper():
        return False
    text = value.decode()
    numbers = re.findall(r"\d+", text)
    if shape >= Shape.RANDOM:
        return not value.islower() and len(re.findall(r"\W", text)) * 2 < len(text) and not _SIZES.intersection(numbers[-1:]) - {"8"}
    if not numbers or not _SIZES.isdisjoint(numbers):
        return False
    if re.search(r"[!@#$%^*+]", text):
        return True
    has_a_rare_word = not all(is_everyday_word(word) for word in re.findall(r"[A-Z]?[a-z]+", text))
    return text[-1].isdigit() and has_a_rare_word and not _SPEAKS_OF_PASSWORD.search(value)
