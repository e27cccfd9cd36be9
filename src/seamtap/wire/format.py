"""What seamtap asks of a format. A new format subclasses this in a file of its own and joins `formats.FORMATS`."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text
from seamtap.wire.sse import Event
from seamtap.wire.view import Block, Failure, Message, Reply, ToolCall, Usage

_STATUS_OF_ERROR = {
    "invalid_request_error": 400,
    "invalid_prompt": 400,
    "context_length_exceeded": 400,
    "authentication_error": 401,
    "permission_error": 403,
    "not_found_error": 404,
    "request_too_large": 413,
    "rate_limit_error": 429,
    "rate_limit_exceeded": 429,
    "insufficient_quota": 429,
    "server_is_overloaded": 503,
    "slow_down": 503,
    "overloaded_error": 529,
}
_STANDARD_TIERS = ("", "standard", "default", "auto", "on_demand")


class Format(ABC):
    name: ClassVar[str]
    protocol: ClassVar[str]
    vendor: ClassVar[str]
    version: ClassVar[str] = "/v1"
    head_fields: ClassVar[tuple[str, ...]]  # tools and system prompt, in the order that the provider caches them
    history_field: ClassVar[str]
    wrapper: ClassVar[str | None] = None  # the field that holds the real request, if any

    @abstractmethod
    def is_model_call(self, path: str) -> bool: ...

    @abstractmethod
    def carries_prompt(self, path: str) -> bool:
        """Whether a request to this path has the format's shape without being a model call, as a token count does."""

    def model_in_path(self, path: str) -> str | None:
        return None

    @abstractmethod
    def message(self, field: str, value: Any) -> Message:
        """View one head field, or one element of the history."""

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """View an unstreamed or assembled reply."""

    def failure(self, data: Json) -> Failure | None:
        """The error in a body or an event, if it is one."""
        error = data.get("error")
        if not error:
            return None
        details = as_object(error)
        code = as_count(details.get("code")) or 0
        named = _STATUS_OF_ERROR.get(str(details.get("code"))) or _STATUS_OF_ERROR.get(str(details.get("type")), 500)
        return Failure(as_text(details.get("message")) or str(error), code if 400 <= code < 600 else named)

    @abstractmethod
    def error_body(self, status: int, message: str) -> Json: ...

    @abstractmethod
    def has_token(self, event: Event) -> bool: ...

    @abstractmethod
    def is_final(self, event: Event) -> bool:
        """Whether a stream that has this event was not cut short."""

    @abstractmethod
    def assemble(self, events: list[Event]) -> Json:
        """The reply as it would have come unstreamed. The events stay as they are."""

    @abstractmethod
    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        """The reverse of `assemble`, with `piece` characters to a delta, or each text whole."""

    @abstractmethod
    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        """An unstreamed reply that says this."""


def pieces(text: str, size: int) -> list[str]:
    size = size or len(text) or 1
    return [text[start : start + size] for start in range(0, len(text), size)]


def new_id(prefix: str) -> str:
    return prefix + os.urandom(12).hex()


def text_of(content: Any) -> str:
    """The text in a string, or in a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(node["text"] for node in as_objects(content) if isinstance(node.get("text"), str))


def content_nodes(content: Any, text_type: str = "text") -> list[Any]:
    """Content as a list of blocks: a plain string means one block of text."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    return content if isinstance(content, list) else [] if content is None else [content]


def parse_arguments(text: Any) -> Any:
    """A tool call's arguments, left as text where the model wrote broken JSON."""
    if not isinstance(text, str):
        return text
    try:
        return jsonio.loads(text.encode(errors="backslashreplace") or b"{}")
    except jsonio.UnreadableError:
        return text


def json_text(value: Any) -> str:
    return jsonio.dumps(value).decode()


def tool_definition(node: Any) -> Block:
    tool = as_object(node)
    named = as_object(tool.get("function") or tool.get("custom")) or tool
    return Block("tool", node, as_text(named.get("description")), name=as_text(named.get("name") or tool.get("type")))


def other(node: Any) -> Block:
    return Block("other", node, name=as_text(as_object(node).get("type")) or None)


def special_tier(*names: Any) -> str | None:
    return next((name for name in (as_text(name).lower() for name in names) if name not in _STANDARD_TIERS), None)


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
