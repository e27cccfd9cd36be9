"""Whether a value is a secret, given how strongly its context says so."""

import re
from base64 import b64decode
from contextlib import suppress
from enum import IntEnum
from functools import lru_cache

import re2

from seamtap.privacy.detect.words import EVERYDAY, GLUE, LABELS, STAND_INS, SYNTAX, is_everyday_word, word_set

# A longer value is judged by its beginning.
JUDGED = 200


class Shape(IntEnum):
    """What a value looks like. A context names the least shape that it takes for a secret."""

    NOTHING = 0  # a reference, a path, a stand-in
    NAME = 1  # a sentence, a piece of code, or the name of a secret: accessToken, required|string
    WORDS = 2  # sunshine, correct-horse
    MIXED = 3  # hunter2, utf8mb4
    INVENTED = 4  # Summer2024!, walrus4711: hardly a name in code
    RANDOM = 5  # k3Jx9qLm
    LONG_RANDOM = 6  # the same, from 16 characters


_NO_VALUES = (
    # Templates
    r"\$\{:?\w|\{\$\w+[.}]|^\{[{%@]|\{\{.*\}\}|<%[= ]|#\{[\w@.]+[}\[(]|%\(\w+\)|%\{\w|\\\(\w+\)|^\[+[\w .-]*\]+$",
    r"\{[a-z_.]*\}|\{[A-Z_]+\}|\{\d\}|^\{[\w.\[\]'\"() ]*\}$|^\{[A-Z][A-Z\d_.:@-]*\}?$|^[({][a-z_.-]+$|^![A-Za-z]+$",
    r"^%\w+%$|%[A-Z_]{3,}%|^`\w+ |^@\w+@$|^__\w+__$|^<[^>]*>$|^<[a-z_.-]+(?:$|>)|(?:^|[\s:=])%[sdrvq](?:$|[\s:%])",
    # Variables and commands
    r"^\$\$?(?:env:\w+|\d+$|[A-Z_][A-Z\d_]*|[a-z_]+\d?|[a-z]+(?:[A-Z][a-z]+)+|(?:[A-Z][a-z]+)+|\d)(?:$|[:/.\[@-])",
    r"[:_ =-]\$[A-Z_]{3,}$|\$\([a-z]+[ )]|^\$+\(|\$\([A-Z_]+\)|^['\"]\$\w+['\"]$",
    # Where the secret is kept
    r"^(?:~|\.\.?|[A-Za-z]:)[/\\]|^/[a-z_.-]+(?:/[\w.@-]*)*$|^/(?:Users|Library|Applications)/",
    r"^\w+(?:/[\w.-]+)+\.[a-z]{1,4}$|%\d\$[sd]|%@|%d\b|^%[a-z]+$|^\*\.|</\w|\$[A-Z_]{4,}$",
    r"^[a-zA-Z][\w+.-]*://|^(?:arn|urn|env|file|vault|ref|secretsmanager|ssm|classpath|node|npm|jsr|workspace):|^ENC[\[(]",
    r"^[\w./-]+\.(?:pem|key|crt|json|txt|ya?ml|[cm]?[jt]s|py|p12|pfx|jks|html?|md|env|conf|sh|pub|png|svg|xslt?|xml|chm)$",
    # Versions, dates, other figures, and algorithms
    r"^(?:[\w@/.-]+@)?[~^<>=v]*\d+\.[\dx]+\.[\dx]+(?:$|[-+ .])|^[\^~]\d[\d.]*$|^\d\.\d+-|^\d{4}-\d\d-\d\d(?:$|T)|YYMM",
    r"^-[\d.]+$|^\(?\d+ ?<<|^0x[\da-fA-F]{1,40}U?L*$|^[\d.:x]*[.:][\d.:x]*$|^\d+(?:ms|[smhd]|px)$|^-----|[A-Z\d]-SHA\b",
    r"^(?:[A-Za-z\d]{1,10}[-_])*(?i:aes|sha|md5|psk|hmac|rsa|(?:ec)?dhe|x?chacha|xsalsa|pkcs|krb5|asn1|(?:ed|curve)25519)\d*"
    r"(?:[-_][A-Za-z\d]{1,10})*$|^sha(?:1|256|384|512)[-:]|^[A-Za-z]*(?:25519|oly1305)[A-Za-z]*$",
    # Options, markup, escapes, regular expressions and alphabets
    r"""^--?[a-z][a-z=-]*$|^[\[{]\\?["']|&[a-z]\w+=|&#?\w+;|&(?:quot|#x\w\w|[lr]dquo|lt|gt)$|^\\|\.\*(?:$|[ /])""",
    r"\\x[\da-f]{2}|\(\?[:<=!]|\[\^.*\]|\[a-z|\[0-9|\\[sSdw][+*]|\[\\w|^(?:0123456789)?(?i:abcdefghijklmnopqrstuvwx)",
    # Masks and stand-ins
    r"^Ctrl\+|\.\.\.|…|\*\*\*\*|^\*\*\*|\*\*\*$|•••|[xX]{5}|^[xX*#.0_-]+$",
    r"EXAMPLE|^YOUR|HERE$|(?i:change[_-]?me|placeholder|redacted)",
)
_NO_VALUE = re2.compile("|".join(_NO_VALUES).encode())
# A password manager's output, which may by chance hold a piece of any of those.
_GENERATED = re.compile(
    r"(?=.*[a-z])(?=.*[A-Z])(?=.*[!@#%^&*?;~])(?!.*(?:-SHA|&\w+;|\.\*/|\$\{[A-Za-z_]{3}|\{\{.*\}\}|://|a-z|0-9|\*\*\*"
    r"|[\\\"']))[!-~]{8,64}"
)
_PIECES = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_PLAIN = re.compile(r"[^\W\d]+(?:[ .:/,'-]{1,2}[^\W\d]+)*[.: ]*")
_UNSPEAKABLE = re.compile(r"[^aeiouy\d]{6}|^[^aeiouy\d]{5}$|q[^ul]", re.IGNORECASE)
_ENGLISH_ENDING = re.compile(rb"(?:ed|ing|ions?|ly|[ae]nt|[ai]ble|ive|al|ful|less|[ao]ry|ous|ten|own|ate|ic|ity|ure)$")
_SNAKE = re.compile(r"_*[a-z]+\d{0,3}(?:_+[a-z]{1,12}\d{0,3})+_*|(?:E2E|[A-Z]+\d{0,3})(?:_E2E|_[A-Z]{0,24}\d{0,3})+")
_SIZES = word_set("16 32 64 128 160 192 224 256 384 512 509 521 1024 2048 4096 25519 8859 1252 401 403 404")
_NUMBERED = word_set("issue bug bpo gh rfc cve pep iso pkcs sha md utf tls ssl oauth http error code ticket v test es")
_REFERS = re.compile(r"\$\d?$|@v\d|[a-z]-[a-z]+#\d+$|%[2-7][A-F]|&#|^[a-z_]\w*\.[A-Za-z]{3,}$")
_MADE_UP = re.compile(r"(some|bad|good|test|wrong|new|old|user|the|db|auth|my|your\w*|.)_?(pass(word)?|secret|token)")
_SHORT_WORDS = LABELS | word_set("id db to of is my in on by ssl tls http jwt sql xml html smtp ssh")
_BOASTS = word_set("super very top ultra mega really strong")
# Code is everyday words, held together by these.
_CODE = re.compile(r"""[|\\()\[\]{}<>=;,"'`&]|^[*:.#/!$@%?~+_]|[A-Za-z][.:/+#]+[a-zA-Z_$*]|[_:./-]$|%20[A-Z]""")
_FRAGMENT = re.compile(
    r"^[.:,)\]{}]|[({\[,:]$|^[^(]*\)|^[^[]*\]|[(\[][^)\]]*$|[\u2e80-\uffff]|->|\{.*:.*\}|^[a-z][\w.:@-]*:\d+$|,.*,"
    r"|^[a-z]+(?:\.[A-Za-z]\w*){2,}$|^[*&]+[A-Za-z_][\w.]*[a-z]$|=[%$]|\\\d|^\(0x|^@\d+$"
)
_EXPRESSION = re.compile(
    r"\w(?:->|::)\w?[a-z_]{2}|^[a-z\d:]+:$|^[a-z]+(\.\w{1,12}){3,}$|\$[a-z]{3,}[\[)]|^[\w.]+[(\[]$|^\(0x"
    r"|\$\([a-z_]{3}|(?:[\],:]+\w+){4}|[\])}][,):].*[\])}][,):]"
)
_DIGITS_ADDED = re.compile(r"[A-Za-z][0134][a-z]{2}|[a-z][0134][a-z]\b|@ss|[A-Z]3[A-Z]|(?<!word)(?<!\d)\d+\W?$")
_SENTENCE = re.compile(r"^\s|[\s.:?]$| [+=] |[,;:] ")
_HEX = re.compile(r"(?=.*\d)(?=.*[a-fA-F])[\da-fA-F-]{12,}")


def is_secret(value: bytes, least: Shape) -> bool:
    return shape_of(value) >= least


def is_odd_word(word: bytes) -> bool:
    """Whether a plain word is more likely a password than the rest of "the password is …"."""
    return len(word) > 5 and not is_everyday_word(word.decode("latin-1")) and not _ENGLISH_ENDING.search(word)


def shape_of(value: bytes) -> Shape:
    return _shape_of(value[:JUDGED].decode("utf-8", "replace"))


@lru_cache(maxsize=4096)
def _shape_of(text: str) -> Shape:
    if _GENERATED.fullmatch(text) and _is_random(text, _PIECES.findall(text)):
        return Shape.LONG_RANDOM if len(text) >= 16 else Shape.RANDOM
    if len(text) < 3 or text.lower().rstrip("?:") in SYNTAX or _NO_VALUE.search(text.encode()):
        return Shape.NOTHING
    pieces = _PIECES.findall(text)
    if not pieces:
        return Shape.WORDS if len(text) >= 6 and text.isalpha() else Shape.NOTHING
    words = [piece.lower() for piece in pieces]
    if " " in text and (_SENTENCE.search(text) or not GLUE.isdisjoint(words) or not LABELS.isdisjoint(words)):
        return Shape.NAME if STAND_INS.isdisjoint(words) else Shape.NOTHING
    if _HEX.fullmatch(text) or _is_random(text, pieces):
        return Shape.LONG_RANDOM if len(text) >= 16 else Shape.RANDOM
    if _FRAGMENT.search(text) or (_CODE.search(text) and len(text) < JUDGED and _is_everyday(text, words)):
        return Shape.NAME if STAND_INS.isdisjoint(words) else Shape.NOTHING
    if _PLAIN.fullmatch(text):
        return _shape_of_words(text, words)
    is_a_stand_in = words[0] in ("your", "example", "dummy", "fake", "sample") or words[-1] == "here"
    if is_a_stand_in or len(text) < (6 if words[0] in LABELS else 4) or (text.isupper() and _SNAKE.fullmatch(text)):
        return Shape.NOTHING
    return Shape.INVENTED if _is_invented(text, words) else Shape.MIXED


def _is_everyday(text: str, words: list[str]) -> bool:
    """Whether it has a secret's name in it, or is mostly everyday words, without a password's usual digits."""
    share = sum(len(word) for word in words if word in EVERYDAY) / sum(map(len, words))
    return not _DIGITS_ADDED.search(text) and (share > 0.6 or not LABELS.isdisjoint(words))


def _is_invented(text: str, words: list[str]) -> bool:
    numbers = [word for word in words if word.isdigit()]
    if len(text) < 8 or " " in text or not 0 < len(numbers) < len(words) or _REFERS.search(text):
        return False
    if re.search(r"[!@#$%^*]|\+\d", text):
        return True
    if not (_SIZES.isdisjoint(numbers) and LABELS.isdisjoint(words) and _NUMBERED.isdisjoint(words)) or "/" in text:
        return False
    if len(numbers) > 1 and re.search(r"[A-Za-z][01345][a-z]", text):
        return True
    rare = sum(not (word.isdigit() or is_everyday_word(word)) for word in words)
    digits = len(words[-1]) if words[-1].isdigit() else 0
    return (digits > 1 and (rare > 0 or len(words) == 2)) or (digits > 0 and rare > 1 and len(words) > 3)


def _shape_of_words(text: str, words: list[str]) -> Shape:
    is_made_up = not STAND_INS.isdisjoint(words) or words[0] == "test" or _MADE_UP.fullmatch(text.lower())
    if is_made_up or (text.isupper() and "_" in text) or LABELS.issuperset(words):
        return Shape.NOTHING
    if EVERYDAY.issuperset(words) and (text.isupper() or (len(words) > 2 and not GLUE.isdisjoint(words))):
        return Shape.NAME
    if words[0] in _BOASTS or (LABELS.isdisjoint(words) and not text.endswith("password")):
        return Shape.WORDS
    has_a_rare_word = any(len(word) > 4 and not is_everyday_word(word) for word in words)
    return Shape.WORDS if has_a_rare_word and words[0] not in ("x", "auth") else Shape.NAME


def _is_random(text: str, pieces: list[str]) -> bool:
    """Whether most of the value is outside anything that could be a word."""
    letters = [piece for piece in pieces if not piece.isdigit()]
    total = sum(map(len, letters))
    has_digit, is_one_case = len(pieces) > len(letters), text.isupper() or text.islower()
    if len(text) < (8 if has_digit or not is_one_case else 20) or " " in text or not text.isascii() or total < 4:
        return False
    everyday = sum(len(piece) for piece in letters if len(piece) > 3 and piece.lower() in EVERYDAY)
    # A path, an identifier or a name is words with marks between them. A random run has no such long pieces.
    is_joined = sum(map(text.count, "_-/=")) > max(1, len(text) // 12) and not re.search(r"[A-Za-z\d]{16}", text)
    is_words = is_joined and (not has_digit or (text.islower() and total > 2.8 * len(letters)))
    if is_words or everyday > 0.3 * total or _SNAKE.fullmatch(text) or _EXPRESSION.search(text):
        return False
    spoken = sum(len(piece) for piece in letters if _could_be_a_word(piece))
    scraps = sum(len(piece) < 3 and not _could_be_a_word(piece) for piece in letters)
    is_half_capitals = total >= 16 and 0.35 < sum(map(str.isupper, text)) / total < 0.7 and len(letters) > total / 4
    if is_half_capitals or (scraps > 1 and len(text) >= 10 and has_digit and not (everyday or text.islower())):
        return True
    # Random letters change case every second one or so; the words of an identifier are longer.
    if len(text) >= 16 and total < 3.4 * len(letters) and spoken < 0.85 * total:
        return True
    return spoken < 0.55 * total or (len(text) >= 16 and len(pieces) - len(letters) > 2 and total < 4.5 * len(letters))


def _could_be_a_word(piece: str) -> bool:
    if len(piece) < 3 or piece.lower() in _SHORT_WORDS:
        return piece.lower() in _SHORT_WORDS
    vowels = sum(map(piece.lower().count, "aeiouy"))
    return vowels * (5 if len(piece) > 11 else 8) >= len(piece) and not _UNSPEAKABLE.search(piece)


def plain(value: bytes) -> bytes:
    """The text that a value holds in base64, or else the value."""
    with suppress(ValueError):
        return text[0] if (text := re.match(rb"[ -~]{4,}(?=\n?\Z)", b64decode(value, validate=True))) else value
    return value


def looks_random(value: str) -> bool:
    """Whether the value is so unlike any word or name that it, or a long piece of it, means the same anywhere."""
    data = plain(value.encode("utf-8", "replace"))
    repeats = len({data[at : at + 4] for at in range(min(len(data), JUDGED))}) < 0.9 * min(len(data), JUDGED)
    is_made_up = repeats or (len(data) < 32 and re.search(rb"(?i)123456|abcdef|abc123", data))
    return shape_of(data) >= Shape.RANDOM and not is_made_up


def is_code_or_word(value: str) -> bool:
    """Whether the value is plainly a piece of code, a path or an everyday word."""
    is_an_identifier = re.fullmatch(r"[A-Za-z][a-z]*(?:[_-][a-z]+|[A-Z][a-z]+)+", value)
    words = _PIECES.findall(value) if is_an_identifier else [value.strip(".,:;!?")]
    return all(map(is_everyday_word, words)) or shape_of(value.encode("utf-8", "replace")) <= Shape.NAME
