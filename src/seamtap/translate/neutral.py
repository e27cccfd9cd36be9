"""The neutral model that every format is read into and written from."""

from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from msgspec import Struct

from seamtap.config.providers import Effort
from seamtap.errors import UserError
from seamtap.wire.jsonio import Json

EFFORTS: tuple[Effort, ...] = get_args(Effort)


class UntranslatableError(UserError):
    """Content that the target cannot be given. Nothing may be sent in its place."""


class Change(Struct, frozen=True, omit_defaults=True):
    """One thing that the provider does not get as the harness sent it. It names things and never quotes a prompt."""

    kind: Literal["dropped", "lowered", "renamed", "added"]
    what: str
    detail: str = ""

    def __str__(self) -> str:
        return f"{self.kind} {self.what}" + (f": {self.detail}" if self.detail else "")


class Text(Struct, frozen=True, tag="text", omit_defaults=True):
    text: str
    extra: Json = {}  # the provider's own fields, which only it gets back


class Call(Struct, frozen=True, tag="call", omit_defaults=True):
    id: str
    name: str
    input: Json
    namespace: str = ""
    arguments: str | None = None  # `input` as it was written, where that is known
    own_id: str | None = None  # set if the target itself made the call: its id for it, or "" if it gave none
    extra: Json = {}


class Opaque(Struct, frozen=True, tag="opaque"):
    """Reasoning, or the run of a server's tool, in the JSON of the provider that made it."""

    node: Json


class Media(Struct, frozen=True):
    mime: str
    data: str = ""  # base64
    url: str = ""
    name: str = ""

    @property
    def is_image(self) -> bool:
        return self.mime.startswith("image/")

    @property
    def is_pdf(self) -> bool:
        return self.mime == "application/pdf"

    @property
    def as_url(self) -> str:
        return self.url or f"data:{self.mime};base64,{self.data}"


Content = Text | Media
Said = Text | Call | Opaque  # what a model's step is made of


class Result(Struct, frozen=True):
    id: str
    content: list[Content]
    name: str = ""
    failed: bool = False

    @property
    def text(self) -> str:
        return "\n".join(each.text for each in self.content if isinstance(each, Text))

    @property
    def media(self) -> list[Media]:
        return [each for each in self.content if isinstance(each, Media)]


class Tool(Struct, frozen=True):
    name: str
    description: str = ""
    schema: Json = {}
    namespace: str = ""
    # `text` takes free text, `search` finds other tools, and the harness's usual vendor runs `web` and `server`.
    kind: Literal["function", "text", "search", "web", "server"] = "function"
    deferred: bool = False  # hidden from the model until a search finds it


@dataclass(slots=True)
class Turn:
    """One part of a request. It is cached, so nothing changes it once it is read."""

    role: Literal["system", "user", "assistant"]
    blocks: list[Text | Media | Call | Result] = field(default_factory=list)
    tools: list[Tool] = field(default_factory=list)
    found: list[str] = field(default_factory=list)  # the names of deferred tools that it reveals
    removed: list[str] = field(default_factory=list)  # the names of tools that it withdraws
    dropped: list[str] = field(default_factory=list)
    effort: str | None = None  # from here on
    compacts: bool = False  # it asks for a summary of all before it


@dataclass(slots=True)
class Settings:
    stream: bool = False
    max_tokens: int | None = None
    sampling: dict[str, Any] = field(default_factory=dict)  # of temperature, top_p, top_k, seed and the penalties
    stop: list[str] = field(default_factory=list)
    effort: str | None = None  # one of EFFORTS
    budget: int | None = None  # tokens of reasoning
    show_reasoning: bool = False
    tool_choice: Literal["auto", "none", "required"] | None = None
    chosen_tool: tuple[str, str] | None = None  # namespace and name
    parallel_calls: bool = True
    schema: Json | None = None  # of the reply; empty for any JSON object
    cache_key: str = ""
    reports_usage: bool = True

    @property
    def reasons(self) -> bool:
        return bool(self.budget) or self.effort not in (None, "none")
