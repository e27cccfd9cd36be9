"""Where a call is sent, and what is known of that provider and that model."""

from dataclasses import dataclass, field

from seamtap.config.providers import FormatName, Limits, Quirks
from seamtap.wire.format import Format
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.http.urls import origin_of

WIRE_FORMATS: dict[FormatName, Format] = {
    "anthropic": FORMATS["anthropic"],
    "chat": FORMATS["openai-chat"],
    "responses": FORMATS["openai-responses"],
    "gemini": FORMATS["gemini"],
}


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
