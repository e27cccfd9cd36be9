"""Rows as typed values. SQLite lets any column hold anything, and one damaged row must not fail its readers."""

from typing import Any, Literal, TypeVar, get_args, get_origin, get_type_hints

import msgspec

T = TypeVar("T")


def checked(kind: type[T], columns: dict[str, Any]) -> T:
    """Builds a struct or a dataclass. A value of the wrong type becomes None, or else an empty one."""
    try:
        return msgspec.convert(columns, kind, strict=False)
    except msgspec.ValidationError:
        types = get_type_hints(kind, include_extras=True)
        return kind(**{name: _or_empty(value, types[name]) for name, value in columns.items()})


def _or_empty(value: Any, kind: Any) -> Any:
    try:
        return msgspec.convert(value, kind, strict=False)
    except msgspec.ValidationError:
        choices = get_args(kind)
        if type(None) in choices:
            return None
        return choices[0] if get_origin(kind) is Literal else kind()
