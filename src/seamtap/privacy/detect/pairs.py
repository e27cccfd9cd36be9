"""How much a value must look like a secret, given how it is tied to its name and what kind of text they stand in."""

import re

from seamtap.privacy.detect.lines import Line
from seamtap.privacy.detect.literals import Literal
from seamtap.privacy.detect.names import QUERY_NAMES
from seamtap.privacy.detect.reading import Span, line_after
from seamtap.privacy.detect.syntax import Syntax
from seamtap.privacy.detect.values import Shape, is_code_or_word, is_odd_word, is_secret
from seamtap.privacy.detect.words import DEFAULTS, is_everyday_word

_STARTS_LINE = re.compile(rb"""\s*+(?:[-+>*] ++){0,2}(?:\#++ ?|; ?|(?://|export|ENV|ARG|(?i:setx?)|declare -x) ++)?""")
_ENDS_LINE = re.compile(rb"""\s*+(?:$|\^M|\#|//|;|\\$|"[,}\]]*$)""")
_DIRECTIVE = re.compile(
    rb"(?i)\b(?:set|add|ENV|ARG|define|set_?env|setx|config|export|enable|\w+_(?:header|param)"
    rb"|(?:user(?:name)?|login) \S+)(?: -+\w+)* +$|env:\\?$"
)
# Of a query, a connection string or a command: the sign comes after another pair, or right after a quote.
_AMONG_PAIRS = re.compile(rb"""(?:://[^\s(){}]*|=[^\s(){}]*)[;&?]$|(?:^|["' ])(?:\w+=[^\s"',()]+ )+$""")
_CALL = re.compile(rb"[&*!(\[{@:$+-]*+(?P<callee>[A-Za-z_$][\w$]*+)((\??\.|->|::)[\w$#]++)*+!?[(\[<](.*[)\]>(\[,]|$)")
_UUID = re.compile(rb"[\da-f]{8}(?:-[\da-f]{4}){3}-[\da-f]{12}")
_SETTER = re.compile(rb"(?i)(?:\.|^|(set|with|api|auth|access|client|admin)\w*)(pass\w+|secret|token|(api_?)?key)$")
_FORWARDS = re.compile(rb"Pass|(?:proxy|fastcgi|uwsgi|scgi|grpc|memcached)_pass|ProxyPass")
_GOES_ON = re.compile(rb" *(?:\+|\. ?\$|=>|%)")  # the literal is a piece, a key or a format
_BETWEEN_STRINGS = re.compile(rb"""^[ +,).;'"]|[ +(,]$""")
_NAMES_A_SECRET = re.compile(rb"(?i)(?<!super)(?<!secret)(passw(or)?[dt]|secret|token)\d?$|^_|^([a-z]+_){2}[a-z]")
_PHRASE = re.compile(rb"[a-z\d]+(?: [a-z\d]+){2,}")
_SPACED = re.compile(rb"[^\s$<{]\S* (?=[^\s=/#]*[A-Z\d!@?])[\w!?@*. -]+(?<! )")  # not `PGPASSWORD=… psql`


class Pair:
    """A name, with the line before it and the separator after it."""

    def __init__(self, line: Line, start: int, separator: re.Match[bytes]) -> None:
        self.line, self.data, self.lead = line, line.data, line.lead(start)
        self.name, self.separator = line.data[start : separator.start()], separator[0]
        self.how, self.at = separator.lastgroup, separator.end()
        self.starts_line = _STARTS_LINE.fullmatch(self.lead) is not None
        self.is_option = self.name.startswith(b"--") or (self.name.startswith(b"-") and self.lead.endswith(b" "))
        self._is_variable = self.separator == b"=" and self.name.isupper()  # as in a shell or a .env file

    def least_shape(self, literal: Literal, by_name: Shape) -> Shape | None:
        """None if nothing here can be the name's value."""
        value, rest = self.data[literal.start : literal.end], line_after(self.data, literal.end + literal.quoted)
        if not self._is_tied(value):
            return None
        if (self.name == b"pass" and literal.quoted) or (self.name == b"PWD" and self.lead.endswith(b";")):
            by_name = Shape.WORDS if self.how == "sign" else by_name  # no keyword here, and no working directory
        is_setting = self._is_variable and self.starts_line and rest.partition(b" #")[0].strip() in (b"", b"^M$")
        if is_setting and self.line.syntax is not Syntax.CODE:  # whatever follows the sign is the value
            by_name = Shape.NAME if by_name == Shape.WORDS else by_name
            return by_name if literal.quoted or not _CALL.fullmatch(value) else max(by_name, Shape.MIXED)
        by_place = self._least_if_quoted(value, rest) if literal.quoted else self._least_if_bare(value, rest)
        return by_place and max(by_name, by_place)

    def is_a_label(self, literal: Literal, shape: Shape) -> bool:
        """Whether the value is what an interface shows for this name, or the name over again."""
        value = self.data[literal.start : literal.end]
        is_the_name = value.lower().translate(None, b"-_.") in self.name.lower().translate(None, b"-_.")
        if is_the_name and not self._is_variable and value.decode("latin-1") not in DEFAULTS:  # as `postgres` is
            return True
        is_sure = b" " not in value and value.isascii() and (shape >= Shape.INVENTED or self._is_variable)
        return not is_sure and self.line.is_message(self.at, value)

    def phrase(self, start: int) -> Span | None:
        """A bare value of several words, to the end of its line."""
        rest = line_after(self.data, start) if self.starts_line and self.how == "sign" else b""
        is_spaced = self._is_variable and _SPACED.fullmatch(rest) and is_secret(rest, Shape.NAME)
        is_spaced = is_spaced and not is_secret(rest.split()[0], Shape.RANDOM)  # else a sentence follows the value
        if not (is_spaced or (_PHRASE.fullmatch(rest) and _is_odd_phrase(rest) and is_secret(rest, Shape.WORDS))):
            return None
        return None if self.line.is_code(start) or self.line.is_message(start, rest) else (start, start + len(rest))

    def _is_tied(self, value: bytes) -> bool:
        """Some separators mean something only after some names, or in some places."""
        in_query = self.lead.endswith((b"?", b"&", b"; "))
        if self.name.decode("latin-1") in QUERY_NAMES:
            return self.lead.endswith((b"?", b"&"))
        if self.name.lower() in (b"key", b"session", b"sid", b"seed") and _UUID.fullmatch(value) and not in_query:
            return self.name.lower() == b"key" and self.starts_line and not self.line.is_code(self.at)
        if self.how == "cell":
            return self.lead.rstrip(b"`* ").endswith((b"|", "│".encode()))
        if self.how == "space":
            return self.starts_line if self.name == b"pass" else not _FORWARDS.fullmatch(self.name)
        return _SETTER.search(self.name) is not None if self.how == "call" else self.how != "item" or self.is_option

    def _least_if_quoted(self, value: bytes, rest: bytes) -> Shape | None:
        lead, tie, word = self.lead, self.separator, value.decode("latin-1")
        if self._is_in_a_string() and self.separator[:1] not in b"\"'\\" and _BETWEEN_STRINGS.search(value):
            return None  # in `"password=" + word + "&"`, the quote after the sign closes a string
        if self.separator == b" = " and lead.endswith(b", ") and b"(" not in lead and b"=" not in lead:
            return None  # in `user, password = "ann", "…"`, the first value is not this name's
        if _GOES_ON.match(rest):
            return Shape.RANDOM
        if self.separator.endswith(b"[") or (self.how == "call" and rest.startswith(b",")):
            return Shape.INVENTED  # one of several
        if self.how == "argument":  # a list of names has the same look as `getenv("PASSWORD", "…")`
            if not (lead.rstrip(b"\\\"' #:").endswith((b"(", b"{", b"set")) or self.is_option or b" to " in tie):
                return Shape.RANDOM if value.isalnum() else Shape.LONG_RANDOM if self.name.isupper() else None
            if _NAMES_A_SECRET.search(value) or b"_" in value or self.separator == b", ":
                return Shape.INVENTED
            return Shape.WORDS if self.name.isupper() and is_odd_word(value) else Shape.MIXED
        if b" " in value:
            return Shape.WORDS if _is_odd_phrase(value) else Shape.MIXED if self._is_variable else Shape.INVENTED
        is_directive = self.is_option or self.name.isupper() or self.starts_line
        if self.how == "space" and not (is_directive or _DIRECTIVE.search(lead[-40:])):
            return Shape.INVENTED
        is_a_word = (word not in DEFAULTS and is_code_or_word(word)) or _NAMES_A_SECRET.search(value)
        is_sure = tie.strip() == b"=" and self.name.lower() in (b"password", b"passwd", b"db_password")
        is_plain = is_a_word and not is_sure and (self.how != "sign" or b"=>" in tie or self.line.is_code(self.at))
        return Shape.INVENTED if is_plain or lead.endswith((b"? '", b'? "', b"? ")) else Shape.WORDS

    def _least_if_bare(self, value: bytes, rest: bytes) -> Shape | None:
        is_alone = self.starts_line and _ENDS_LINE.match(rest.removeprefix(b",")) is not None
        is_tight, is_odd = self.separator == b"=", is_odd_word(value) and not value.isupper()
        call = _CALL.match(value if is_alone else value + rest)
        if call and call.end("callee") < len(value) <= call.end() and not is_secret(call["callee"], Shape.RANDOM):
            return None
        if self.is_option:
            return Shape.WORDS if is_odd or (is_tight and not value.isupper()) else Shape.MIXED
        if is_tight and (_AMONG_PAIRS.search(self.lead[-80:]) or (self._is_variable and rest[:1] not in (b",", b")"))):
            if self._is_in_a_string() or not self.line.is_code(self.at):
                return Shape.WORDS
            if self._is_variable and self.starts_line:  # a .env file within a program
                return Shape.MIXED
        if self.line.is_code(self.at):
            if self.line.is_comment(self.at) or self._is_in_a_string():
                return Shape.MIXED if is_tight else Shape.INVENTED
            if self.line.syntax is Syntax.CODE or not is_alone:  # only a here-document can hold a bare secret
                return Shape.RANDOM if value.isalnum() and len(value) >= 12 and self.how == "sign" else None
            return Shape.INVENTED
        if self.separator == b":" and not is_alone:  # as in a path, a list or a template
            return Shape.INVENTED
        if self.how == "space":
            if not (is_alone or _DIRECTIVE.search(self.lead[-40:])):
                return None if self.name.isalpha() or self.lead.endswith(b"/") else Shape.LONG_RANDOM
            is_prose = self.name.istitle() or self.line.is_comment(self.at) or not _ENDS_LINE.match(rest)
            return Shape.INVENTED if is_prose else Shape.WORDS if is_odd else Shape.MIXED
        if self.how == "cell" or (self.how == "block" and self.separator.lstrip(b": ")[:1] not in b"|>"):
            return Shape.INVENTED
        if self.how == "paired" or is_alone:  # a comma after it is a program's
            return Shape.INVENTED if rest.startswith((b",", b";")) and self.how == "sign" else Shape.WORDS
        if value.isdigit():
            return Shape.MIXED if len(value) >= 6 else None
        return Shape.WORDS if is_odd and value.islower() and not rest.strip(b'"}') else Shape.MIXED

    def _is_in_a_string(self) -> bool:
        return any(self.lead.count(quote) % 2 for quote in b"\"'`")


def _is_odd_phrase(value: bytes) -> bool:
    words = value.decode().split() if value.isascii() and value.islower() else []
    return len(words) > 2 and (sum(map(is_everyday_word, words)) * 2 <= len(words) or len(words) in (12, 24))  # a seed
