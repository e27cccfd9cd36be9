"""The forms in which a known value can turn up: escaped, encoded, decoded, or in part."""

import base64
import binascii
import html
import json
import re
import shlex
from collections.abc import Iterable, Iterator
from enum import Enum
from urllib.parse import quote, quote_plus, unquote

from seamtap.privacy.detect import is_code_or_word, is_everyday_word, looks_random
from seamtap.privacy.reach import Caller, is_distinctive, is_ordinary, learnt
from seamtap.store.vault import Entry

RUN = 8  # characters of a random value that give it away
_SHORTEST_PIECE = 6
_LONGEST_IN_PARTS = 8000  # each character costs an anchor, and the longest private keys have 6,400
_PLAIN = re.compile(r"[A-Za-z0-9_.\-]*")
_PIECE = re.compile(r"\\(?:u[0-9a-fA-F]{4}|[nrt\\])|([\w\-.+/=]+)")
_UNICODE_ESCAPES = re.compile(r"(?:\\+u[0-9a-fA-F]{4})+")
_URL_SAFE, _STANDARD = str.maketrans("+/", "-_"), str.maketrans("-_", "+/")
_BASE64, _HEX = re.compile(r"[A-Za-z0-9+/]{6,}={0,2}"), re.compile(r"(?:[0-9a-fA-F]{2}){6,}")
# Such as the start of `sk-ant-api03-…`, which code and documentation hold too.
_WORDS_AND_JOINTS = re.compile(r"(?<![^\W_])(?:[A-Z]?[a-z]{3,12}|[A-Z]{3,12})\d{0,2}(?![^\W_])|[-_./:@]")
_HOST = re.compile(r"@(?:[a-z0-9-]+\.)+[a-z]{2,}(?![^:/?])")  # of an address or a URL, which is no secret by itself
_COUNTING = "01234567890123456789abcdefghijklmnopqrstuvwxyz 1234567890abcdef"


class Form(Enum):
    ANYWHERE = "also inside a longer word"
    WORD = "only as a whole word"
    BASE64 = "with the base64 around it"


def spellings(entry: Entry) -> dict[str, Form]:
    """Returns the forms of the whole value."""
    found = dict[str, Form]()
    for meaning in _meanings(entry.value):
        found |= dict.fromkeys(_in_base64(meaning), Form.BASE64)
        is_substring = entry.added or is_distinctive(meaning, entry.kind)
        found |= {text: _form(text, is_substring) for text in {meaning, *_escaped(meaning)} if text}
    return found


def parts(entry: Entry) -> dict[str, Form]:
    """Returns the parts that give a secret away. Many secrets may share one, as tokens share their header."""
    found = dict[str, Form]()
    for meaning in _meanings(entry.value) if entry.kind == "secret" else ():
        meaning = _HOST.sub(" ", meaning[:_LONGEST_IN_PARTS])
        found |= {text: _form(text, is_distinctive(text, "secret")) for text in _pieces(meaning)}
        found |= dict.fromkeys(_runs(meaning), Form.ANYWHERE)
    return found


def with_decoded(entry: Entry, caller: Caller) -> list[Entry]:
    """Returns the entry, and one for each decoded form of a secret, which spreads as far as it is distinctive."""
    spreads = entry.everywhere or entry.projects or entry.sessions  # else its file also uses it as a name
    values = decoded(entry.value) if entry.kind == "secret" and spreads else []
    return [entry, *(learnt(value, "secret", caller, "the decoded form of a secret", entry.source) for value in values)]


def decoded(value: str) -> list[str]:
    """Returns the text that a value holds in base64 or hex, and the password in it if it is `user:password`."""
    packed = "".join(value.split()).translate(_STANDARD)
    try:
        if _HEX.fullmatch(packed):
            text = bytes.fromhex(packed).decode()
        elif _BASE64.fullmatch(packed):
            text = base64.b64decode(packed + "==").decode()
        else:
            return []
    except (binascii.Error, UnicodeError):
        return []
    if not "".join(text.split()).isprintable():
        return []
    text = text.strip()  # `echo` adds a line break
    password = re.fullmatch(r"[\w.@-]*:(\S+)", text)
    return [text, password[1]] if password else [text] if text else []


def encodable(text: str) -> str:
    """Puts a question mark for each lone surrogate, which keeps every offset."""
    return text if text.isascii() else text.encode(errors="replace").decode()


def _meanings(value: str) -> list[str]:
    return [value] if _PLAIN.fullmatch(value) else sorted({encodable(value), *_unescaped(encodable(value))})


def _form(text: str, is_substring: bool) -> Form:
    is_long = any(len(word) >= RUN for word in text.encode().split())
    return Form.ANYWHERE if is_substring and is_long else Form.WORD


def _pieces(value: str) -> Iterator[str]:
    """Yields the stretches between a value's punctuation that are telling by themselves. A plain word is not."""
    for piece in _PIECE.findall(value):
        is_long_enough = len(piece) >= _SHORTEST_PIECE and piece != value and not is_ordinary(piece)
        if is_long_enough and (any(map(str.isdigit, piece)) or looks_random(piece) or _is_mixed_case(piece)):
            yield piece


def _is_mixed_case(word: str) -> bool:
    return word.isalpha() and not (word.islower() or word.isupper() or word.istitle() or is_code_or_word(word))


def _runs(value: str) -> Iterator[str]:
    for word in value.split():
        if len(word) > RUN and (looks_random(word) or any(map(looks_random, _PIECE.findall(word)))):
            telling = _WORDS_AND_JOINTS.sub(lambda found: " " * len(found[0]), word)
            is_made_up = _holds_a_word(word)  # then its letters are in code too, as `tPasswor` is in `getPassword`
            for start in range(len(word) - RUN + 1):
                if (run := word[start : start + RUN]).isalpha() and is_made_up:
                    continue
                is_common = len(set(run)) < 4 or run.lower() in _COUNTING or is_everyday_word(run)
                if not is_common and telling.count(" ", start, start + RUN) <= RUN - 3:
                    yield run


def _holds_a_word(text: str) -> bool:
    stretches = re.findall(r"[A-Z]?[a-z]{5,}|[A-Z]{6,}", text)
    spans = ((each, at, size) for each in stretches for size in range(6, 11) for at in range(len(each) - size + 1))
    return any(is_everyday_word(each[at : at + size]) for each, at, size in spans)


def _unescaped(value: str) -> Iterable[str]:
    """Returns what a value may stand for, if it was found in a URL, a string literal, a shell word or XML."""
    unicode = _UNICODE_ESCAPES.sub(lambda found: json.loads('"' + re.sub(r"\\+", r"\\", found[0]) + '"'), value)
    meanings = unquote(value), re.sub(r"\\([^\w\s])", r"\1", value), html.unescape(value), encodable(unicode)
    return [each for each in meanings if each != value and not is_ordinary(each)]


def _escaped(value: str) -> Iterable[str]:
    if _PLAIN.fullmatch(value):
        return ()
    if _PLAIN.fullmatch(value.replace("@", "")):  # the same as below, and quicker for a long list of addresses
        return [value.replace("@", "%40")]
    in_json, in_url = json.dumps(value)[1:-1], quote(value, safe="")
    in_capitals = re.sub(r"(?<=\\u)....", lambda found: found[0].upper(), in_json)  # as .NET and Java write them
    return (
        *(in_json, json.dumps(in_json)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1], in_json.replace("/", "\\/")),
        *(in_url, quote(value), quote_plus(value), re.sub("%..", lambda found: found[0].lower(), in_url)),
        *(repr(value)[1:-1], html.escape(value), html.escape(value, quote=False), value.replace("$", "$$")),
        *(re.sub(r"([^\w@%+=:,./-])", r"\\\1", value), re.sub(r'([$`"\\])', r"\\\1", value), value.replace("'", "''")),
        *(in_capitals, repr(value.encode())[2:-1], re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", value)),
        value.replace('"', '""'),  # CSV
        html.escape(value).replace("&quot;", "&#34;").replace("&#x27;", "&#39;"),  # Jinja and Go
        shlex.quote(value)[1:-1] if "'" in value else value,
    )


def _in_base64(value: str) -> Iterator[str]:
    """Yields the characters that depend on the value alone, for each of the three places where it can begin."""
    data = value.encode()
    if len(data) >= 5:
        for lead, skip in ((0, 0), (1, 2), (2, 3)):
            text = base64.b64encode(bytes(lead) + data).decode()[skip : (lead + len(data)) * 8 // 6]
            yield from (text, text.translate(_URL_SAFE))
    if len(data) == 5:  # the above are too short for the index
        yield base64.b64encode(data).decode()
