"""What the writer needs to know of a request's content, worked out once for each distinct part."""

import re
from collections.abc import Iterable
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.harness.user_text import typed_text
from seamtap.wire.model import Block, Message, Role
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.prompt.token_estimate import estimate_tokens

_WORDS_HASHED = 300
_NOT_A_LETTER = re.compile(r"[!-@\[-`{-~]")
UNKNOWN_TOOL = "unknown tool"


class Result(NamedTuple):
    id: str | None
    tool: str | None
    offset: float  # the tokens before it in its part
    tokens: float


class PartOutline(NamedTuple):
    """A part, without its text."""

    role: Role
    tokens: float
    said: int | None  # a hash of what the user typed, or of how the model's answer ends
    calls: dict[str | None, str | None]  # the tool of each call, by id
    results: tuple[Result, ...]


Outline = list[PartOutline]


def outline_of(request: Prompt, cache: PartCache[PartOutline]) -> Outline:
    return cache.of(request.format, request.parts, partial(_outline_part, request))


def first_prompt(outline: Outline) -> int | None:
    """Finds the index of the first part that the user typed."""
    return next((n for n, part in enumerate(outline) if part.role == "user" and part.said), None)


def answer_hash(format: Format, blocks: Iterable[Block]) -> int | None:
    """Hashes a reply so that a harness's echo of it gives the same."""
    said = None
    for block in blocks:
        if block.kind == "tool_call":
            said = block.id if block.id and format.calls_have_ids else block.name
        elif block.kind == "text":
            said = f"{len(text)} {_plain_words(text)}" if (text := block.text.strip()) else said
    return _hash(said) if said else None


def _outline_part(request: Prompt, part: Part) -> PartOutline:
    try:
        message = request.message(part)
    except jsonio.UnreadableError:
        message = Message("user", [])
    tokens, results = 0.0, []
    for block in message.blocks:
        own = estimate_tokens(block)
        if block.kind == "tool_result":
            results.append(Result(block.id, block.name, tokens, own))
        tokens += own
    if message.role == "assistant":
        said = answer_hash(request.format, message.blocks)
    else:
        said = _hash(_plain_words(typed)) if (typed := typed_text(message)) else None
    calls = {block.id: block.name for block in message.blocks if block.kind == "tool_call"}
    return PartOutline(message.role, tokens, said, calls, tuple(results))


def _plain_words(text: str) -> str:
    """Drops whatever could be a key, an address or a placeholder, since a hash must not confirm a guess at one."""
    words = text.split(maxsplit=_WORDS_HASHED)[:_WORDS_HASHED]
    return " ".join(word for word in words if not _NOT_A_LETTER.search(word.rstrip(".,:;!?")))


def _hash(text: str) -> int:
    return int.from_bytes(sha256(text.encode(errors="replace")).digest()[:6]) + 1
