"""Blocks arranged for reading: typed text apart from added text, and each result beside its call."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any, Literal

from seamtap.report.pieces import Piece, preview, readable, shared_start, text_of
from seamtap.report.units import plural, short_count
from seamtap.wire.harness.user_text import split_typed
from seamtap.wire.model import Block

# The arguments that tell most about a tool call, in the tools of the harnesses that seamtap knows.
_KEY_ARGUMENTS = ("description", "command", "cmd", "pattern", "query", "file_path", "filePath", "path", "url", "prompt")
_PATHS = ("file_path", "filePath", "path")
_FILE_TEXT = ("content", "old_string", "new_string", "oldString", "newString", "oldText", "newText")
_LANGUAGE_OF_ARGUMENT = {"command": "bash", "cmd": "bash"}
_LANGUAGE_OF_TOOL = {"exec": "javascript", "apply_patch": "diff"}
_TAGS = re.compile(r"</?[a-zA-Z_ -]{1,40}>")


@dataclass(slots=True)
class Item:
    look: Literal["typed", "task", "added", "system", "tools", "said", "block", "bundle"]
    block: Block
    others: list[Block] = field(default_factory=list)  # the results of a tool call, or all of the tools
    members: "list[Item]" = field(default_factory=list)  # of a bundle


def arrange(pieces: Iterable[Piece], from_user: bool = True) -> list[Item]:
    """Turns blocks into items. `from_user` is false for a subagent or a side call, whose prompts nobody typed."""
    items: list[Item] = []
    for piece in pieces:
        block = piece.block
        if block.kind == "tool":
            if not items or items[-1].look != "tools":
                items.append(Item("tools", block))
            items[-1].others.append(block)
        elif block.kind != "text":
            items.append(Item("block", block))
        elif piece.role == "user":
            for typed, run in split_typed(block.text):
                look: Any = "added" if not typed else "typed" if from_user else "task"
                items.append(Item(look, replace(block, text=run.strip("\n"))))
        elif block.text.strip():
            items.append(Item("system" if piece.role == "system" else "said", block))
    return items


def arrange_reply(reply: Iterable[Block]) -> list[Item]:
    return arrange(Piece(0, "reply", "assistant", block) for block in reply)


def bundle(items: list[Item]) -> list[Item]:
    """Groups each run of the harness's own blocks into one item, so that the conversation stands out."""
    bundled: list[Item] = []
    for is_own, run in groupby(items, lambda item: item.look in ("added", "system", "tools")):
        own = list(run)
        bundled += [Item("bundle", own[0].block, members=own)] if is_own and own[1:] else own
    return bundled


def contents(members: list[Item]) -> str:
    """Returns what a bundle holds, in a line."""
    tools = sum(len(item.others) for item in members)
    added = sum(item.look == "added" for item in members)
    has_system = any(item.look == "system" for item in members)
    names = (tools and plural(tools, "tool"), has_system and "system prompt", added and plural(added, "added text"))
    return ", ".join(name for name in names if name)


def pair_results(earlier: list[Item], items: list[Item]) -> list[Item]:
    """Attaches each result to its call among `earlier`, and returns the other items."""
    waiting = [item for item in earlier if item.block.kind == "tool_call"]
    rest = []
    for item in items:
        result = item.block
        calls = (each for each in waiting if not each.others and _answers(result, each.block))
        if result.kind == "tool_result" and (call := next(calls, None)):
            call.others.append(result)
        else:
            rest.append(item)
    return rest


def gist(block: Block) -> str:
    """Summarizes a folded block in one line."""
    if isinstance(block.input, dict):
        values = (block.input[name] for name in _KEY_ARGUMENTS if block.input.get(name))
        return preview(readable(next(values, block.input)), 140)
    text = block.text if block.kind == "tool" else text_of(block)
    return preview(_TAGS.sub(" ", text[:2000]), 140)


def size(text: str) -> str:
    return f"{short_count(len(text))} chars"


def arguments(call: Block) -> Iterator[tuple[str, str, str | None]]:
    """Yields each argument's name, text and language. A tool that takes text has one, with no name."""
    if not isinstance(call.input, dict):
        yield "", readable(call.input), _LANGUAGE_OF_TOOL.get(call.name or "")
        return
    path = next((str(call.input[name]) for name in _PATHS if name in call.input), "")
    for name, value in call.input.items():
        if not isinstance(value, str):
            yield name, as_json(value), "json"
        else:
            yield name, value, path.rpartition(".")[2][:12] if name in _FILE_TEXT else _LANGUAGE_OF_ARGUMENT.get(name)


def as_json(value: Any) -> str:
    return json.dumps(value, indent=2, ensure_ascii=False)


def edited_lines(diff: Iterable[str]) -> Iterator[tuple[str, str, str, str]]:
    """Yields each diff line as a sign and three runs. Where one line replaces one, the middle run differs."""
    lines = list(diff)
    signs = " " + "".join(line[:1] or " " for line in lines) + "  "
    partners: dict[int, int] = {}
    for found in re.finditer(r"(?<!-)-\+(?!\+)", signs):
        partners |= {found.start() - 1: found.start(), found.start(): found.start() - 1}
    for n, line in enumerate(lines):
        text, start, end = line[1:], 0, 0
        if n in partners:
            other = lines[partners[n]][1:]
            start = shared_start(text, other)
            end = len(text) - shared_start(text[start:][::-1], other[start:][::-1])
        yield line[:1], text[:start], text[start:end], text[end:]


def _answers(result: Block, call: Block) -> bool:
    return result.id == call.id if result.id and call.id else result.name == call.name
