"""Whether what follows a telling name is its value, or a variable, a type or the next word of a sentence."""

import re

from seamtap.privacy.detect.literals import Literal
from seamtap.privacy.detect.names import QUERY_NAMES
from seamtap.privacy.detect.reading import MARGIN, Span, is_in_code, line_after
from seamtap.privacy.detect.values import Shape, is_odd_word, is_secret
from seamtap.privacy.detect.words import DEFAULTS, is_everyday_word

_STARTS_LINE = re.compile(
    rb"(?:\xef\xbb\xbf)?"
    + MARGIN
    + rb"""(?:\{?"\w+": ?"[ \t]*+)?(?:(?:\#++ ?|; ?|(?://|export|ENV|ARG|(?i:setx?)|declare -x) ++))?"""
)
_ENDS_LINE = re.compile(rb"""\s*+(?:$|\#|//|;|\\$|"[,}\]]*$)""")
_DIRECTIVE = re.compile(
    rb"(?i)\b(?:set|add|ENV|ARG|define|set_?env|setx|config|export|enable|\w+_(?:header|param)"
    rb"|(?:user(?:name)?|login) \S+)(?: -+\w+)* +$"
)
_EXPRESSION = re.compile(
    rb"[&*!(\[{@:$+-]*+[A-Za-z_$][\w$]*+(?:(?:\??\.|->|::)[A-Za-z_$#][\w$]*+)*+(?:(?P<call>!?[(\[<].*)|[)\]}!?,;:]*)"
)
_MEMBER = re.compile(rb"[$@]?[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]+\d?)+[!?)]*|[A-Za-z]*_[A-Za-z_]*")
_LOOKS_UP = re.compile(
    rb"[a-z_][\w.]*[(\[].*[)\]],?|[a-z_]+(?:\.[A-Za-z_]+)*\.[A-Z_]+|(?:self|config|settings|args)\.\w+"
)
_TYPE = re.compile(rb"(?:[A-Z][a-z]+){2,}|[a-z]+(?:[A-Z][a-z]+)+|\w*_\w*")
_CODE_MARKS = re.compile(rb"""[(\[{}"'|]|^[\d/!-]\w{0,4}$""")
_MINIFIED = re.compile(rb"\{[\w-]+:|=>|,\w+:\w|\}\)|^\[\w+:$")
_UUID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_IDS = (b"key", b"session", b"sid", b"seed")
_SETTER = re.compile(
    rb"(?i)(?:\.|^|(?:set|with|api|auth|access|client|admin)\w*)(?:password|passphrase|secret|token|(?:api_?)?key)$"
)
_SEED_SPACES = (11, 23)  # a wallet's 12 or 24 words
_PHRASE = re.compile(rb"[a-z\d]+(?: [a-z\d]+){2,}")
_SPACED = re.compile(rb"[^\s$<{]\S* (?=[^\s=/#]*[A-Z\d!@?])[\w!?@*. -]+(?<! )")  # not `PGPASSWORD=… psql`
_UI_WORD = re.compile(rb"(?i)confirm|forgot|enter|change|reset|show|repeat|current|invalid|wrong")


class Pair:
    """A name, with the line before it and the joint after it."""

    def __init__(self, data: bytes, name: bytes, lead: bytes, joint: re.Match[bytes]) -> None:
        self.data, self.name, self.lead, self.joint = data, name, lead, joint[0]
        self.how, self.at = joint.lastgroup, joint.end()
        self.starts_line = _STARTS_LINE.fullmatch(lead) is not None
        # A single dash at the start of a line is a diff's.
        self.is_option = name.startswith(b"--") or (name.startswith(b"-") and lead.endswith(b" "))

    def takes(self, literal: Literal, shape: Shape) -> bool:
        value = self.data[literal.start : literal.end]
        if not self._is_joined() or self._is_an_id(value):
            return False
        if self.is_a_variable(literal) and (literal.quoted or not _LOOKS_UP.fullmatch(value)):
            return True
        return self._takes_quoted(value, shape) if literal.quoted else self._takes_bare(literal, value, shape)

    def is_a_variable(self, literal: Literal) -> bool:
        """Whether this is a line of a `.env` file, where whatever follows the sign is the value."""
        if not (self.starts_line and self.joint == b"=" and self.name.isupper()):
            return False
        return not line_after(self.data, literal.end + literal.quoted).partition(b" #")[0].strip()

    def phrase(self, start: int) -> Span | None:
        """A bare value of several words, to the end of its line."""
        if not (self.starts_line and self.how == "sign"):
            return None
        line = line_after(self.data, start)
        if self.name.isupper() and self.joint == b"=" and _SPACED.fullmatch(line) and is_secret(line, Shape.PROSE):
            return start, start + len(line)
        if not _PHRASE.fullmatch(line):
            return None
        everyday = sum(is_everyday_word(word) for word in line.decode().split())
        is_prose = everyday * 2 > line.count(b" ") + 1 and line.count(b" ") not in _SEED_SPACES
        if is_prose or is_in_code(self.data, start) or not is_secret(line, Shape.WORDS):
            return None
        return start, start + len(line)

    def _is_joined(self) -> bool:
        """Some joints mean something only after some names, or in some places."""
        if self.name.decode("latin-1") in QUERY_NAMES:
            return self.lead.endswith((b"?", b"&"))
        match self.how:
            case "space":
                return self.name != b"Pass" and (self.name != b"pass" or self.starts_line)
            case "cell":
                return self.lead.rstrip(b"`* ").endswith((b"|", "│".encode()))
            case "call":
                return _SETTER.search(self.name) is not None
            case "item":
                return self.is_option
        return True

    def _is_an_id(self, value: bytes) -> bool:
        if self.name.lower() not in _IDS or not _UUID.fullmatch(value) or self.lead.endswith((b"?", b"&", b"; ")):
            return False
        return not (self.name.lower() == b"key" and self.starts_line and not is_in_code(self.data, self.at))

    def _takes_argument(self, value: bytes, shape: Shape) -> bool:
        """A list of names has the same look as `getenv("PASSWORD", "…")`."""
        is_call = (
            self.lead.rstrip(b"\\\"' #:").endswith((b"(", b"{", b"set")) or self.is_option or b" to " in self.joint
        )
        if shape >= Shape.RANDOM:
            return is_call or value.isalnum() or (shape == Shape.LONG_RANDOM and self.name.isupper())
        is_a_rare_word = self.name.isupper() and not is_everyday_word(value.decode("latin-1"))
        return is_call and b" " not in value and (shape > Shape.WORDS or is_a_rare_word)

    def _takes_quoted(self, value: bytes, shape: Shape) -> bool:
        name, lead, how = self.name, self.lead, self.how
        is_in_a_string = (lead.count(b'"') % 2 or lead.count(b"'") % 2) and self.joint[:1] not in b"\"'\\"
        if is_in_a_string and (value[:1] in b" +,).;" or value[-1:] in b" +(,"):
            return False  # in `"password=" + word + "&"`, the quote after the sign closes a string
        if how == "sign" and lead.endswith(b", ") and self.joint == b" = " and b"(" not in lead and b"=" not in lead:
            return False  # in `user, password = "ann", "…"`, the first value is not this name's
        if how == "argument":
            return self._takes_argument(value, shape)
        word = value.decode("latin-1").lower()
        if _spelling(value) in _spelling(name) and word not in DEFAULTS:
            return False  # a constant that holds its own name
        if shape > Shape.WORDS:
            return True
        if value.istitle() and _UI_WORD.search(name):
            return False
        if b" " in value:
            least_spaces = 1 if name.lower().endswith((b"secret", b"phrase")) else 2
            return value.islower() and value.count(b" ") >= least_spaces
        if is_everyday_word(word) and word not in DEFAULTS and (how != "sign" or is_in_code(self.data, self.at)):
            return False
        if how == "space":
            return self.is_option or name.isupper() or self.starts_line or _DIRECTIVE.search(lead[-40:]) is not None
        return not lead.endswith((b"? '", b'? "', b"? "))

    def _takes_bare(self, literal: Literal, value: bytes, shape: Shape) -> bool:
        rest = line_after(self.data, literal.end)
        ends_line = _ENDS_LINE.match(rest) is not None
        expression = _EXPRESSION.fullmatch(value)
        is_tight = self.joint == b"="
        if expression and expression["call"] and self._is_a_call(literal, expression, rest):
            return False
        if shape < Shape.RANDOM and _MEMBER.fullmatch(value):
            return False
        if not (self.starts_line and ends_line) and _MINIFIED.search(value):
            return False
        if b"#define" in self.lead or (self.lead.endswith(b"struct ") and self.how == "space"):
            return False
        if self.is_option:
            return shape > Shape.WORDS or (not value.isupper() and (is_tight or is_odd_word(value)))
        if self.how == "space" and not self._is_directive(value, shape, ends_line):
            return False
        if self.how in ("cell", "block") and shape == Shape.WORDS:
            return self.joint.lstrip(b": ")[:1] in b"|>" and self.how == "block" and ends_line
        if is_tight and self.name.isupper() and not (rest[:1] in (b",", b")") and expression):
            return shape > Shape.WORDS or self.starts_line or not is_in_code(self.data, literal.start)
        if is_tight and self._is_in_a_query() and (shape > Shape.WORDS or len(value) > 4):
            return True
        if is_in_code(self.data, literal.start):
            if expression:
                return shape >= Shape.RANDOM and value.isalnum() and len(value) >= 12 and not value.isalpha()
            is_alone = (self.starts_line and ends_line) or (is_tight and self.lead[-1:] in b" \"'")
            return is_alone and shape >= Shape.MIXED and not _CODE_MARKS.search(value)
        if shape > Shape.WORDS:
            return (
                not value.isdigit() or len(value) >= 6 or (self.starts_line and not rest and b"." not in self.name[:8])
            )
        if self.how == "paired" or (is_tight and rest[:1] in b" ;&\"'" and b"=" in self.lead):
            return True
        if not ends_line or rest[:1] in (b",", b";") or (_TYPE.fullmatch(value) and not is_tight):
            return False
        return self.starts_line or is_odd_word(value)

    def _is_a_call(self, literal: Literal, expression: re.Match[bytes], rest: bytes) -> bool:
        callee = expression[0][: expression.start("call")]
        is_closed = re.search(rb"[)\]>][;,]?$|[(\[,]$", expression[0] + rest) is not None
        return (is_closed and not is_secret(callee, Shape.RANDOM)) or is_in_code(self.data, literal.start)

    def _is_directive(self, value: bytes, shape: Shape, ends_line: bool) -> bool:
        """Tells `requirepass foobared` from "password protected" in wrapped prose."""
        if not ((self.starts_line and ends_line) or _DIRECTIVE.search(self.lead[-40:])):
            return shape == Shape.LONG_RANDOM and not self.name.isalpha()
        return shape > Shape.WORDS or (ends_line and not self.name.istitle() and is_odd_word(value.rstrip(b".")))

    def _is_in_a_query(self) -> bool:
        """Or in a connection string."""
        lead = self.lead
        if re.search(rb"""["'](?:\w+=[^\s"']+ )+$""", lead):
            return True
        follows_a_pair = b"://" in lead or (b"=" in lead and b" " in lead)
        return lead[-1:] in (b";", b"&", b"?") and follows_a_pair and not re.search(rb"[(){}]", lead[-30:])


def _spelling(name: bytes) -> bytes:
    return name.lower().replace(b"-", b"_").strip(b"_")
