"""The last resort, for forms that no other finder knows: what looks like a secret, near a word that speaks of one."""

import re
from bisect import bisect_left
from collections.abc import Iterator

from seamtap.privacy.detect.lookalikes import CANDIDATE, Hints, find_lookalikes
from seamtap.privacy.detect.reading import Cue, Span, line_after, line_before, past_margin
from seamtap.privacy.detect.values import Shape, shape_of

# These are matched in any case: by RE2 through a flag, and by `re`, for which that flag is slow, on a lowered line.
_ABROAD = ("密码", "密碼", "口令", "パスワード", "비밀번호", "ароль", "hasło", "şifre", "lösenord", "heslo")
_PASSWORD = (
    r"assw(?:or)?[dt]|pass(?:phrase|code)|credential|authenticat|secret|basic_?auth|_auth\b|_pw_"
    r"|\b(?:(?:pwd?|creds?|auth|log ?in|logged in|sign ?in|log on|account (?:use|is))\b|pass[:=])"
    r"|(?:admin|root|db|user|my|new) pass\b|(?:protected|encrypted|unlock\w*|decrypt\w*)(?: \w+)? with"
)
_TOKEN = (
    r"(?:api|access|auth|bearer|licen[sc]e|private|signing|encryption)[ _-]?(?:key|token)|token\b|bearer"
    r"|secret|auth[(=]|\b(?:key\b|(?:en|de)crypt\b|cipher\b|aes\b|hmac)"
)
_FOREIGN = "|".join("".join(f"\\x{byte:02x}" for byte in word.encode()) for word in _ABROAD)
_SPEAKS_OF_PASSWORD = re.compile(f"{_PASSWORD}|{_FOREIGN}".encode())
_SPEAKS_OF_TOKEN = re.compile(_TOKEN.encode())
_SPEAKS_OF_LOGIN = re.compile(
    rb"connect|user\w*\(|admin|\broot\b|account|logon|ssh|ftp|smtp|ldap|keystore|bind\(|tochara"
)
_SPEAKS_OF_A_HASH = re.compile(
    rb"public|pub\b|finger|sha-?\d|hash|digest|checksum|integrity|cache|idempot|commit|ssh-|gpg"
)
# After these, the secret may be on another line.
_ANNOUNCES = re.compile(rb"assword\b|passphrase|cred(?:s|entials)\b|secret\b|token\b|api.?key\b")

# Signs of a random run. They count nothing, which would multiply the states that RE2 has to keep.
_JUMBLE = (
    r"(?:\d[a-zA-Z]+\d+[a-zA-Z]|[a-z][A-Z]+\d+[a-zA-Z]|\d[a-z]+[A-Z][A-Z]|[A-Z][A-Z][a-z][A-Z]+[a-z][a-z]?[A-Z]"
    r"|\d[a-f]*-4[\da-f]+-[89ab])"
)
_TOKEN_CUE = Cue(
    rf"(?i:{_TOKEN})[^\n]*?(?:\n(?:[^a-zA-Z\n]*\n)?[^\n]*?)?{_JUMBLE}",
    rf"{_JUMBLE}[^\n]*?(?i:{_TOKEN})",
)
_PASSWORD_CUE = Cue(
    f"(?i:{_PASSWORD})",
    _FOREIGN,
    # What follows a user's name in a call
    r"""["'], ?\\?["'][^\s"']*(?:[a-z][-_.]?\d+[!#*]?|(?:\d[a-zA-Z]+[A-Z]|\w[!@#%^*+])[^\s"']*)\\?["'](?:\)|, \w+=)""",
    r"""["']\.toCharArray""",
    r"[A-Z][a-z\d@]{3}[A-Za-z\d@]*(?:\d[!#*]|[!@#$%^*]\d\d)",  # Walrus42!
)
# A text that is one random word is what `echo $TOKEN` prints, unless it starts as an id does.
_LONE_CUE = Cue(r"\x01\n[\w+/-]{20,100}=*(?:\r?\n)?\n")
_LONE = re.compile(rb"(?![a-z]+[_-])(?=.*[a-z])(?=.*[A-Z])")
_ONLY_A_VALUE = re.compile(rb"""\s*(?:<\w+>|return |=> )?\\?["']?[\w+/.-]{20,}=*\\?["']?[;,]?(?:</\w+>)?""")

_REACH = 120
_LINES_BELOW = 3


def find_nearby(data: bytes, known: list[int]) -> Iterator[Span]:
    """`known` holds where the secrets found so far start, in order. A line that has one needs no more guessing."""
    for start, end in _LONE_CUE.spans(data):
        value = data[start + 2 : end].rstrip()
        if data[end] == 1 and _LONE.match(value) and shape_of(value) == Shape.LONG_RANDOM:
            yield start + 2, start + 2 + len(value)
    for cue in (_PASSWORD_CUE, _TOKEN_CUE):
        done = 0
        for at in (place for start, end in cue.spans(data) for place in (start, end - 1)):
            if at >= done:
                start = max(done, at - len(line_before(data, at, _REACH)))
                done = at + len(line_after(data, at, _REACH))
                if not _has_any(known, start, done):
                    yield from _around(data, start, done, known)


def _around(data: bytes, start: int, end: int, known: list[int]) -> Iterator[Span]:
    line = data[start:end].lower()
    lines = [(start, end), *(_neighbours(data, start, end, known) if _ANNOUNCES.search(line) else ())]
    lines = [(first, last) for first, last in lines if CANDIDATE.search(data[first:last])]
    if not lines:
        return
    of_password = _SPEAKS_OF_PASSWORD.search(line) is not None
    of_token = bool(_ANNOUNCES.search(line) or _SPEAKS_OF_TOKEN.search(line)) and not _SPEAKS_OF_A_HASH.search(line)
    for first, last in lines:
        if first == start:
            hints = Hints(of_password, of_token, login=_SPEAKS_OF_LOGIN.search(line) is not None)
        else:
            is_announced = first > start and _ONLY_A_VALUE.fullmatch(data, past_margin(data, first, last), last)
            hints = Hints(of_password, of_token and bool(is_announced))
        yield from find_lookalikes(data, first, last, hints)


def _neighbours(data: bytes, start: int, end: int, known: list[int]) -> Iterator[Span]:
    """The line above and a few below."""
    above = data.rfind(b"\n", max(0, start - _REACH), start - 1) + 1
    if data[start - 1] == ord("\n") and above and not _has_any(known, above, start):
        yield above, above + len(line_after(data, above))
    for _ in range(_LINES_BELOW):
        start = data.find(b"\n", end, end + 4) + 1
        end = start + len(line_after(data, start, _REACH))
        if not start or data[start] == 1 or _has_any(known, start, end):
            return
        yield start, end


def _has_any(places: list[int], start: int, end: int) -> bool:
    return bisect_left(places, start) != bisect_left(places, end)
