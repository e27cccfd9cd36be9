"""What several formats use to read blocks, and to cut and join deltas."""

import os
from collections.abc import Iterable
from typing import Any

from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json, as_object, as_text, parse_arguments
from seamtap.wire.model import Block

_STANDARD_TIERS = ("", "standard", "default", "auto", "on_demand", "unspecified", "traffic_type_unspecified")


def urls_of(blocks: Iterable[Block]) -> tuple[str, ...]:
    return tuple(block.url for block in blocks if block.url)


def call_with_arguments(node: Json, call_id: str | None, name: str, arguments: Any) -> Block:
    """Views a call that has JSON inside a string. Arguments that needed repair do not count as written."""
    call = Block("tool_call", node, id=call_id, name=name, input=arguments)
    if isinstance(arguments, str):
        try:
            call.input, call.arguments = jsonio.loads(arguments.encode(errors="backslashreplace")), arguments
        except jsonio.UnreadableError:
            call.input = parse_arguments(arguments)
            call.arguments = arguments if isinstance(call.input, str) else None
    return call


def tool_definition(node: Any) -> Block:
    tool = as_object(node)
    named = as_object(tool.get("function") or tool.get("custom")) or tool
    return Block("tool", node, as_text(named.get("description")), name=as_text(named.get("name") or tool.get("type")))


def other(node: Any) -> Block:
    return Block("other", node, name=as_text(as_object(node).get("type")) or None)


def special_tier(*names: Any) -> str | None:
    return next((name for name in (as_text(name).lower() for name in names) if name not in _STANDARD_TIERS), None)


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def pieces(text: str, size: int) -> list[str]:
    size = size or len(text) or 1
    return [text[start : start + size] for start in range(0, len(text), size)]


class Joiner:
    """Adds deltas to fields in linear time, where `+=` on a dict's value would copy the text for each one."""

    def __init__(self) -> None:
        self._fields: dict[tuple[int, str], tuple[Json, list[str]]] = {}

    def add(self, holder: Json, key: str, delta: str) -> None:
        entry = self._fields.get((id(holder), key))
        if entry is None:
            entry = self._fields[id(holder), key] = (holder, [as_text(holder.setdefault(key, ""))])
        entry[1].append(delta)

    def finish(self) -> None:
        for (_, key), (holder, deltas) in self._fields.items():
            # An emoji may have been split between two deltas.
            joined = "".join(deltas).encode("utf-16", "surrogatepass")
            holder[key] = joined.decode("utf-16", "surrogatepass")
