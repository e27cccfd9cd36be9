"""Where a call is sent, and what is known of that provider and that model.

In `Quirks` and `Limits`, None means "not said", so that the built-in tables, a config and what a refusal taught can be
laid over each other.
"""

from dataclasses import dataclass, field
from typing import Annotated, Literal, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from seamtap.translate.neutral import Effort
from seamtap.wire.format import Format
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.http.urls import origin_of

FormatName = Literal["anthropic", "chat", "responses", "gemini"]
Tokens = Annotated[int, Meta(ge=1, le=2**31)]

WIRE_FORMATS: dict[FormatName, Format] = {
    "anthropic": FORMATS["anthropic"],
    "chat": FORMATS["openai-chat"],
    "responses": FORMATS["openai-responses"],
    "gemini": FORMATS["gemini"],
}


class _Data(Struct, frozen=True, forbid_unknown_fields=True, rename="camel", omit_defaults=True):
    pass


class Quirks(_Data, frozen=True):
    """How a provider differs from others of its format."""

    max_tokens_field: Literal["max_tokens", "max_completion_tokens"] | None = None
    reasoning_field: Literal["reasoning_effort", "reasoning", "thinking"] | None = None
    stream_options: bool | None = None
    cache_key: bool | None = None
    cache_markers: bool | None = None
    top_k: bool | None = None
    documents: bool | None = None
    json_schema: bool | None = None
    web_search: bool | None = None
    rebuild: bool | None = None


class Limits(_Data, frozen=True):
    """A model's limits and abilities."""

    vendor: Literal["anthropic", "openai", "google"] | None = None
    context_window: Tokens | None = None
    max_output: Tokens | None = None
    reasoning: Literal["none", "effort", "budget"] | None = None
    efforts: tuple[Effort, ...] | None = None
    min_budget: Annotated[int, Meta(ge=0, le=2**31)] | None = None
    max_budget: Tokens | None = None
    sampling: Literal["all", "one", "none"] | None = None
    images: bool | None = None
    json_schema: bool | None = None
    forced_tools: bool | None = None
    system_messages: bool | None = None
    reasoning_content: bool | None = None
    mistral_history: bool | None = None


class Provider(_Data, frozen=True):
    url: str
    format: FormatName
    key_variable: str | None = None  # None where it needs no key
    quirks: Quirks = Quirks()
    models: dict[str, Limits] = {}  # by name or glob


_D = TypeVar("_D", Quirks, Limits)


def overlay(base: _D, *others: _D) -> _D:
    """Lays what each of `others` says over `base`."""
    said = {name: value for other in others for name, value in asdict(other).items() if value is not None}
    return replace(base, **said)


@dataclass(frozen=True, slots=True)
class Target:
    format: Format
    model: str
    url: str
    quirks: Quirks = field(default_factory=Quirks)
    limits: Limits = field(default_factory=Limits)
    room: int | None = None  # the output that still fits the window, as a refusal told it; true of one call only

    @property
    def origin(self) -> str:
        return origin_of(self.url)

    @property
    def has_vendors_model(self) -> bool:
        """Whether the model comes from the maker of the format, and so knows all of it."""
        return self.limits.vendor == self.format.protocol.replace("gemini", "google")
