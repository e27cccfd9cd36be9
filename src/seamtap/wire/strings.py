"""Every string of a request or a tool call, but for those that a format exempts by their position.

A map mirrors the JSON that it describes. A list takes the map of its elements, and a function picks a map by
looking at the value. Whatever a map does not name is text, its key included: so fields that nobody knows yet are
covered, and a key named `id` or `data` exempts nothing outside its place.
"""

from collections.abc import Callable, Mapping
from enum import Enum
from operator import is_
from typing import Any

from seamtap.wire import jsonio


class Leaf(Enum):
    KEEP = "an id, binary or signed data, or something that the provider itself must use"
    JSON = "JSON inside a string"
    DATA = "a tool's own JSON, in which a whole number is text too, and becomes a string if it changes"


KEEP, JSON, DATA = Leaf.KEEP, Leaf.JSON, Leaf.DATA
StringMap = Leaf | dict[str, "StringMap"] | Callable[[Any], "StringMap"] | None
Change = Callable[[str, str | None], str]  # takes a string and the key that holds it


def keep(*names: str) -> dict[str, StringMap]:
    return dict.fromkeys(names, KEEP)


def by_type(maps: Mapping[str, Mapping[str, StringMap]]) -> Callable[[Any], StringMap]:
    with_type: dict[str, StringMap] = {kind: {"type": KEEP, **known} for kind, known in maps.items()}
    return lambda node: with_type.get(jsonio.as_text(node.get("type"))) if isinstance(node, dict) else None


def map_strings(value: Any, change: Change, where: StringMap = None, key: str | None = None) -> Any:
    """A changed copy, or the very same object if nothing changed."""
    if isinstance(value, list):
        elements = [map_strings(element, change, where, key) for element in value]
        return value if all(map(is_, elements, value)) else elements
    while callable(where):
        where = where(value)
    if where is KEEP:
        return value
    if isinstance(value, str):
        changed = _in_json(value, change, key) if where is JSON else change(value, key)
        return value if changed == value else changed
    if where is DATA and type(value) is int:
        changed = change(digits := str(value), key)
        return value if changed == digits else changed
    if not isinstance(value, dict):
        return value
    named, unnamed = (where, None) if isinstance(where, dict) else ({}, DATA if where is DATA else None)
    fields, same = {}, True
    for name, old in value.items():
        new_name, inner = (name, named[name]) if name in named else (change(name, None), unnamed)
        new = fields[new_name] = old if inner is KEEP else map_strings(old, change, inner, name)
        same = same and new is old and new_name == name
    return value if same else fields


def _in_json(text: str, change: Change, key: str | None) -> str:
    try:
        parsed = jsonio.loads(text.encode(errors="backslashreplace"))
    except jsonio.UnreadableError:
        return change(text, key)
    changed = map_strings(parsed, change)
    return text if changed is parsed else jsonio.dumps(changed).decode()
