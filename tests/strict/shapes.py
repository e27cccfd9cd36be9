"""Checks JSON against an SDK's TypedDicts, and allows no field that they lack."""

import collections.abc
import functools
import types
import typing
from dataclasses import dataclass

import typing_extensions as te

# The SDKs use one type for an item that is returned and for the same item sent back; the APIs ask for less.
OPTIONAL = {
    "ResponseOutputMessageParam": {"id", "status", "type"},
    "ResponseOutputTextParam": {"annotations"},
    "ResponseInputImageParam": {"detail"},
    "ResponseReasoningItemParam": {"id"},
    "FunctionToolParam": {"strict", "parameters"},
}


@dataclass
class Mismatch:
    kind: typing.Literal["unknown", "missing", "invalid"]
    path: tuple


@functools.cache
def fields(shape):
    hints = te.get_type_hints(shape, include_extras=True)
    required = {name for name, hint in hints.items() if te.get_origin(hint) is te.Required}
    return hints, required - OPTIONAL.get(shape.__name__, set())


def mismatch(value, shape, path=()):
    """The first place where `value` does not fit `shape`, or None."""
    origin, args = te.get_origin(shape), te.get_args(shape)
    if origin in (te.Required, te.NotRequired, te.Annotated):
        return mismatch(value, args[0], path)
    if isinstance(shape, te.TypeAliasType):
        return mismatch(value, shape.__value__, path)
    if origin in (typing.Union, types.UnionType):
        return _union(value, args, path)
    if te.is_typeddict(shape) and isinstance(value, dict):
        return _object(value, shape, path)
    if origin in (dict, collections.abc.Mapping):
        fits = isinstance(value, dict)
    elif origin in (typing.Literal, te.Literal):
        fits = value in args
    elif origin is not None:
        if fits := isinstance(value, list):
            return next(filter(None, (mismatch(item, args[0], (*path, i)) for i, item in enumerate(value))), None)
    else:
        fits = shape in (object, typing.Any, type(value)) or (shape is float and type(value) is int)
    return None if fits else Mismatch("invalid", path)


def _union(value, shapes, path):
    found = []
    for shape in shapes:
        if not (problem := mismatch(value, shape, path)):
            return None
        found.append(problem)
    # The member with the right `type` and `role` has the complaint that helps.
    return max(found, key=lambda p: (p.path[len(path) :] not in ((), ("type",), ("role",)), len(p.path)))


def _object(value, shape, path):
    hints, required = fields(shape)
    for name in sorted(hints, key=lambda name: name not in ("type", "role")):
        if name in value:
            if problem := mismatch(value[name], hints[name], (*path, name)):
                return problem
        elif name in required:
            return Mismatch("missing", (*path, name))
    return next((Mismatch("unknown", (*path, name)) for name in value if name not in hints), None)


def dotted(path):
    return ".".join(map(str, path))


def indexed(path):
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).lstrip(".")
