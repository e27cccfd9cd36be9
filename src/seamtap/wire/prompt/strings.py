"""Changes every string of a request or a tool call, except those that a format exempts by their position.

A map mirrors the JSON that it describes. A list takes the map of its elements, and a function picks a map by
looking at the value. Whatever a map does not name is text: so fields that nobody knows yet are covered, and a key
named `id` or `data` exempts nothing outside its place.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum
from functools import lru_cache
from operator import is_
from typing import Any

from seamtap.wire import jsonio
from seamtap.wire.prompt.attachments import with_changed_text


class Leaf(Enum):
    KEEP = "an id, binary or signed data, or something that the provider itself must use"
    ENUM = "one of the protocol's own words, which is kept; a value of any other shape counts as a name"
    NAME = "what the request refers to by its exact spelling, such as a tool or a parameter; all inside it too"
    DATA = "a tool's own JSON, in which keys and whole numbers are text too; a number becomes a string if it changes"


@dataclass(frozen=True, slots=True)
class InJson:
    """JSON inside a string."""

    inner: "StringMap" = None


@dataclass(frozen=True, slots=True)
class InFile:
    """A file as base64 or as a data URL. It is kept unless it is text."""

    inner: "StringMap" = None


@dataclass(frozen=True, slots=True)
class ByName:
    """An object whose keys are names, and whose values all have one map."""

    inner: "StringMap"


KEEP, ENUM, NAME, DATA, JSON, FILE = Leaf.KEEP, Leaf.ENUM, Leaf.NAME, Leaf.DATA, InJson(), InFile()
StringMap = Leaf | InJson | InFile | ByName | dict[str, "StringMap"] | Callable[[Any], "StringMap"] | None
Change = Callable[[str, str | None], str]  # takes a string and the key that holds it

# Such as `xhigh`, `BLOCK_NONE`, `clear_thinking_20251015`, `topK`, `image/png`, `16:9` and `gemini-2.5-pro`.
_LONGEST_WORD = 80
_CAMEL_CASE = r"[A-Za-z][a-z]{0,19}+(?:[A-Z][a-z]{1,19}+){0,6}+[A-Z]?"
_WORD = rf"(?>(?:{_CAMEL_CASE}|[A-Z]{{1,20}}|[a-z\d]{{1,6}}|\d{{1,4}}(?:x\d{{1,4}}|K)|20\d{{6}})(?![A-Za-z\d]))"
_PROTOCOL_WORD = re.compile(rf"(?![\d\W]{{11}})\$?{_WORD}(?:[_./:-]{_WORD}){{0,9}}", re.ASCII)
_is_protocol_word = lru_cache(1024)(lambda text: bool(_PROTOCOL_WORD.fullmatch(text)))


def keep(*names: str) -> dict[str, StringMap]:
    return dict.fromkeys(names, KEEP)


def by_type(maps: Mapping[str, Mapping[str, StringMap]], common: dict[str, StringMap]) -> Callable[[Any], StringMap]:
    """Picks an object's map by its `type`. Every type has the `common` fields, an unknown one too."""
    whole: dict[str, StringMap] = {kind: {**common, **own} for kind, own in maps.items()}
    return lambda node: whole.get(jsonio.as_text(node.get("type")), common) if isinstance(node, dict) else None


def map_strings(
    value: Any, change: Change, where: StringMap = None, key: str | None = None, change_name: Change | None = None
) -> Any:
    """Returns a changed copy, or the very same object if nothing changed. Names and keys go to `change_name`."""
    change_name = change_name or change
    if isinstance(value, list):
        elements = [map_strings(element, change, where, key, change_name) for element in value]
        return value if all(map(is_, elements, value)) else elements
    while callable(where):
        where = where(value)
    if where is KEEP:
        return value
    if isinstance(value, str):
        changed = change(value, key) if where is None else _map_string(value, change, where, key, change_name)
        return value if changed == value else changed
    if where is DATA and type(value) is int:
        changed = change(digits := str(value), key)
        return value if changed == digits else changed
    if not isinstance(value, dict):
        return value
    named = where if isinstance(where, dict) else {}
    unnamed = where.inner if isinstance(where, ByName) else where if where is DATA or where is NAME else None
    fields, same = {}, True
    for name, old in value.items():
        if name in named or (named and len(name) < _LONGEST_WORD and _is_protocol_word(name)):
            new_name, inner = name, named.get(name)
        else:
            new_name, inner = (change if where is DATA else change_name)(name, None), unnamed
        new = fields[new_name] = old if inner is KEEP else map_strings(old, change, inner, name, change_name)
        same = same and new is old and new_name == name
    return value if same else fields


def _map_string(text: str, change: Change, where: StringMap, key: str | None, change_name: Change) -> str:
    if where is ENUM and len(text) < _LONGEST_WORD and _is_protocol_word(text):
        return text
    if where is ENUM or where is NAME:
        return change_name(text, key)
    if isinstance(where, InFile):
        return with_changed_text(text, lambda content: map_strings(content, change, where.inner, "text", change_name))
    if isinstance(where, InJson):
        try:
            parsed = jsonio.loads(text.encode(errors="backslashreplace"))
        except jsonio.UnreadableError:
            return change(text, key)
        changed = map_strings(parsed, change, where.inner, None, change_name)
        return text if changed is parsed else jsonio.dumps(changed).decode()
    return change(text, key)
