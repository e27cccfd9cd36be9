"""The keys of a rule."""

import re
from typing import Annotated, Any, Literal, TypeVar

from msgspec import Meta, field

from seamtap.config.section import Dollars, ModelName, Protocol, Section, Url, UrlOrModel, Words
from seamtap.config.urls import URL_PATTERN

T = TypeVar("T")

Count = Annotated[int, Meta(ge=0, le=100)]
Milliseconds = Annotated[int, Meta(ge=0, le=3_600_000)]
Function = Annotated[str, Meta(pattern=r"^.+:[^\W\d]\w*$", examples=["./hooks.py:trim"])]


class Match(Section, frozen=True):
    """Which calls a rule is for, as the harness sent them. What is left out matches every call."""

    client: Annotated[Words | None, Meta(description="Such as claude or codex, or the user agent's first word.")] = None
    protocol: Protocol | None = None
    model: Annotated[Words | None, Meta(description="A glob, such as gpt-4*.")] = None
    purpose: Annotated[
        Literal["turn", "side"] | None, Meta(description="`side` is a harness's background calls, such as titles.")
    ] = None
    agent: Literal["main", "subagent"] | None = None


class Hook(Section, frozen=True):
    """Your own code."""

    exec: Annotated[Words | None, Meta(description="A command line, run without a shell.")] = None
    http: Annotated[Url | None, Meta(description="A service that takes the envelope in a POST.")] = None
    python: Annotated[Function | None, Meta(description="A file and a function in it, which stays loaded.")] = None
    timeout_ms: Annotated[Milliseconds, Meta(description="After this, the hook has failed.")] = 10_000
    on_failure: Annotated[
        Literal["continue", "block"], Meta(description="With `block`, a hook that fails counts as one that blocks.")
    ] = "continue"

    def __post_init__(self) -> None:
        if sum(transport is not None for transport in (self.exec, self.http, self.python)) > 1:
            raise ValueError("an operation has one of exec, http and python. Write several hooks as a list")
        if self.on_failure == "block" and not self.address:
            raise ValueError("onFailure is for a hook. Put it beside exec, http or python")

    @property
    def address(self) -> str | None:
        return self.exec or self.http or self.python


class Budget(Section, frozen=True):
    """Block once the matching calls have spent this much."""

    usd: Dollars
    per: Literal["day", "session"] = "day"


class RequestOperation(Hook, frozen=True):
    """A change to the request."""

    inject_system: Annotated[Words | None, Meta(description="Text to add to the system prompt.")] = None
    set_model: Words | None = None
    set_target: Url | None = None
    use: Annotated[ModelName | None, Meta(description="Send the call to PROVIDER/MODEL, in its format.")] = None
    block: Annotated[Words | bool, Meta(description="Refuse the call, with this reason.")] = False
    budget: Budget | None = None


class ResponseHook(Hook, frozen=True):
    """Your own code, given the whole reply."""

    buffer_stream: Annotated[bool, Meta(description="If false, streamed replies skip this hook.")] = True


class Replace(Section, frozen=True):
    """Literal text in the reply, and what the harness gets in its place."""

    old: Words = field(name="from")
    to: str


class ChunkOperation(Section, frozen=True):
    """A change to the reply as it streams."""

    replace: Replace


class CannedReply(Section, frozen=True):
    """A fixed reply to send instead of the provider's."""

    status: Annotated[int, Meta(ge=200, le=599)] = 200
    headers: dict[str, str] = {}
    body: Any = None


class _Recovery(Hook, frozen=True):
    backoff_ms: Annotated[Milliseconds, Meta(description="The first wait; each later one is twice as long.")] = 500
    fallback: Annotated[
        UrlOrModel | list[ModelName] | None,
        Meta(description="Where the call goes when the retries are used up: a URL, or models to try in order."),
    ] = None
    response: CannedReply | None = None

    @property
    def fallback_url(self) -> str | None:
        return self.fallback if isinstance(self.fallback, str) and re.match(URL_PATTERN, self.fallback) else None

    @property
    def fallback_models(self) -> list[str]:
        return listed(self.fallback) if self.fallback and not self.fallback_url else []


class ErrorOperation(_Recovery, frozen=True):
    """What to do when the provider cannot be reached."""

    retry: Annotated[Count, Meta(description="How many more times to try.")] = 0


class UpstreamErrorOperation(_Recovery, frozen=True):
    """What to do when the provider answers with an error."""

    retry_on: Annotated[
        list[Annotated[int, Meta(ge=400, le=599)]] | None, Meta(description="The statuses that this operation is for.")
    ] = None
    max: Annotated[Count | None, Meta(description="How many more times to try; with retryOn, 3 unless set.")] = None


class Rule(Section, frozen=True):
    """What to do with the calls that match. Each stage takes one operation or a list."""

    name: Annotated[Words | None, Meta(description="What the record calls this rule.")] = None
    match: Match = Match()
    on_tool_result: Hook | list[Hook] = []
    on_request: RequestOperation | list[RequestOperation] = []
    on_error: ErrorOperation | list[ErrorOperation] = []
    on_upstream_error: UpstreamErrorOperation | list[UpstreamErrorOperation] = []
    on_stream_chunk: ChunkOperation | list[ChunkOperation] = []
    on_tool_call: ResponseHook | list[ResponseHook] = []
    on_response: ResponseHook | list[ResponseHook] = []
    on_complete: Hook | list[Hook] = []

    def __post_init__(self) -> None:
        if any(hook.on_failure == "block" for hook in listed(self.on_complete)):
            raise ValueError("onComplete runs after the call, so it cannot block. Remove its onFailure")

    @property
    def targets(self) -> list[str]:
        """Lists where it sends calls, as far as is known without running its hooks."""
        fallbacks = [each.fallback_url for each in (*listed(self.on_error), *listed(self.on_upstream_error))]
        return list(dict.fromkeys(filter(None, [each.set_target for each in listed(self.on_request)] + fallbacks)))

    @property
    def models(self) -> list[str]:
        """Each PROVIDER/MODEL that it names."""
        recoveries = (*listed(self.on_error), *listed(self.on_upstream_error))
        uses = [each.use for each in listed(self.on_request) if each.use]
        return list(dict.fromkeys(uses + [name for each in recoveries for name in each.fallback_models]))

    @property
    def routes(self) -> bool:
        return bool(self.targets or self.models) or any(each.set_model for each in listed(self.on_request))

    @property
    def operations(self) -> list[Section]:
        stages = (getattr(self, name) for name in self.__struct_fields__ if name.startswith("on_"))
        return [each for stage in stages for each in listed(stage)]

    @property
    def hooks(self) -> list[Hook]:
        return [each for each in self.operations if isinstance(each, Hook) and each.address]


class Credential(Section, frozen=True):
    """Where to find an API key."""

    env: Annotated[Words, Meta(description="The variable that holds the key.")]


def listed(operations: T | list[T]) -> list[T]:
    return operations if isinstance(operations, list) else [operations]
