"""What a call looks like in any format."""

import re
from dataclasses import dataclass, field
from typing import Any, Literal

import msgspec

Role = Literal["system", "user", "assistant"]
Kind = Literal["text", "thinking", "tool_call", "tool_result", "tool", "media", "other", "frame"]
StopReason = Literal["stop", "length", "toolUse", "error", "aborted"]


@dataclass(slots=True)
class Block:
    """One piece of a message. `tool` is a tool's definition; `other` includes the tools that a provider runs itself."""

    kind: Kind
    node: Any  # the provider's JSON; opaque outside this package
    text: str = ""  # of a text, a thought, a tool's result or its description
    id: str | None = None  # ties a tool call to its result
    name: str | None = None  # of the tool; for `other`, the provider's word for the block
    input: Any = None  # of a tool call: parsed JSON, or text where the tool takes text
    arguments: str | None = None  # the same as it was written, in the formats that send JSON inside a string
    url: str | None = None  # of media; a data: URL where the bytes are inline
    media: tuple[str, ...] = ()  # the URLs of the images in a tool's result
    signature: str = ""  # of thinking
    failed: bool = False

    @property
    def is_compaction(self) -> bool:
        """Whether it was made of other messages, which it may hold in a form that only the provider can read."""
        return self.kind == "other" and (self.name or "").startswith(("compaction", "agent_message"))

    @property
    def signed(self) -> bool:
        return bool(self.signature)


@dataclass(slots=True)
class Message:
    role: Role
    blocks: list[Block]


@dataclass(slots=True)
class ToolCall:
    name: str
    input: Any  # text makes it a free-form call, in the formats that have those
    id: str | None = None


class Usage(msgspec.Struct, frozen=True, omit_defaults=True):
    """`input` excludes the cache and `output` includes reasoning, whatever the provider's own habit."""

    input: int | None = None
    output: int | None = None
    cache_read: int = 0
    cache_write: int = 0
    cache_write_1h: int = 0  # the share of `cache_write` that lasts longer: an hour at Anthropic, 12 at OpenAI
    web_searches: int = 0
    file_searches: int = 0
    tier: str | None = None  # such as fast, priority, flex or batch; None at the standard rate
    model: str | None = None  # of a step that another model served
    steps: tuple["Usage", ...] = ()  # where one call was several runs of a model: price these instead of the counts


@dataclass(slots=True)
class Reply:
    blocks: list[Block] = field(default_factory=list)
    model: str | None = None
    stop_reason: StopReason | None = None
    usage: Usage | None = None
    id: str | None = None  # where a later request can continue from it


@dataclass(slots=True)
class Failure:
    """An error that a provider reported, in a body or in mid-stream."""

    message: str
    status: int  # the status that this kind of error has outside a stream
    wait: float | None = None  # the seconds that it asks for before another try
    is_final: bool = False  # another try cannot succeed, whatever the status, as when a quota is spent


def undated(model: str) -> str:
    """Takes the date off a model's name. Providers answer with the dated name of the model that was asked for."""
    return re.sub(r"-\d{4}-?\d\d-?\d\d$", "", model)
