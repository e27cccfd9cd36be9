"""Every string of a request or a tool call, but for those that a format exempts by their position.

A map mirrors the JSON that it describes. A list takes the map of its elements, and a function picks a map by
looking at the value. Whatever a map does not name is text, its key included: so fields that nobody knows yet are
covered, and a key named `id` or `data` exempts nothing outside its place.
"""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from seamtap.wire import jsonio


class Leaf(Enum):
    KEEP = "an id, binary or signed data, or something that the provider itself must use"
    JSON = "JSON inside a string"


KEEP, JSON = Leaf.KEEP, Leaf.JSON
StringMap = Leaf | Mapping[str, "StringMap"] | Callable[[Any], "StringMap"] | None
Change = Callable[[str, str | None], str]  # takes a string and the key that holds it


def keep(*names: str) -> dict[str, StringMap]:
    return dict.fromkeys(names, KEEP)


def by_type(maps: Mapping[str, Mapping[str, StringMap]]) -> Callable[[Any], StringMap]:
    def pick(node: Any) -> StringMap:
        known = maps.get(jsonio.as_text(jsonio.as_object(node).get("type")))
        return None if known is None else {"type": KEEP, **known}

    return pick


def map_strings(value: Any, change: Change, where: StringMap = None, key: str | None = None) -> Any:
    """A changed copy, or the very same object if nothing changed."""
    if where is KEEP:
        return value
    if isinstance(value, list):
        elements = [map_strings(element, change, where, key) for element in value]
        return value if all(new is old for new, old in zip(elements, value, strict=True)) else elements
    if callable(where):
        return map_strings(value, change, where(value), key)
    if isinstance(value, str):
        changed = _in_json(value, change, key) if where is JSON else change(value, key)
        return value if changed == value else changed
    if not isinstance(value, dict):
        return value
    named = where if isinstance(where, Mapping) else {}
    fields, same = {}, True
    for name, old in value.items():
        new_name = name if name in named else change(name, None)
        new = fields[new_name] = map_strings(old, change, named.get(name), name)
        same = same and new is old and new_name == name
    return value if same else fields


def _in_json(text: str, change: Change, key: str | None) -> str:
    try:
        parsed = jsonio.loads(text.encode(errors="backslashreplace"))
    except jsonio.UnreadableError:
        return change(text, key)
    changed = map_strings(parsed, change)
    return text if changed is parsed else jsonio.dumps(changed).decode()
