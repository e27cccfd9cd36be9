"""Where credentials sit in a request or a reply, and how they are kept out of what is stored or shown."""

import base64
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from urllib.parse import unquote

from cachetools import LRUCache

MASK = "[redacted]"

_CREDENTIAL_NAME = re.compile(
    r"auth|cookie|secret|passw|pwd|credential|signature|bearer|jwt|assertion|token(?!s)|key(?![a-z])|^(sig|code|pass)$",
    re.IGNORECASE,
)
_HARMLESS_NAME = re.compile(r"ratelimit|idempotency|^www-authenticate$", re.IGNORECASE)
_USER_PART = re.compile(r"(?<=://)[^/\s\"?#]+(?=@)")
_PARAMETER = re.compile(r"(?<=[?&])([^=&#?\s\"]+)=([^&#\s\"]+)")
# Shorter values are stand-ins such as "ollama", and masking those would garble ordinary text.
_SHORTEST = 8
# So is a word, such as "anything" or "not-needed". It may be a weak password too, so it is masked where it is named.
_EVERYDAY = re.compile(r"(?=.{,18}$)(?:(?:[A-Z]?[a-z]+|[A-Z]+)(?:[-_ ]|$))+")
_NAMING = rb"""(?i:bearer |(?:key|token|secret|passw(?:or)?d|pwd)(?: provided)?\\?["']? ?[:=] ?\\?["']?)"""


def is_credential(name: str) -> bool:
    """Whether a header or a query parameter of this name holds one."""
    return bool(_CREDENTIAL_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def credential_parameters(path: str) -> tuple[str, dict[str, str]]:
    """Splits a path into the rest of it, and its query's credentials: each `name=value` with its decoded value."""
    bare, _, query = path.partition("?")
    secret = {"".join(each): unquote(each[2]) for each in split_query(query) if is_credential(unquote(each[0]))}
    rest = [each for each in query.split("&") if each not in secret]
    return (with_parameters(bare, rest) if secret else path), secret


def split_query(query: str) -> list[tuple[str, str, str]]:
    """Returns each parameter's name, equals sign and value, still encoded."""
    return [each.partition("=") for each in query.split("&")] if query else []


def with_parameters(path: str, parameters: Collection[str]) -> str:
    return f"{path}{'&' if '?' in path else '?'}{'&'.join(parameters)}" if parameters else path


def mask_urls(text: str) -> str:
    text = _USER_PART.sub(MASK, text)
    return _PARAMETER.sub(lambda found: f"{found[1]}={MASK}" if is_credential(unquote(found[1])) else found[0], text)


class CredentialMask:
    """Remembers the credentials that it meets, since providers quote them in errors and agents print them."""

    def __init__(self) -> None:
        self._known: LRUCache[bytes, re.Pattern[bytes] | None] = LRUCache(256)  # with where an everyday word counts

    def learn(self, url: str, headers: Iterable[tuple[str, str]]) -> None:
        values = _in_urls(url)
        for name, value in headers:
            values += _in_header(name, value) if is_credential(name) else _in_urls(value)
        for value in values:
            # Replacing a number, a quote or a backslash in a body could break its JSON.
            if len(value) >= _SHORTEST and not value.isdigit() and not re.search(r'["\\]', value):
                data = value.encode(errors="replace")
                named = rb"(%b)%b(?![\w-])" % (_NAMING, re.escape(data))
                self._known[data] = re.compile(named) if _is_everyday(value) else None

    def body(self, data: bytes) -> bytes:
        for value, named in sorted(self._known.items(), key=lambda item: -len(item[0])):
            if value in data:
                data = named.sub(rb"\1" + MASK.encode(), data) if named else data.replace(value, MASK.encode())
        return data

    def text(self, text: str) -> str:
        return self.body(mask_urls(text).encode(errors="replace")).decode()

    def headers(self, headers: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        return [(str(name), MASK if is_credential(name) else self.text(value)) for name, value in headers]


def _is_everyday(value: str) -> bool:
    """Random letters soon give six consonants in a row, which words do not."""
    return bool(_EVERYDAY.fullmatch(value)) and not re.search(r"(?i)[b-df-hj-np-tv-wz]{6}", value)


def _in_urls(text: str) -> list[str]:
    values = [part.rpartition(":")[2] for part in _USER_PART.findall(text)]
    values += [value for name, value in _PARAMETER.findall(text) if is_credential(unquote(name))]
    return [form for value in values for form in (value, unquote(value))]


def _in_header(name: str, value: str) -> list[str]:
    if "cookie" in name.lower():
        cookies = value.split(";")[: 1 if name.lower() == "set-cookie" else None]
        values = [cookie.partition("=")[2].strip() for cookie in cookies]
    else:
        values = value.split()[-1:]
    if value.lower().startswith("basic "):
        with suppress(ValueError):
            values.append(base64.b64decode(values[0]).decode().partition(":")[2])
    return [value.strip('"') for value in values]
