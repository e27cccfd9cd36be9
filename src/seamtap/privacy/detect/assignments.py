"""Values that their name gives away, in any config format or language."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.literals import Literal, read_literal, whole
from seamtap.privacy.detect.names import COMMON_WORDS, RARE_WORDS, is_pin, least_shape
from seamtap.privacy.detect.reading import MARGIN, Cue, Span, is_in_code, line_after, line_before
from seamtap.privacy.detect.values import Shape, is_secret, shape_of
from seamtap.privacy.detect.words import is_everyday_word

_CUE = Cue(
    rf"(?i:{RARE_WORDS})",
    r"_(?:TOKEN|KEY|AUTH|PWD?)\b",
    # A name, some punctuation, and something that an identifier seldom is: with a digit, or long and quoted.
    rf"""(?i:{COMMON_WORDS})[\w-]*[\\"'\])]*(?:: ?&?\w+ ?=|\[\d*\] ?=| \w+ =)?[ \t=:>(,|?\[]+(?i:bearer |basic |token |[br@])?"""
    r"""(?:[\\"'`]*[^\s"'(),\d\x01]*\d[^\s"'),]|[\\"'`]*[^\s"'(),\d\x01]{3,}\d|\\*["'`][^\s"'\x01]{8}|[A-Za-z+/_-]{20})""",
    r"""(?i:token|key)\\*["']?(?:,? +\\*["']?[vV]alue|</|:?\r?\n[^\n]*value|: [|>])""",
)
_NAME_START = re.compile(rb"[\w.-]*+")
_NAME_END = re.compile(rb"(?:[\w-]|\.(?=\w)){0,60}+")
_SPACED_NAME = re.compile(rb"(?i)(?:api|access|secret|private|licen[sc]e|master|auth|bot|account|app|pass) $")

_CLOSE = rb"""(?:\\{0,3}["'`]|&quot;|\*\*)?"""
_NEXT_LINE = rb"[ \t]*+\r*\n" + MARGIN
_VALUE_KEY = _CLOSE + rb"(?i:(?:parameter|default_?|string)?value|default|content)" + _CLOSE
_TYPE = rb"(?:: ?[&\w][\w\[\]|.<>?' ]{0,30}?|\[\w*\]| (?:string|String|As String|\[\]byte|text|varchar\(\d+\)))"
_JOINT = re.compile(
    rb"(?P<paired>" + _CLOSE + rb",?(?:" + _NEXT_LINE + rb"|[ \t]++)(?:type=\S++ )?" + _VALUE_KEY + rb" *+[:=] *+"
    rb"|</(?:key|name)>\s*+" + MARGIN + rb"<(?:string|value)>)"
    rb"|(?P<element>(?: [\w:]++=\"[^\"\n]*+\"){0,3}\"?>(?:<!\[CDATA\[)?(?=[^<\n]++(?:</|\]\]>)))"
    rb"|(?P<default>:?[-=](?<=:.)(?=[^}\s]++\}))"
    rb"|(?P<literal>" + _TYPE + rb" *+= *+(?=[br]?\\*[\"'`])"
    rb"|"
    + _CLOSE
    + rb"[\])]? *+(?:\|\||\?\?|\?:|or|[=!]==?|\| ?default\(|\)?\.(?:unwrap_or|orElse|equals)\() *+(?=\\*[\"'`])"
    rb"|\( *+(?=[br]?\\*[\"'`]))"
    rb"|(?P<argument>\\{0,3}[\"'], *+(?:default ?= ?)?(?=[br]?\\*[\"']))"
    rb"|(?P<block>: *+[|>][-+]?"
    + _NEXT_LINE
    + rb"|"
    + _CLOSE
    + rb" ?[:=]"
    + _NEXT_LINE
    + rb"(?=\S++\r*\n)(?!\S*[:=]\r*\n))"
    rb"|(?P<sign>"
    + _CLOSE
    + rb"\]?(?: \([\w ]{1,20}\))?[ \t]*+(?:=>|:=|\?=|<-|->|[:=]|\xef\xbc\x9a)(?:\*\*(?= ))?[ \t]*+(?:\[(?=[\"']))?)"
    rb"|(?P<cell>" + _CLOSE + rb" *+(?:\||\xe2\x94\x82) *+)"
    rb"|(?P<space>" + _CLOSE + rb"(?:[ \t]|\\t)++)"
)
_WRAPPER = re.compile(
    rb"""(?:new )?(?:\[\]byte|[\w:.]{0,24}(?:Str|String|[sS]ecret|[.:]from|Some|bytes|encode|sensitive))\((?=b?["'])"""
)
_SCHEME = re.compile(rb"(?i)(?:bearer|basic|token|bot|api-?key|key|ssws|splunk|oauth|ntlm|negotiate|pass(?=:))[ :]")
_STARTS_LINE = re.compile(
    rb"(?:\xef\xbb\xbf)?"
    + MARGIN
    + rb"""(?:"\w+": ?")?(?:(?:\#+|//|;|export|ENV|ARG|[sS][eE][tT]x?|declare -x|\#define) ++)?"""
)
_EXPRESSION = re.compile(
    rb"[&*!(\[{@:$+-]*+[A-Za-z_$][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$#][\w$]*+)*+(?:(?P<call>!?[(\[<].*)|[)\]}!?,;:]*)"
)
_ENDS_LINE = re.compile(rb"""\s*+(?:$|\#|//|;|\\$|"[,}\]]*$)""")
_DIRECTIVE = re.compile(
    rb"(?i)(?:\b(?:set|add|ENV|ARG|define|setenv|setx|config|export|server|user(?:name)? \S+|login \S+|-[gxU]+|--\w+) +|\b\w+_(?:header|param) +)$"
)


def find_assignments(data: bytes) -> Iterator[Span]:
    done = 0
    for start, end in _CUE.overlapping_spans(data):
        if start < done:
            continue
        head = _NAME_START.match(data[max(0, start - 60) : start][::-1])
        is_spaced = data[start:end].lower().endswith((b" key", b" passe", "ña".encode()))
        tail = _NAME_END.match(data, end if is_spaced else start + 1)
        assert head and tail
        done = tail.end()
        if span := _value_of(data, start - head.end(), done):
            done = span[1]
            yield span


def _value_of(data: bytes, name_start: int, name_end: int) -> Span | None:
    name = data[name_start:name_end]
    if data[name_start - 1] == 32 and (first := _SPACED_NAME.search(data, max(0, name_start - 8), name_start)):
        name_start = first.start()
        name = data[name_start:name_end]
    least = least_shape(name)
    if least is None and not (name[-3:].lower() == b"pin" and is_pin(name)):
        return None
    if not (joint := _JOINT.match(data, name_end, name_end + 400)):
        return None
    how, at = joint.lastgroup or "", joint.end()
    if wrapper := _WRAPPER.match(data, at, at + 40):
        at = wrapper.end()
    lead = line_before(data, name_start)
    starts_line = _STARTS_LINE.fullmatch(lead) is not None
    if how == "element":
        literal = Literal(at, at + len(line_after(data, at).partition(b"<")[0].removesuffix(b"]]>")), True)
    elif how == "default":
        literal = Literal(at, data.index(b"}", at), True)
    else:
        literal = read_literal(data, at, (starts_line and name[:1] != b"-") or (how == "paired" and data[at - 1] == 32))
    if scheme := _SCHEME.match(data, literal.start):
        literal, least = read_literal(data, scheme.end())._replace(quoted=True), Shape.MIXED
    value = data[literal.start : literal.end]
    if least is None:
        return literal[:2] if how == "sign" and value.isdigit() and 4 <= len(value) <= 8 else None
    if len(value) < 3 or (shape := shape_of(value)) < least:
        return None
    if shape == Shape.LONG_RANDOM == least and _is_an_id(name, value):
        return None
    if literal.quoted:
        return whole(data, literal) if _takes_quoted(data, how, name, lead, literal, shape) else None
    if not _takes_bare(data, how, name, lead, starts_line, joint[0], literal, shape):
        return _phrase(data, literal) if starts_line and how == "sign" and least == Shape.WORDS else None
    return (starts_line and name.isupper() and _phrase(data, literal)) or whole(data, literal)


_UUID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")


def _is_an_id(name: bytes, value: bytes) -> bool:
    return name.lower() in (b"key", b"keys", b"session", b"sid", b"seed") and _UUID.fullmatch(value) is not None


def _takes_quoted(data: bytes, how: str, name: bytes, lead: bytes, literal: Literal, shape: Shape) -> bool:
    value = data[literal.start : literal.end]
    if how in ("sign", "space") and (lead.count(b'"') % 2 or lead.count(b"'") % 2):
        # In `"password=" + word + "&"`, the quote after the sign closes a string.
        if value[:1] in b" +,).;" or value[-1:] in b" +(,":
            return False
    if shape >= Shape.RANDOM:
        return True
    if how == "argument":
        # A list of names has the same look as `getenv("PASSWORD", "…")`.
        is_call = lead.rstrip(b"\\\"' ").endswith(b"(") or name.startswith(b"--")
        return is_call and (shape > Shape.WORDS or (name.isupper() and b" " not in value))
    if shape == Shape.WORDS:
        if b" " in value:
            return value.islower() and value.count(b" ") >= (1 if name.lower().endswith((b"secret", b"phrase")) else 2)
        if how == "space":
            return name[:1] == b"-" or name.isupper() or not lead.strip()
        if how == "literal" and data[literal.start - 2] == ord("("):
            return name.lower().endswith((b"setpassword", b".password", b"withpassword"))
        return value.lower().strip(b"_") not in name.lower() and not lead.endswith((b"? '", b'? "', b"? "))
    return True


def _takes_bare(
    data: bytes, how: str, name: bytes, lead: bytes, starts_line: bool, joint: bytes, literal: Literal, shape: Shape
) -> bool:
    value = data[literal.start : literal.end]
    rest = line_after(data, literal.end)
    ends_line = _ENDS_LINE.match(rest) is not None
    is_option = (name.startswith(b"-") and not starts_line) or name.startswith(b"--")
    is_variable = joint == b"=" and name.isupper()
    expression = _EXPRESSION.fullmatch(value)
    if expression and shape < Shape.RANDOM:
        if (expression["call"] and value[-1:] in b")]>([") or _is_member(value):
            return False
    if how == "space" and not is_option:
        is_directive = (starts_line and ends_line) or _DIRECTIVE.search(lead[-40:]) is not None
        if not is_directive or (shape == Shape.WORDS and not (ends_line and _is_odd_word(data, name, literal))):
            return False
    if how in ("cell", "block") and shape == Shape.WORDS:
        return how == "block" and joint.lstrip(b": ")[:1] in b"|>" and ends_line
    if is_variable and not (rest[:1] in (b",", b")") and expression):
        return shape > Shape.WORDS or starts_line or not is_in_code(data, literal.start) or b"-e " in lead
    if is_option:
        return shape > Shape.WORDS or (not value.isupper() and (joint == b"=" or _is_odd_word(data, name, literal)))
    in_string = (
        joint == b"="
        and lead[-1:] in (b";", b"&", b"?")
        and (b"://" in lead or (lead.count(b"=") > 0 and b" " in lead))
    )
    if in_string and (shape > Shape.WORDS or len(value) > 4) and not re.search(rb"[(){}]", lead[-30:]):
        return True
    if is_in_code(data, literal.start):
        if expression:
            return shape >= Shape.RANDOM and value.isalnum() and len(value) >= 12 and not value.isalpha()
        is_alone = (starts_line and ends_line) or (joint == b"=" and lead[-1:] in b" \"'")
        return is_alone and shape >= Shape.MIXED and not re.search(rb"""[(\[{"'|]|^[\d/!-]\w{0,4}$|^0x""", value)
    if shape > Shape.WORDS:
        return not (value.isdigit() and len(value) < 5 and not starts_line)
    if how == "paired" or (joint == b"=" and not starts_line and rest[:1] in b" ;&\"'" and b"=" in lead):
        return b"_" not in value
    is_type = re.fullmatch(rb"(?:[A-Z][a-z]+){2,}|[a-z]+(?:[A-Z][a-z]+)+|\w*_\w*", value) and joint != b"="
    return starts_line and ends_line and rest[:1] not in (b",", b";") and not is_type


def _is_member(value: bytes) -> bool:
    return (
        re.fullmatch(rb"[$@]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]+\d?)+[!?)]*|[A-Za-z]*_[A-Za-z_]*", value)
        is not None
    )


def _is_odd_word(data: bytes, name: bytes, literal: Literal) -> bool:
    """Tells `requirepass foobared` from "password protected" in wrapped prose."""
    value = data[literal.start : literal.end].decode("latin-1")
    if name[:1].isupper() and not name.isupper():
        return False
    return len(value) > 5 and not is_everyday_word(value) and not value.endswith(("ing", "tion", "ions", "ly", "ment"))


def _phrase(data: bytes, literal: Literal) -> Span | None:
    """A bare value of several words, to the end of its line."""
    line = line_after(data, literal.start)
    words = line.split()
    if len(words) < 3 or not re.fullmatch(rb"[a-z\d]+(?: [a-z\d]+)+", line) or is_in_code(data, literal.start):
        return None
    if any(len(word) > 3 and is_everyday_word(word.decode()) for word in words[:1]) or not is_secret(line, Shape.WORDS):
        return None
    return literal.start, literal.start + len(line)
