"""Lists the strings of a request's path, query and headers for cloaking, and puts the cloaked ones back."""

import re
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote, unquote

from seamtap.wire.formats.registry import CHATGPT_ACCOUNT
from seamtap.wire.http.credentials import is_credential, split_query
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.http.restorable import is_listed
from seamtap.wire.prompt.strings import ENUM, KEEP, NAME, StringMap

_PROTOCOL_HEADERS = ("content-", "accept", "anthropic-", "openai-", CHATGPT_ACCOUNT, "x-codex-turn-state")
_CLIENT_HEADERS = (
    "user-agent",
    "x-stainless-",
    "x-app",
    "originator",
    "version",
    "x-codex-",
    "x-openai-",
    "x-goog-",
    "sec-",
)
_PROTOCOL_PARAMETERS = ("alt", "$alt", "beta", "stream", "api-version", "client_version", "order", "include[]")
_HARNESS_AGENT = re.compile(r"(?:claude|codex|pi|GeminiCLI|opencode)[\w-]*/\d")
_PATH_SEPARATOR = re.compile(r"([/:])")


class Item(NamedTuple):
    text: str | list[str]  # a list is the words of one text
    strings: StringMap
    key: str  # `path`, `query` or `header`


def items_of(request: HttpRequest) -> list[Item]:
    path, _, query = request.path.partition("?")
    steps = ENUM if is_listed(request) else NAME
    items = [Item(unquote(step), steps, "path") for step in _PATH_SEPARATOR.split(path)[::2]]
    for name, _, value in split_query(query):
        strings = ENUM if (name := unquote(name)) in _PROTOCOL_PARAMETERS else KEEP if is_credential(name) else None
        items += Item(name, ENUM if value else None, "query"), Item(unquote(value), strings, "query")
    return items + [
        Item(_header_text(value), _header_strings(name), "header") for name, value in request.headers.items()
    ]


def with_items(request: HttpRequest, texts: list[str | list[str]]) -> HttpRequest:
    """Returns the request with a new text for each of its items. What did not change keeps its bytes."""
    new = (text if isinstance(text, str) else " ".join(text) for text in texts)

    def encoded(old: str) -> str:
        return old if (text := next(new)) == unquote(old) else quote(text, safe="")

    path, mark, query = request.path.partition("?")
    path = "".join(step if n % 2 else encoded(step) for n, step in enumerate(_PATH_SEPARATOR.split(path)))
    query = "&".join(encoded(name) + equals + encoded(value) for name, equals, value in split_query(query))
    headers = Headers((name, text) for (name, _), text in zip(request.headers.items(), new, strict=True))
    return request.with_address(path=path + mark + query, headers=headers)


def _header_text(value: str) -> str | list[str]:
    """Splits a harness's user agent, by which a provider knows it, since only a single word counts as a name."""
    return value.split(" ") if _HARNESS_AGENT.match(value) else value


@lru_cache(256)
def _header_strings(name: str) -> StringMap:
    if is_credential(name) or name.lower().startswith(_PROTOCOL_HEADERS):
        return KEEP
    return NAME if name.lower().startswith(_CLIENT_HEADERS) else None
