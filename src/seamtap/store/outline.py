"""What the writer needs to know of a request's content, worked out once for each distinct part."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.harness.user_text import typed_text
from seamtap.wire.model import Block, Message, Role
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.prompt.token_estimate import weight_of
from seamtap.wire.recent import Recent

_WORDS_HASHED = 300
_NOT_A_LETTER = re.compile(r"[!-@\[-`{-~]")
UNKNOWN_TOOL = "unknown tool"


class Result(NamedTuple):
    id: str | None
    tool: str | None
    offset: float  # the weight before it in its part
    weight: float


class Sketch(NamedTuple):
    """A part, without its text."""

    role: Role
    weight: float
    said: int | None  # a hash of what the user typed, or of how the model's answer ends
    calls: dict[str | None, str | None]  # the tool of each call, by id
    results: tuple[Result, ...]


@dataclass(frozen=True, slots=True)
class Outline:
    sketches: list[Sketch]

    def first_prompt(self) -> int | None:
        """The place of the first part that the user typed."""
        return next((n for n, each in enumerate(self.sketches) if each.role == "user" and each.said), None)

    def opening(self) -> int | None:
        place = self.first_prompt()
        return None if place is None else self.sketches[place].said

    def last_answer(self) -> int | None:
        return next((each.said for each in reversed(self.sketches) if each.role == "assistant" and each.said), None)


class Outliner:
    def __init__(self) -> None:
        self._known: dict[str, Recent[Sketch]] = defaultdict(Recent)  # by format

    def outline(self, request: Prompt) -> Outline:
        return Outline(self._known[request.format.name].of(request.parts, partial(_sketch, request)))


def answer_hash(format: Format, blocks: Iterable[Block]) -> int | None:
    """Equal for a reply and for a harness's echo of it."""
    said = None
    for block in blocks:
        if block.kind == "tool_call":
            said = block.id if block.id and format.calls_have_ids else block.name
        elif block.kind == "text":
            said = f"{len(text)} {_plain_words(text)}" if (text := block.text.strip()) else said
    return _hash(said) if said else None


def _sketch(request: Prompt, part: Part) -> Sketch:
    try:
        message = request.message(part)
    except jsonio.UnreadableError:
        message = Message("user", [])
    weight, results = 0.0, []
    for block in message.blocks:
        own = weight_of(block)
        if block.kind == "tool_result":
            results.append(Result(block.id, block.name, weight, own))
        weight += own
    if message.role == "assistant":
        said = answer_hash(request.format, message.blocks)
    else:
        said = _hash(_plain_words(typed)) if (typed := typed_text(message)) else None
    calls = {block.id: block.name for block in message.blocks if block.kind == "tool_call"}
    return Sketch(message.role, weight, said, calls, tuple(results))


def _plain_words(text: str) -> str:
    """Without whatever could be a key, an address or a placeholder: a hash must not confirm a guess at one."""
    words = text.split(maxsplit=_WORDS_HASHED)[:_WORDS_HASHED]
    return " ".join(word for word in words if not _NOT_A_LETTER.search(word.rstrip(".,:;!?")))


def _hash(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest()[:6]) + 1
