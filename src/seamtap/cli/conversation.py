"""Messages for a terminal. Recorded text is always indented, so that it cannot pose as a heading."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from shutil import get_terminal_size
from textwrap import wrap
from typing import Any

from seamtap.cli.terminal import Style, one_line, paint, plain
from seamtap.report.units import plural
from seamtap.wire import jsonio
from seamtap.wire.view import Block, Message

_ROLE_STYLES: dict[str, Style] = {"system": "yellow", "user": "blue", "assistant": "green"}


def conversation(messages: Iterable[Message]) -> Iterator[str]:
    """Some formats give each block a message of its own, so neighbours of one role share a heading."""
    blocks = ((message.role, block) for message in messages for block in message.blocks)
    for role, run in groupby(blocks, lambda pair: "tools" if pair[1].kind == "tool" else pair[0]):
        own = [block for _, block in run]
        yield from _tools(own) if role == "tools" else section(role, own, _ROLE_STYLES[role])


def section(title: str, blocks: Iterable[Block], style: Style) -> Iterator[str]:
    yield from heading(title, style)
    for index, block in enumerate(blocks):
        if index:
            yield ""
        yield from _block(block)


def heading(title: str, style: Style) -> Iterator[str]:
    yield ""
    yield paint(title.upper(), style)


def indented(text: str, margin: str = "  ") -> Iterator[str]:
    return ((margin + line).rstrip() for line in plain(text).strip("\n").split("\n"))


def _tools(blocks: list[Block]) -> Iterator[str]:
    yield from heading(plural(len(blocks), "tool"), "yellow")
    names = ", ".join(one_line(block.name or "?") for block in blocks)
    yield from indented("\n".join(wrap(names, max(get_terminal_size().columns - 2, 20), break_on_hyphens=False)))


def _block(block: Block) -> Iterator[str]:
    if block.kind == "text":
        yield from indented(block.text)
        return
    label, text = _label_and_text(block)
    yield "  " + paint(one_line(label), "red" if block.failed else "cyan")
    if text:
        yield from indented(text, paint("  | ", "dim"))


def _label_and_text(block: Block) -> tuple[str, str]:
    reference = f"({block.id})" if block.id else ""
    match block.kind:
        case "thinking":
            return "[thinking]" if block.text else "[thinking, not disclosed]", block.text
        case "tool_call":
            return f"-> {block.name} {reference}", _arguments(block.input)
        case "tool_result":
            return f"<- {block.name or ''} {'failed' if block.failed else 'result'} {reference}", block.text
        case "media":
            url = block.url or ""
            source = url.removeprefix("data:").partition(",")[0].partition(";")[0] if url.startswith("data:") else url
            return f"[media: {source[:200]}]" if source else "[media]", ""
    return f"[{block.name or 'other'}]", block.text


def _arguments(value: Any) -> str:
    """One argument a line, with text as it is: a script or a patch is unreadable as a JSON string."""
    if not isinstance(value, dict):
        return _text(value)
    texts = {name: _text(argument) for name, argument in value.items()}
    return "\n".join(
        f"{name}:" + ("\n" + text).replace("\n", "\n  ") if "\n" in text else f"{name}: {text}"
        for name, text in texts.items()
    )


def _text(value: Any) -> str:
    return value if isinstance(value, str) else jsonio.dumps(value).decode()
