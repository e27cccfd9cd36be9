"""Values that their name gives away, in any config format or language."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.literals import Literal, read_literal, whole
from seamtap.privacy.detect.names import COMMON_WORDS, PIN, RARE_WORDS, least_shape
from seamtap.privacy.detect.pairs import Pair
from seamtap.privacy.detect.reading import Cue, Hit, Span, line_after
from seamtap.privacy.detect.separators import SEPARATOR
from seamtap.privacy.detect.values import Shape, shape_of

# What an identifier seldom is: with a digit or a sign, with capitals all over, or long.
_PART = r"""[^\s"'(),\d\x01]"""
_UNQUOTED = rf"""{_PART}*(?:\d[^\s"'),]{{2}}|[a-z][A-Z]{{2,}}[a-z]+[A-Z]|\w[!@#%^*]\w)|{_PART}{{5,}}\d|[\w+/-]{{20}}"""
_LITERAL = rf"""(?:[\\"'`]*(?:{_UNQUOTED})|\\*["'`][^\s"'\x01]{{12}})"""
_TO_THE_VALUE = (
    r"""[\w-]*[\\"'`\])*]*(?:: ?&?\w+ ?=|\[\d*\] ?=| \w+ =)?[ \t=:>(,|?\[<-]+"""
    r"""(?:\\?["']?(?i:bearer|basic|token) |[br@]#?|%q\(|\]?\[\]byte\(|Buffer\.from\()?"""
)
_VALUE_FOLLOWS = r""",? *\\*["']?\w*[vV]alue\\*["']?[:=]|</|,?\r?\n[^\n]*[vV]alue"?:|: [|>]| \{\r?\n"""
_CUE = Cue(
    rf"(?i:{RARE_WORDS})",
    rf"(?i:{COMMON_WORDS}){_TO_THE_VALUE}{_LITERAL}",
    rf"""(?i:token|key)(?:Value)?\\*["']?(?:{_VALUE_FOLLOWS}| ?[:=]\r?\n[^\n]*[\w+/-]{{20}})""",
    r"""(?i:pass|pwd?)\\*["']?(?:[:=>]| +=)""",
    r"_(?:TOKEN|KEY|AUTH|PWD?|PAT)\b",
    r"--[\w-]*(?:token|key|pass)\b",
)
_NAME_BACKWARDS = re.compile(rb"[\w.-]*+")
_NAME = re.compile(rb"(?i)(?:\xc3\xb1|[\w-]|\.(?=\w)| (?=(?:key|token|de passe|passe)\b)){0,60}+")
_FIRST_WORD = re.compile(rb"(?i)\b(api|access|secret|private|licen.e|master|auth|bot|account|app|pass|root|unseal) $")
_WRAPPER = re.compile(
    rb"(?:new )?(?:\[\]byte|[\w:.]{0,24}(?:Str|[sS]tring|[sS]ecret|[.:]from|Some|[bB]ytes|encode|sensitive|Text))"
    rb"""\((?=b?\\?["'])|\$\((?:echo|printf) (?:-n )?"""
)
_SCHEMES = rb"bearer|basic|token|bot|api-?key|key|ssws|splunk|oauth|ntlm|negotiate|\w+-token"
_SCHEME = re.compile(rb"(?i)(?:%s) (?=[\w+/.=~$%%-]{8})|pass:" % _SCHEMES)


def find_assignments(lines: Lines) -> Iterator[Hit]:
    data, done = lines.data, 0
    for start, _ in _CUE.overlapping_spans(data):
        if start < done:
            continue
        start += not data[start : start + 1].isalpha()  # some cues start at the sign before the name
        head = _NAME_BACKWARDS.match(data[max(0, start - 60) : start][::-1])
        tail = _NAME.match(data, start)
        assert head and tail
        start, done = start - head.end(), tail.end()
        if data[start - 1] == ord(" ") and (first := _FIRST_WORD.search(data, max(0, start - 9), start)):
            start = first.start()
        name = data[start:done]
        if (least_shape(name) or PIN.search(name)) and (separator := SEPARATOR.match(data, done, done + 600)):
            line = lines.at(done - 1)
            if done > line.start and (span := _value_of(Pair(line, max(start, line.start), separator))):
                yield *span, f"assigned to {data[max(start, line.start) : done].decode(errors='replace')}"
                done = span[1]


def _value_of(pair: Pair) -> Span | None:
    data, least, literal = pair.data, least_shape(pair.name), _read_value(pair, pair.at)
    if scheme := _SCHEME.match(data, literal.start):
        literal, least = read_literal(data, scheme.end())._replace(quoted=True), Shape.MIXED
    value = data[literal.start : literal.end]
    if least is None:
        return literal[:2] if pair.how == "sign" and value.isdigit() and 4 <= len(value) <= 8 else None
    if least == Shape.WORDS and not literal.quoted and (phrase := pair.phrase(literal.start)):
        return phrase
    if len(value) < (17 if least == Shape.LONG_RANDOM else 3) or not (shape := shape_of(value)):
        return None
    wanted = pair.least_shape(literal, least) if shape >= min(least, Shape.WORDS) or pair.starts_line else None
    return whole(data, literal) if wanted and shape >= wanted and not pair.is_a_label(literal, shape) else None


def _read_value(pair: Pair, at: int) -> Literal:
    data = pair.data
    if pair.how == "element":
        return Literal(at, at + len(re.split(rb"</|\]\]>", line_after(data, at))[0]), True)
    if pair.how == "default" and pair.lead.endswith(b"${"):
        return Literal(at, data.index(b"}", at), True)
    if data.startswith(b'"\\"', at):  # a string that holds a literal
        at += 1
    elif wrapper := _WRAPPER.match(data, at, at + 40):
        at = wrapper.end()
    is_a_line = (pair.starts_line and not pair.is_option) or (pair.how == "paired" and data[at - 1] == ord(" "))
    return read_literal(data, at, is_a_line)
