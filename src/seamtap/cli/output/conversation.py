"""Messages for a terminal. Recorded text is always indented, so that it cannot pose as a heading."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from shutil import get_terminal_size
from textwrap import wrap

from seamtap.cli.output.terminal import Style, one_line, paint, plain
from seamtap.report.pieces import text_of
from seamtap.report.units import plural
from seamtap.wire.model import Block, Message

_ROLE_STYLES: dict[str, Style] = {"system": "yellow", "user": "blue", "assistant": "green"}


def conversation(messages: Iterable[Message], marks: Mapping[int, str]) -> Iterator[str]:
    """Formats messages. Neighbours of one role share a heading, since some formats have a message per block.

    A message that has a mark, by its index, gets a heading of its own with that mark.
    """
    blocks = (
        ("tools" if block.kind == "tool" else message.role, marks.get(index), block)
        for index, message in enumerate(messages)
        for block in message.blocks
    )
    for (role, mark), run in groupby(blocks, lambda each: each[:2]):
        own = [block for *_, block in run]
        blank, title, *rest = _tools(own) if role == "tools" else section(role, own, _ROLE_STYLES[role])
        yield from (blank, f"{title}  {paint(one_line(f'[{mark}]'), 'cyan')}" if mark else title, *rest)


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
            return f"-> {block.name} {reference}", text_of(block)
        case "tool_result":
            return f"<- {block.name or ''} {'failed' if block.failed else 'result'} {reference}", block.text
        case "media":
            source = text_of(block)
            return f"[media: {source[:200]}]" if source else "[media]", ""
    return f"[{block.name or 'other'}]", block.text
