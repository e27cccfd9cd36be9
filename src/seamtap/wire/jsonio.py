"""JSON in and out, at msgspec's speed, for text as harnesses really send it.

A harness that cuts a string in the middle of an emoji sends a lone surrogate escape. That is valid JSON which msgspec
refuses, so it is handled here and nowhere else.
"""

import json
import os
import re
from contextlib import suppress
from itertools import accumulate
from typing import Any

import msgspec

Json = dict[str, Any]
Raw = bytes | memoryview

# The deepest tool schemas stay under 40; this leaves room on Python's stack for code that walks a body.
MAX_DEPTH = 256

_fields = msgspec.json.Decoder(dict[str, msgspec.Raw])
_elements = msgspec.json.Decoder(list[msgspec.Raw])
# Random, so that no input holds them and the swaps can be undone exactly. Escaped backslashes go first.
_SURROGATE_SWAPS = [(escape, b"<%b>" % os.urandom(8).hex().encode()) for escape in (b"\\\\", b"\\ud", b"\\uD")]
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_AS_BRACKETS = bytes.maketrans(b"{}", b"[]")
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))
_STEPS = {ord("["): 1, ord("]"): -1}
_SAMPLE_ABOVE, _SAMPLE_STEP = 64_000, 31
_STRETCH = 2**18  # bytes that are split at once, so that memory stays flat


class UnreadableError(ValueError):
    """A body that seamtap cannot read. The message says why."""


class LimitError(UnreadableError):
    """A body past one of seamtap's limits."""


def loads(raw: Raw) -> Any:
    try:
        try:
            value = msgspec.json.decode(raw)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = json.loads(bytes(raw))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise UnreadableError(f"it is not valid JSON ({error})") from None
    if len(raw) > 2 * MAX_DEPTH and _is_too_deep(value):
        raise _too_deep()
    return value


def loads_or_text(raw: Raw) -> Any:
    try:
        return loads(raw)
    except UnreadableError:
        return str(raw, "utf-8", "replace")


def loads_repaired(raw: Raw) -> Any:
    """Reads broken JSON as the most forgiving harness, pi, does: with bad bytes, bad escapes and bare line breaks."""
    text = _ESCAPE.sub(lambda found: found[1] or "\\\\", str(raw, "utf-8-sig", "replace"))
    try:
        return loads(dumps(json.loads(text, strict=False)))
    except RecursionError:
        raise _too_deep() from None
    except ValueError as error:
        raise UnreadableError(f"it is not valid JSON ({error})") from None


def parse_arguments(text: Any) -> Any:
    """A tool call's arguments, left as text where the model wrote JSON that is broken past repair."""
    if not isinstance(text, str):
        return text
    for load in (loads, loads_repaired):
        with suppress(UnreadableError):
            return load(text.strip().encode(errors="backslashreplace") or b"{}")
    return text


def is_json(text: str) -> bool:
    try:
        loads(text.encode(errors="backslashreplace"))
    except UnreadableError:
        return False
    return True


def json_text(value: Any) -> str:
    return dumps(value).decode()


def valid_utf8(raw: Raw) -> bytes:
    return str(raw, "utf-8", "replace").encode()


def dumps(value: Any, *, sort_keys: bool = False) -> bytes:
    try:
        return msgspec.json.encode(value, order="deterministic" if sort_keys else None)
    except UnicodeEncodeError:
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)
        return text.encode(errors="backslashreplace")


def split_object(raw: Raw) -> dict[str, Raw]:
    """An object's fields, each still as its bytes."""
    fields, unswap = _split(raw, _fields)
    if unswap:
        return {loads(_unswap(dumps(name))): _unswap(value) for name, value in fields.items()}
    return {name: memoryview(value) for name, value in fields.items()}


def split_array(raw: Raw) -> list[Raw]:
    """An array's elements, each still as its bytes."""
    elements, unswap = _split(raw, _elements)
    return [_unswap(value) if unswap else memoryview(value) for value in elements]


def join_object(fields: dict[str, Raw]) -> bytes:
    try:
        return msgspec.json.encode({name: msgspec.Raw(value) for name, value in fields.items()})
    except UnicodeEncodeError:
        return b"{%b}" % b",".join(dumps(name) + b":" + value for name, value in fields.items())


def screen_depth(body: bytes) -> None:
    """Refuse runaway nesting without parsing. A large body is sampled, which finds all but the mildest cases."""
    if body[:1] not in (b"{", b"["):
        return
    if len(body) <= _SAMPLE_ABOVE or b"[" * 24 in _brackets(body[::_SAMPLE_STEP]):
        _check_depth(body)


def _split(raw: Raw, decoder: msgspec.json.Decoder[Any]) -> tuple[Any, bool]:
    try:
        try:
            return decoder.decode(raw), False
        except msgspec.DecodeError:
            data = bytes(raw)
            for escape, stand_in in _SURROGATE_SWAPS:
                data = data.replace(escape, stand_in)
            return decoder.decode(data), True
    except RecursionError:
        raise _too_deep() from None
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise UnreadableError(f"its JSON is not what this API expects ({error})") from None


def _unswap(raw: msgspec.Raw | bytes) -> bytes:
    data = bytes(raw)
    for escape, stand_in in _SURROGATE_SWAPS:
        data = data.replace(stand_in, escape)
    return data


def _brackets(data: bytes) -> bytes:
    return data.translate(_AS_BRACKETS, _NOT_BRACKETS)


def _check_depth(data: bytes) -> None:
    if data.count(b"{") + data.count(b"[") <= MAX_DEPTH:
        return
    data, depth, in_string = data.replace(b"\\\\", b"").replace(b'\\"', b""), 0, 0
    for start in range(0, len(data), _STRETCH):
        between_quotes = data[start : start + _STRETCH].split(b'"')
        brackets = _brackets(b"".join(between_quotes[in_string::2]))
        depths = list(accumulate(map(_STEPS.__getitem__, brackets), initial=depth))
        if max(depths) > MAX_DEPTH:
            raise _too_deep()
        depth, in_string = depths[-1], (in_string + len(between_quotes) - 1) % 2


def _is_too_deep(value: Any) -> bool:
    level: list[Any] = [[value]]
    for _ in range(MAX_DEPTH + 1):
        inside = (each for holder in level for each in (holder.values() if type(holder) is dict else holder))
        if not (level := [each for each in inside if type(each) in (dict, list)]):
            return False
    return True


def _too_deep() -> LimitError:
    return LimitError(f"it is nested more than {MAX_DEPTH} levels deep")


# A provider may put anything anywhere, so the formats read through these and never assume a shape.


def as_object(value: Any) -> Json:
    return value if isinstance(value, dict) else {}


def without(fields: Json, *keys: str) -> Json:
    return {key: value for key, value in fields.items() if key not in keys}


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def as_objects(value: Any) -> list[Json]:
    return [element for element in as_list(value) if isinstance(element, dict)]


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else ""


def as_count(value: Any) -> int | None:
    return int(value) if type(value) in (int, float) and 0 <= value < 2**48 else None
