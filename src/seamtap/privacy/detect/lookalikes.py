"""The words of a line that look like a secret, with nothing but their looks and a hint to go by."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from seamtap.privacy.detect.literals import Literal, read_literal, whole
from seamtap.privacy.detect.reading import Span, any_of, before, is_in_code, past_margin
from seamtap.privacy.detect.values import Shape, shape_of
from seamtap.privacy.detect.words import word_set

# The start of eight characters or more that are no plain word.
CANDIDATE = re.compile(
    rb"""(?<![^\s(\[{=:,>|\x80-\xbf])(?:b?\\?["'`]|(?![("'`\[{=:,<\\\x80-\xff]))(?=[^\s"'`=\x80-\xff]{8})"""
    rb"""(?=[^\s"'`=:\d]*+(?:\d|:[^\s/:]{8})|[^\s"'`=:]*?(?:[A-Z]{2}[a-z]|[a-z][A-Z][a-z]?[A-Z]|[!@#%^*]))"""
)
_USER_FIRST = re.compile(rb"[A-Za-z][\w.@-]{1,40}:(?=[^/]{8})")
_SOMETHING_ELSE = any_of(
    rb"\w[(\[].*[)\]]|^[\w.$]+[(\[]|[()].*[(),]|\):|\w=\w|[{}<>\\]|^[A-Za-z]+[#=][A-Za-z]*$",  # code
    rb"[a-z]\.[a-zA-Z][a-z]+(?:$|\W)|^[\w.-]*/[a-z_.-]{3,}|^\w+:[\[/]|\]\(|:.*:|--",  # files, hosts and links
    rb"\d{4}-\d\d-\d\d|\d\.\d+\.\d|^[\w-]+@\d+\.|\d#[a-z]+-|^GHSA-|^[a-z]+\d\d(?:\d\d)?_[a-z]",  # dates and releases
    rb"^[a-z_]\w*\.[A-Z]+$|^[#@./$%&*_-](?![\w-]{20})|[\s\x80-\xff]",
)
_TOKEN = re.compile(rb"[\w+/.-]{20,}=*")
_COMMIT = re.compile(rb"[\da-f]{40} (?!is )")
_HASH_OR_ID = re.compile(rb"[\da-f-]+|[\dA-F-]+")
# What people make up to satisfy a password's rules, and nothing else looks like: Walrus42!, Winter@2024.
_BY_THE_RULES = re.compile(
    rb"[A-Z](?=(?:[\d@]?[a-z]){3})[A-Za-z\d@]{3,24}(?:(?<=\d)[!#*]{1,2}|[!@#$%^*](?:(?:19|20)\d\d|123\d*)!?)"
)

_NAME_BEFORE = re.compile(rb"""([A-Za-z][\w-]*+)\\?["']?(?: ?= ?|: ?)$|--([\w-]++) $""")
_WORD_BEFORE = re.compile(rb"(?<![\w-])(?:[A-Za-z]++|-[a-zA-Z]) $")
_IS_PROSE = re.compile(rb"[A-Za-z] [\w-]+(?:: ?| = )$")
_ANY_VALUE = re.compile(
    r"(?:value|val|default|text|input|data|arg|is|it|this|use|try|new|old|one|here|now|encrypt|p|pwd?|admin|root)$"
    r"|.*(?:pass|secret|cred|auth|login|signing|value$)"
)
_OTHER_THINGS = word_set("""
    user username host server database db on at for from of in into id name version port file account request session
    trace span
    see issue ticket branch pod namespace project bucket role via as by named called image model -h -u -d -n -f -i -o -t
""")


class Hints(NamedTuple):
    password: bool = False
    token: bool = False
    login: bool = False  # too faint for anything but a quoted password


def find_lookalikes(data: bytes, start: int, end: int, hints: Hints) -> Iterator[Span]:
    done = start = past_margin(data, start, end)
    for candidate in CANDIDATE.finditer(data[start:end]):
        at = start + candidate.start()
        if at < done or data[at - 1 : at].isalnum() or _is_named_otherwise(before(data, at, 32)):
            continue
        literal = read_literal(data, at)
        if user := _USER_FIRST.match(data, literal.start, literal.end):
            literal = literal._replace(start=user.end())
        if at == start and _COMMIT.match(data, at):
            continue
        if _is_wanted(data, literal, hints):
            done = literal.end
            yield whole(data, literal)


def _is_named_otherwise(lead: bytes) -> bool:
    if not lead.endswith((b" ", b"=", b":")):
        return False
    if not (named := _NAME_BEFORE.search(lead)):
        word = _WORD_BEFORE.search(lead)
        return word is not None and word[0].decode().lower().strip() in _OTHER_THINGS
    name = (named[1] or named[2]).decode().lower()
    # In "for the jump box: …", the colon makes no name of the word before it.
    return name in _OTHER_THINGS or not (_ANY_VALUE.match(name) or _IS_PROSE.search(lead))


def _is_wanted(data: bytes, literal: Literal, hints: Hints) -> bool:
    value = data[literal.start : literal.end]
    is_a_name = value.endswith(b":") or data.startswith((b":", b"="), literal.end + literal.quoted)
    if len(value) < 8 or is_a_name:
        return False
    of_password = hints.password or (hints.login and literal.quoted)
    may_be_a_token = hints.token and _TOKEN.fullmatch(value)
    by_the_rules = _BY_THE_RULES.fullmatch(value)
    if not (of_password or may_be_a_token or by_the_rules):
        return False
    if _SOMETHING_ELSE.search(value) or (not literal.quoted and is_in_code(data, literal.start)):
        return False
    shape = shape_of(value)
    if (may_be_a_token and shape == Shape.LONG_RANDOM) or (by_the_rules and shape):
        return True
    return of_password and _could_be_a_password(value, shape)


def _could_be_a_password(value: bytes, shape: Shape) -> bool:
    if shape < Shape.INVENTED or len(value) > 40 or value.isupper() or _HASH_OR_ID.fullmatch(value):
        return False
    is_mostly_signs = len(re.findall(rb"[^\w-]", value)) * 2 > len(value)
    is_an_identifier = shape > Shape.INVENTED and value.islower() and b"_" in value
    return not (is_mostly_signs or is_an_identifier)
