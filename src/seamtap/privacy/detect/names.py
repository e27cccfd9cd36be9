"""What a name says about its value: DB_PASSWORD much, cache_key nothing."""

import re
from functools import lru_cache

from seamtap.privacy.detect.values import Shape
from seamtap.privacy.detect.words import word_set

# For cues. The first kind is rare in code, so every mention is read; the second only when a literal follows.
RARE_WORDS = (
    r"pass(?:w(?:or)?[dt]|_?phrase|code)|secret|(?:api|access|app|master|licen[sc]e)[_ -]?key|(?:require|store|key)pass"
    r"|masterauth|authorization|authtok|bindpw|rootpw|[;&]pwd=|[<_-]pass\b|psk|community|mnemonic"
    r"|kennwort|wachtwoord|contrase(?:n|\xc3\xb1)a|senha|mot[_ ]de[_ ]passe"
)
COMMON_WORDS = (
    r"pass|pw|token|key|auth|cred|salt|pepper|cookie|sess|sig|pin|pat\b|bearer|jwt|hmac|seed|otp|sid\b"
    r"|[?&](?:code|appid)|(?:access|recovery|backup|security)_?code"
)

# These name a secret only in a URL's query.
QUERY_NAMES = ("code", "appid")

PIN = re.compile(rb"(?:(?<![A-Za-z])(?i:pin)|(?<![A-Z])P(?:in|IN))(?i:_?code)?\d*$")
_WORDS = re.compile(r"[A-Z]?[a-zñ]+|[A-Z]+(?![a-z])")
_PASSWORD = re.compile(
    r"(?:pass(?:w(?:or)?[dt]|phrase|code)s?|pwd|secret|kennwort|wachtwoord|contrase[nñ]a|senha|^passe|^psk|mnemonic"
    r"|^(?:db|pg|ssh|require|store|key|admin|root|user|smtp|mail|ftp|sql|mysql|redis|proxy|auth|bind|src|dest)+(?:pass|pw)"
    r"|^pass|^pw|masterauth)$"
)
_NO_PASSWORD = re.compile(r"(?:by|com|sur|over|under|tres|low|high|band|multi|sub|render|pre|get)pass$")
_KEY_OF = (
    "api access secret private priv app application master license licence encryption signing sign auth account shared "
    "client consumer subscription service admin crypt cipher aes hmac jwt webhook deploy preshared server write unseal "
    "recovery activation ingest integration routing security session product enc tls role"
)
_TOKEN_OF = "api access auth refresh bearer bot secret session private personal oauth admin service app security vault"
_STRONG_PAIR = re.compile(f"(({_KEY_OF})keys?|({_TOKEN_OF})tokens?|(seed|recovery)phrase)$".replace(" ", "|"))
_TOKENS = word_set("token tokens auth authorization authentication credential credentials cred creds bearer jwt")
_FAINT = word_set("""
    key keys salt pepper cookie session sessionid sessid phpsessid jsessionid sid sig hmac seed pat otp totp signature
""")
# After the telling word, these change nothing: DB_PASSWORD_PROD, SECRET_KEY_BASE.
_NEUTRAL = word_set("""
    value val string str text plain plaintext raw base b hex enc encoded encrypted data prod production dev staging
    stage test qa live local old new current previous primary secondary default confirm confirmation again admin root
    user db v ro rw backup hash wo
""")
# And these make it a fact about the secret: password_file, token_url.
_ABOUT = word_set("""
    file filename path dir url uri endpoint name names id ids arn ref type kind length len size min max count limit ttl
    timeout expiry expires expiration field label prompt hint policy pattern regex re format header prefix suffix method
    mode algorithm alg version env var command cmd provider error message required enabled fingerprint digest checksum
    sha thumbprint chars alphabet charset class index address etag identifier uuid guid
""")
# Before it, these make a key or token a harmless one, and these make anything a switch.
_HARMLESS = word_set("""
    public pub recv publishable cache sort partition foreign idempotency page next continuation cancel cancellation
    csrf xsrf object row map lookup translation storage gpg pgp site host known websocket for
""")
_SWITCHES = word_set("is has no show hide forgot allow")
# Anywhere before it, these make it an action or a part of a form, whose value is seldom the secret itself.
_INTERFACE = word_set("""
    reset change forgot lost enter invalid wrong incorrect missing generate use need save remember label lbl field
    button btn menu title msg notice error err hint prompt url elem attr param column
""")
_RUNS = word_set("first second last single multi render by compiler final one two low high band did will should all")


@lru_cache(maxsize=4096)
def least_shape(name: bytes) -> Shape | None:
    """The least that a value must look like to be a secret under this name. None if the name tells nothing."""
    text = name.decode("utf-8", "replace")
    words = [word.lower() for word in _WORDS.findall(text)]
    for index in reversed(range(len(words))):
        previous = words[index - 1] if index else ""
        if (least := _least_for(previous, words[index], text)) is None:
            continue
        rest = set(words[index + 1 :]) - _NEUTRAL
        if words[index] == "pass" and index == 0 and words[1:2] in (["value"], ["data"], ["string"]):
            return None
        if previous in _SWITCHES or (least > Shape.WORDS and (previous in _HARMLESS or "public" in words)):
            return None
        if not _INTERFACE.isdisjoint(words[:index]):
            least = max(least, Shape.INVENTED)
        if words[index:] == ["secret", "id"]:
            return Shape.LONG_RANDOM  # HashiCorp Vault's name for a role's password
        if not rest:
            return least
        if not _ABOUT.isdisjoint(rest) or least == Shape.LONG_RANDOM:
            return None
        if least == Shape.WORDS and words[index].startswith("passw") and (name.isupper() or "for" in rest):
            return Shape.MIXED
        return Shape.INVENTED if least == Shape.WORDS else Shape.LONG_RANDOM
    return None


def _least_for(previous: str, word: str, name: str) -> Shape | None:
    if _PASSWORD.search(word) or (previous == "pass" and word in ("phrase", "word")):
        if word in ("pass", "pw", "pwd") and (previous in _RUNS or name in ("PWD", "PASS")):
            return Shape.RANDOM
        return None if word == "oldpwd" else Shape.MIXED if word in ("pass", "pw") and not previous else Shape.WORDS
    if word.endswith(("pass", "pw", "authtok")) and not _NO_PASSWORD.search(word):
        return Shape.MIXED
    if word.endswith(("key", "keys", "token", "tokens", "phrase")) and _STRONG_PAIR.search(previous + word):
        return Shape.WORDS if name.isupper() or word == "phrase" else Shape.MIXED
    if word in _TOKENS or word.endswith("token") or word in ("community", "secrets"):
        return Shape.MIXED if name.isupper() and previous else Shape.INVENTED
    if word in ("key", "salt", "pepper") and name.isupper() and previous:
        return Shape.INVENTED
    if word == "code" and previous in ("access", "auth", "authorization", "recovery", "backup", "security"):
        return Shape.RANDOM
    if word == "signature":
        return Shape.LONG_RANDOM if previous in ("amz", "goog", "access") else None
    is_faint = word in _FAINT or name in QUERY_NAMES or (word.endswith("key") and word != "pubkey")
    return Shape.LONG_RANDOM if is_faint else None
