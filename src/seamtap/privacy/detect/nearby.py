"""The last resort, for forms that no other finder knows: what looks like a secret, near a word that speaks of one."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from heapq import merge

from seamtap.privacy.detect.lines import Line, Lines
from seamtap.privacy.detect.reading import Cue, Hit
from seamtap.privacy.detect.values import Shape, shape_of

# These are matched in any case: by RE2 through a flag, and by `re`, for which that flag is slow, on a lowered line.
_PASSWORD = (
    r"assw(?:or)?[dt]|pass(?:phrase|code|[:=])|credential|authenticate (?:as|with)|secret|basic_?auth|_auth\b|_pw_"
    r"|\b(?:pwd?|creds?|auth|log ?in|logged in|sign ?in|log on|account (?:use|is)|(?:admin|root|db|user|my|new) pass)\b"
    r"|(?:protected|encrypted|unlock\w*|decrypt\w*)(?: \w+)? with"
)
_ABROAD = "密码|密碼|口令|パスワード|비밀번호|ароль|hasło|şifre|lösenord|heslo"
_TOKEN = r"(?:api|access|auth|licen[sc]e|private|signing)_?key|token\b|bearer|secret|\b(?:key|encrypt|cipher|aes)\b"
_HINT = rf"(?:(?i:{_PASSWORD}|{_TOKEN})|{_ABROAD})"
_OF_PASSWORD, _OF_TOKEN = re.compile(f"{_PASSWORD}|{_ABROAD}".encode()), re.compile(f"{_TOKEN}|assword".encode())
_OF_LOGIN = re.compile(rb"connect|user\w*\(|admin|\broot\b|account|logon|ssh|ftp|smtp|ldap|keystore|bind\(|tochara")
_OF_A_HASH = re.compile(rb"pub[l\W]|finger|sha-?\d|hash|digest|sum\b|integrity|cache|idempot|commit|ssh-|gpg|uuid|dek-")

# Signs of a value that is no word. They count nothing, which would multiply the states that RE2 has to keep.
_ODD = r"(?:[a-zA-Z][-_.!@#%^*+]?\d|[a-z][A-Z]+[a-z]?[A-Z]+[a-z]?[a-z]?[A-Z]|[a-zA-Z][!@#%^*][a-zA-Z])"
_BELOW = r"\n(?:[^a-zA-Z\n\x01]*\n)?[^\n\x01]*?"
# What people make up to satisfy a password's rules, and nothing else looks like: Walrus42!, Winter@2024.
_BY_THE_RULES = re.compile(rb"[A-Z](?=([\d@]?[a-z]){3})[A-Za-z\d@]{3,24}(\d[!#*]{1,2}|[!@#$%^*](20\d\d|123\d*)!?)")
_AFTER_HINT = Cue(rf"{_HINT}[^\n]*?(?:{_BELOW})?{_ODD}")
_ELSEWHERE = Cue(
    rf"{_ODD}[^\n]*?{_HINT}|[A-Z][a-z\d@]{{3}}[A-Za-z\d@]*(?:\d[!#*]|[!@#$%^*]\d\d)",
    rf"""["'], ?\\?["'][^\s"']*{_ODD}[^\s"']*["'](?:\)|, \w+=)|["']\.toCharArray""",  # after a user's name in a call
)
# A text that is one random word is what `echo $TOKEN` prints, unless it starts as an id does.
_LONE_CUE = Cue(r"\x01\n[\w+/-]{20,100}=*(?:\r?\n)?\n")
_LONE = re.compile(rb"(?![a-z]+[_-])(?=.*[a-z])(?=.*[A-Z])")
# A word of eight characters or more that is no name of a file, a host, a release or a commit.
_CANDIDATE = re.compile(
    rb"""(?:b?(?P<quote>["'`])(?:[\w.@-]+:)?|(?<![^\s(\[=:,>\x80-\xbf])(?!^[\da-f]{40} (?!is )))"""
    rb"""(?![\w/-]*(?:\.[a-zA-Z]{2,}\b|@[a-z]+[.:]|-\d\.\d)|[\w.-]*/[a-z_.-]{3,}[/\s]|\S*\d(?:\.\d+\.|\d-\d\d-\d)\d"""
    rb"""|GHSA-|\S*(?:a-z|0-9))(?P<value>(?:[A-Za-z\d]|[-_+/](?=[\w+/-]{20}))"""
    rb"""(?:[\w!@#%^*+/-]|[.?](?=\w)|(?(quote)[$&~(),;:=?.]|$^)){7,200}+=*+)"""
    rb"""(?(quote)\\*(?P=quote)(?! ?[:=])|(?=[.?]?(?:$|[\s,;)\]\x80-\xff]|</|\\?")))"""
)
_NAME_BEFORE = re.compile(rb"""(?<![\w-])(?:(?:(?<![a-z] )|(?=\S+ ?=))([\w-]++)\\?["']?(?: ?=>?|:) ?|--(\S+) )\\?$""")
_ANY_VALUE = re.compile(
    rb"(?:val|default|text|input|data|arg|is|it|this|use|try|new|old|one|here|now|encrypt|p|pwd?|admin|root)$"
    rb"|.*(?:pass|secret|cred|auth|login|signing|value$)"
)
_OTHER_THING = re.compile(
    rb"(?<![\w-])(?:user|username|host|server|database|db|on|at|for|from|of|in|into|id|name|version|port|file|account"
    rb"|request|session|trace|span|see|issue|ticket|branch|pod|namespace|project|bucket|role|via|as|by|named|called"
    rb"|image|model|zone|-[hudnfiot])(?::| =)? \\?$"
)
_POINTS = re.compile(rb"(?:^|\b(?:is|was|s|with|use|try|now|put|to|echo|pass\w*|pw|(?:are|use) \S+ and)|[^\w ,]) *$")
_IDENTIFIER = re.compile(rb"[^a-z]+|[\da-f-]+|[a-z\d]+_\w*[a-z]|([a-z]+\d+){2}[a-z]?|.*__.*|[a-z]+[.#-]\w+|[A-Z]_.*")
_ONLY_A_VALUE = re.compile(rb"""\s*(?:[-*>] |return |=> |[\w ]{1,20}: )?\S+\s*""")
_REACH = 200


def find_nearby(lines: Lines, known: list[int]) -> Iterator[Hit]:
    """`known` holds where the secrets found so far start, in order. A line that has one needs no more guessing."""
    data, done = lines.data, 0
    for start, end in _LONE_CUE.spans(data):
        value = data[start + 2 : end].rstrip()
        if data[end] == 1 and _LONE.match(value) and shape_of(value) == Shape.LONG_RANDOM:
            yield start + 2, start + 2 + len(value), "one random word, printed alone"
    for cue, cue_end in merge(_AFTER_HINT.spans(data), _ELSEWHERE.spans(data)):
        above = b""
        for at in (cue, cue_end - 1) if data.find(b"\n", cue, cue_end) >= 0 else (cue_end - 1,):
            line = lines.at(at)
            start, end = max(line.start, at - _REACH), min(line.end, max(at, line.start) + _REACH)
            is_known = bisect_left(known, start) != bisect_left(known, end)
            if is_known or (above and not _ONLY_A_VALUE.fullmatch(data, start, end)):
                break
            above += data[start:end].lower() + b"\n"
            for word in _CANDIDATE.finditer(data[start:end]) if at >= done else ():
                if _is_wanted(line, start, word, above):
                    yield start + word.start("value"), start + word.end("value"), "near a word for a secret"
            done = max(done, end)


def _is_wanted(line: Line, offset: int, word: re.Match[bytes], around: bytes) -> bool:
    value, at = word["value"], offset + word.start()
    if at == offset > line.start or (value.isalpha() and not re.search(rb"[a-z][A-Z]{2}|[A-Z]{2}[a-z]+[A-Z]", value)):
        return False
    named = _NAME_BEFORE.search(lead := line.lead(at)[-32:].lower())
    if not _ANY_VALUE.match(named[1] or named[2]) if named else _OTHER_THING.search(lead):
        return False
    is_bare, is_comment = not word["quote"], line.is_comment(at)
    if (shape := shape_of(value)) < Shape.MIXED or (is_bare and not is_comment and line.is_code(at)):
        return False
    is_a_token = shape == Shape.LONG_RANDOM and len(value) >= 20 and re.fullmatch(rb"[\w+/.=-]+", value)
    if _BY_THE_RULES.fullmatch(value) or (is_a_token and _OF_TOKEN.search(around) and not _OF_A_HASH.search(around)):
        return True
    # Prose has names such as Office365 too, so there the word before it must point to it.
    least = Shape.RANDOM if is_bare and (is_comment or b"/" in value or not _POINTS.search(lead)) else Shape.INVENTED
    if shape < least or (least == Shape.RANDOM and value.islower()) or len(value) > 40 or _IDENTIFIER.fullmatch(value):
        return False
    return bool(_OF_PASSWORD.search(around) or (not is_bare and _OF_LOGIN.search(around)))
