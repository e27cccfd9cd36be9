"""What the parts of the config file share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from seamtap.config.urls import URL_PATTERN

Protocol = Literal["anthropic", "openai", "gemini"]
Url = Annotated[str, Meta(pattern=URL_PATTERN, examples=["https://api.anthropic.com"])]
ModelName = Annotated[str, Meta(pattern=r"^[^/:\s]+/.+$", examples=["openai/gpt-5.4"])]  # PROVIDER/MODEL
UrlOrModel = Annotated[str, Meta(pattern=rf"{URL_PATTERN}|^[^/:\s]+/.+$", examples=["https://api.anthropic.com"])]
Words = Annotated[str, Meta(min_length=1)]
# Upper bounds keep out JSON5's Infinity.
Dollars = Annotated[float, Meta(ge=0, le=1_000_000)]


class Section(Struct, frozen=True, forbid_unknown_fields=True, rename="camel"):
    """The base of every object in the file."""
