"""A request as one list of blocks, each with its place."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import takewhile
from operator import eq
from typing import Any

from seamtap.wire import jsonio
from seamtap.wire.model import Block, Message, Role
from seamtap.wire.prompt.blocks import content_of
from seamtap.wire.prompt.prompt import Part, Prompt


@dataclass(frozen=True, slots=True)
class Piece:
    part: int  # as `Step.parts` counts
    place: str  # such as `system` or `messages[4]`
    role: Role
    block: Block

    @property
    def label(self) -> str:
        what = what_is(self.role, self.block)
        return what if self.role == "system" and not self.place.endswith("]") else f"{self.place} {what}"

    @property
    def text(self) -> str:
        return text_of(self.block)


def pieces(request: Prompt, start: int = 0) -> list[Piece]:
    """Lists the blocks of the parts from `start` on."""
    names = places(request)
    found = [
        Piece(index, names[index], message.role, block)
        for index, part in enumerate(request.parts[start:], start)
        for message in [message_in(request, part)]
        for block in message.blocks
    ]
    name_results([piece.block for piece in found])
    return found


def shared_start(one: Iterable[object], other: Iterable[object]) -> int:
    """Returns the length of the common prefix."""
    return sum(takewhile(bool, map(eq, one, other)))


def identity(piece: Piece) -> tuple[str, bytes]:
    """Returns a key that is equal for equal content, wherever the cache markers are."""
    block = piece.block
    return piece.role, jsonio.dumps(block.text) if block.kind == "text" else content_of(block.node)


def places(request: Prompt) -> list[str]:
    heads = sum(not part.listed for part in request.parts)
    return [f"{part.field}[{n - heads}]" if part.listed else part.field for n, part in enumerate(request.parts)]


def message_in(request: Prompt, part: Part) -> Message:
    try:
        return request.message(part)
    except jsonio.UnreadableError:
        return Message("user", [Block("other", str(part.raw, "utf-8", "replace"), name="unreadable")])


def name_results(blocks: list[Block]) -> None:
    """Names each tool result after its call."""
    names: dict[str | None, str | None] = {}
    for block in blocks:
        if block.kind == "tool_call":
            names[block.id] = block.name
        elif block.kind == "tool_result" and block.id:
            block.name = block.name or names.get(block.id)


def what_is(role: Role, block: Block) -> str:
    tool = block.name or "a tool"
    kinds = {
        "text": "system prompt" if role == "system" else f"{role} text",
        "tool": f"definition of {tool}",
        "tool_call": f"call of {tool}",
        "tool_result": f"result of {tool}",
        "other": block.name or "block",
    }
    return kinds.get(block.kind, block.kind)


def text_of(block: Block) -> str:
    """Returns what a person would read, or look for, in any kind of block."""
    if block.kind == "tool_call":
        return readable(block.input)
    if block.kind == "media":
        url = block.url or ""
        return url.partition(",")[0].partition(";")[0].removeprefix("data:") if url.startswith("data:") else url
    return readable(block.node) if block.kind in ("tool", "other") else block.text


def readable(value: Any) -> str:
    """Formats one field per line, with text as it is: a script or a patch is unreadable as a JSON string."""
    if not isinstance(value, dict):
        return _plain(value)
    texts = {name: _plain(each) for name, each in value.items()}
    return "\n".join(
        f"{name}:" + ("\n" + text).replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"
        for name, text in texts.items()
    )


def preview(text: str, length: int = 80) -> str:
    line = " ".join(text[: length * 8].split())
    return line if len(line) <= length else line[: length - 1] + "…"


def _plain(value: Any) -> str:
    return value if isinstance(value, str) else jsonio.dumps(value).decode()
