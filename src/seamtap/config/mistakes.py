"""Finds the value that msgspec refused, and says what is wrong in the user's words.

msgspec names neither the key of a mapping nor the valid names, so this walks the value beside its type, whatever
the types are. It never quotes a value: that could be a key or a URL with a password.
"""

import re
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from types import UnionType
from typing import Annotated, Any, Literal, NamedTuple, Union, get_args, get_origin

import msgspec
from msgspec import inspect

from seamtap.config.source import KeyPath

_WORDS = {
    "int": "a whole number",
    "float": "a number",
    "str": "text in quotes",
    "bool": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}


class Mistake(NamedTuple):
    place: KeyPath
    problem: str


def find_mistake(value: Any, expected: Any, place: KeyPath = ()) -> Mistake | None:
    """Returns the first and innermost part of the value that does not fit the type."""
    try:
        msgspec.convert(value, expected)
    except msgspec.ValidationError as error:
        forms = list(_forms(expected))
        inner = (mistake for form in forms for mistake in _mistakes_inside(value, form, place))
        return next(inner, None) or Mistake(place, _explain(value, expected, forms, str(error)))
    return None


def _forms(expected: Any) -> Iterator[Any]:
    """Yields the members of a union, without their annotations."""
    origin = get_origin(expected)
    if origin is Annotated:
        yield from _forms(get_args(expected)[0])
    elif origin in (Union, UnionType):
        for member in get_args(expected):
            yield from _forms(member)
    else:
        yield expected


def _mistakes_inside(value: Any, form: Any, place: KeyPath) -> Iterator[Mistake]:
    parts: list[tuple[str | int, Any, Any]] = []
    arguments = get_args(form)
    shape = inspect.type_info(form)
    if isinstance(value, dict) and isinstance(shape, inspect.StructType):
        fields = {field.encode_name: field.type for field in msgspec.structs.fields(form)}
        if shape.tag_field and value.get(shape.tag_field) != shape.tag:
            return
        for key in value:
            if shape.forbid_unknown_fields and key not in fields and key != shape.tag_field:
                yield Mistake((*place, key), f"unknown key. {_suggest(key, list(fields), 'Valid keys')}")
        parts = [(key, item, fields[key]) for key, item in value.items() if key in fields]
    elif isinstance(value, dict) and isinstance(shape, inspect.DictType) and arguments:
        parts = [part for key, item in value.items() for part in [(key, key, arguments[0]), (key, item, arguments[1])]]
    elif isinstance(value, list) and isinstance(shape, inspect.CollectionType) and arguments:
        parts = [(index, item, arguments[0]) for index, item in enumerate(value)]
    for step, item, expected in parts:
        if mistake := find_mistake(item, expected, (*place, step)):
            yield mistake


def _explain(value: Any, expected: Any, forms: list[Any], refusal: str) -> str:
    choices = [str(choice) for form in forms if get_origin(form) is Literal for choice in get_args(form)]
    if choices and refusal.startswith("Invalid enum value"):
        return f"unknown value. {_suggest(str(value), choices, 'Valid values')}"
    if "matching regex" in refusal and (example := _example(expected)):
        return f'expected something like "{example}".'
    refusal = refusal.replace("Object missing required field", "missing the key").replace(" | null`", "`")
    refusal = re.sub(r"`([^`]*)`", lambda quoted: _in_words(quoted[1]), refusal)
    return refusal[:1].lower() + refusal[1:].removesuffix(".") + "."


def _in_words(quoted: str) -> str:
    return " or ".join(_WORDS.get(name, f'"{name}"') for name in quoted.split(" | "))


def _example(expected: Any) -> Any:
    if isinstance(expected, msgspec.Meta):
        return expected.examples and expected.examples[0]
    return next(filter(None, map(_example, get_args(expected))), None)


def _suggest(name: str, valid: Sequence[str], label: str) -> str:
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    guess = f'Did you mean "{by_lower_case[nearest[0]]}"? ' if nearest else ""
    return f"{guess}{label}: {', '.join(valid)}."
