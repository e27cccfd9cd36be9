"""What seamtap asks of a format. A new format subclasses this in a file of its own and joins `registry.FORMATS`."""

from abc import ABC, abstractmethod
from dataclasses import replace
from typing import Any, ClassVar, Literal, NamedTuple, Protocol, Self, TypeVar

from seamtap.wire.failures import read_failure
from seamtap.wire.jsonio import Json, as_object, as_text, without
from seamtap.wire.model import Block, Failure, Message, Reply, ToolCall, Usage
from seamtap.wire.sse import Event


class TextSlot(NamedTuple):
    """Where an event holds some of the reply's text."""

    holder: Json
    key: str
    group: int = 0  # the block, item or choice that the text belongs to
    kind: str = "text"  # or `thinking`, where that can never turn out to be signed
    is_delta: bool = True  # else a whole copy

    @property
    def text(self) -> str:
        return as_text(self.holder.get(self.key))


class SystemPromptEditor(Protocol):
    """What a format needs of a `Prompt`, which is itself built on formats."""

    def head(self, name: str) -> Any: ...
    def held_state(self) -> str | None: ...
    def opening_instructions(self) -> list[Any]: ...
    def with_head(self, name: str, value: Any) -> Self: ...
    def with_opening_instruction(self, value: Any, *, replaces_last: bool = False) -> Self: ...


P = TypeVar("P", bound=SystemPromptEditor)


class Format(ABC):
    name: ClassVar[str]
    protocol: ClassVar[str]
    vendor: ClassVar[str]
    version: ClassVar[str] = "/v1"
    call_paths: ClassVar[tuple[str, ...]]  # how the paths of model calls end
    count_paths: ClassVar[tuple[str, ...]] = ()  # and those that take a prompt only to count its tokens
    head_fields: ClassVar[tuple[str, ...]]  # tools and system prompt, in the order that the provider caches them
    history_field: ClassVar[str]
    wrapper: ClassVar[str | None] = None  # the field that holds the real request, if any
    answer_field: ClassVar[str]  # the list that makes a body a reply
    content_fields: ClassVar[tuple[str, ...]] = ("content",)  # the fields of a message that hold its blocks
    state_fields: ClassVar[tuple[str, ...]] = ()  # those that continue something which the provider holds
    lasting_state_field: ClassVar[str | None] = None  # the one of those whose id stays the same from turn to turn
    keeping_field: ClassVar[str | None] = None  # without this one, the provider holds nothing of a call
    calls_have_ids: ClassVar[bool] = True
    # What a signature of thinking is invalid without: the origin that made it, or the whole history before it too.
    signatures_need: ClassVar[Literal["nothing", "origin", "history"]] = "origin"
    ties_thinking: ClassVar[bool] = False  # the provider refuses thinking without what followed it, and the reverse
    counts_instructions: ClassVar[bool] = True  # a count of tokens may have a system prompt
    caches_up_to_markers: ClassVar[bool] = False  # else all of a prompt
    # The settings that are part of a cached prefix, or of its key.
    cached_settings = ("thinking", "tool_choice", "speed", "output_config", "reasoning", "text", "prompt_cache_key")
    key_header: ClassVar[str] = "authorization"
    refusal_status: ClassVar[int] = 400  # the one that no harness retries
    keep_alive: ClassVar[Event] = Event.of({"type": "ping"}, "ping")
    refuses_blank_text: ClassVar[bool] = False  # in a history, a block of nothing but white space

    def owns_path(self, path: str) -> bool:
        """Tells this format's paths from another API's that end alike."""
        return True

    def model_in_path(self, path: str) -> str | None:
        return None

    def state_id(self, state: Any) -> str | None:
        """Reads the id from the value of one of `state_fields`."""
        return str(as_object(state).get("id", state))

    @abstractmethod
    def message(self, field: str, value: Any) -> Message:
        """Reads one head field, or one element of the history."""

    @abstractmethod
    def reply(self, body: Json) -> Reply:
        """Reads an unstreamed or assembled reply."""

    def failure(self, data: Json) -> Failure | None:
        """Finds the error in a body or an event's data."""
        return read_failure(data["error"]) if data.get("error") else None

    def failure_in(self, event: Event) -> Failure | None:
        """Finds the error in an event. Its name alone can make it one."""
        if (failure := self.failure(event.data)) or event.name != "error":
            return failure
        return read_failure(event.data or event.payload.decode(errors="replace"))

    @abstractmethod
    def error_body(self, status: int, message: str) -> Json: ...

    @abstractmethod
    def has_token(self, event: Event) -> bool: ...

    @abstractmethod
    def is_final(self, event: Event) -> bool:
        """Whether a stream that has this event was not cut short."""

    def is_complete(self, events: list[Event]) -> bool:
        """Whether harnesses take a stream that comes to a clean end after these events for a whole reply."""
        return any(map(self.is_final, reversed(events)))

    @abstractmethod
    def stops_inside_call(self, events: list[Event]) -> bool:
        """Whether a tool call has begun and is not whole."""

    @abstractmethod
    def assemble(self, events: list[Event]) -> Json:
        """Builds the reply as it would have come unstreamed. The events stay as they are."""

    @abstractmethod
    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        """Reverses `assemble`, with `piece` characters to a delta, or each text whole."""

    @abstractmethod
    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        """Builds an unstreamed reply that says this."""

    # Changing blocks. Nothing is changed in place.

    def own_fields(self, field: str, value: Any) -> Json:
        """Returns what a message has besides its blocks."""
        return without(as_object(value), *self.content_fields)

    @abstractmethod
    def with_blocks(self, field: str, value: Any, blocks: list[Block]) -> Any:
        """Reverses `message`. Returns None where the value was its one block."""

    def untied(self, value: Any) -> Any:
        """Makes an element of the history valid without the thinking that led to it."""
        return value

    def with_text(self, block: Block, text: str) -> Block:
        """Replaces the text of a text block, or of thinking that is not signed."""
        return replace(block, node=block.node | {"text": text}, text=text)

    @abstractmethod
    def with_result(self, block: Block, text: str, keep_media: bool = True) -> Block: ...

    def error_result(self, call: Block, text: str) -> Json | None:
        """Builds a tool result that says why a call did not run. Only a provider with state needs one."""
        return None

    @abstractmethod
    def with_call(self, block: Block, name: str, input: Any) -> Block: ...

    @abstractmethod
    def with_instruction(self, request: P, text: str) -> P:
        """Adds text to the end of the system prompt."""

    def with_model_in_path(self, path: str, model: str) -> str:
        return path

    def is_reply(self, body: Any) -> bool:
        return isinstance(as_object(body).get(self.answer_field), list)

    @abstractmethod
    def answers(self, body: Json) -> list[Any]:
        """Returns what a reply says, as elements of the history."""

    @abstractmethod
    def with_answers(self, body: Json, answers: list[Any]) -> Json:
        """Reverses `answers`. A reply that is left with no tool call ends normally."""

    @abstractmethod
    def with_note(self, body: Json, text: str) -> Json:
        """Adds text after all the text of the reply, as a paragraph of its own."""

    def as_paragraph(self, body: Json, text: str) -> str:
        """Leads the text with a blank line if the reply has text, since harnesses join texts with nothing between."""
        return f"\n\n{text}" if any(each.kind == "text" and each.text for each in self.reply(body).blocks) else text

    def is_empty_text(self, block: Block) -> bool:
        """Whether the provider would refuse this block in a history, for want of text."""
        return block.kind == "text" and not (block.text.strip() if self.refuses_blank_text else block.text)

    # Changing a stream.

    def is_last(self, event: Event) -> bool:
        """Whether a harness may take this event for the end, and stop reading."""
        return self.is_final(event)

    def is_idle(self, event: Event) -> bool:
        """Whether it only keeps the line alive."""
        return not event.data or event.data.get("type") in ("ping", "keepalive")

    def progress_event(self, client: str | None) -> Event:
        """Returns an empty event that this harness takes for a sign that the model is still writing."""
        return self.keep_alive

    @abstractmethod
    def has_tool_call(self, data: Json) -> bool: ...

    @abstractmethod
    def has_one_reading(self, events: list[Event], body: Json) -> bool:
        """Whether every client finds the tool calls of `body`, which was assembled from these events, and no others."""

    def without_content(self, failure: Event) -> Event:
        """Builds an event that reports the same error, and holds nothing else."""
        found = self.failure_in(failure)
        assert found
        return Event.of(self.error_body(found.status, found.message), failure.name and "error")

    @abstractmethod
    def text_slots(self, data: Json) -> list[TextSlot]: ...

    @abstractmethod
    def ends_text(self, data: Json, group: int) -> bool: ...

    @abstractmethod
    def text_event(self, like: Event, slot: TextSlot, text: str) -> Event:
        """Builds one more delta of the text that `slot`, in the event `like`, belongs to."""

    @abstractmethod
    def resume(self, body: Json, sent: list[Event], held: list[Event]) -> list[Event]:
        """Builds the events that must follow `sent` for the stream to say `body`.

        Events in `held` that nobody knows are kept, and what the provider left unfinished stays so.
        """

    def refusal_events(self, message: str, sent: list[Event]) -> list[Event]:
        """Ends a stream that has begun, so that the harness shows the message and does not try again."""
        return [Event.of(self.error_body(400, message), "error" if self.keep_alive.name else None)]
