"""What each stage gives a hook. They are plain dicts; these types are for editors and type checkers."""

from typing import Any, Literal, NotRequired, TypedDict


class Envelope(TypedDict):
    """In every envelope, of the call as the harness sent it."""

    stage: str
    session: str
    client: str | None
    protocol: Literal["anthropic", "openai", "gemini"]
    model: str | None
    purpose: Literal["turn", "side"]


class Request(TypedDict):
    target: str
    method: str
    url: str  # the path and query
    headers: dict[str, str]  # in lower case, and with no credential
    body: Any  # parsed where it is JSON, else text; None where it is empty or binary


class Response(TypedDict):
    status: int
    headers: dict[str, str]
    body: Any


class ToolResult(TypedDict):
    id: str
    content: str
    name: str | None  # of its call, where the request holds that
    input: Any


class ToolCall(TypedDict):
    id: str
    name: str
    input: Any  # an object, or text for a tool that takes text


class RequestEnvelope(Envelope, Request):
    """onRequest"""

    use: NotRequired[str]  # set it to PROVIDER/MODEL to send the call there


class ResponseEnvelope(Envelope, Response):
    """onResponse"""


class ToolResultEnvelope(Envelope):
    """onToolResult"""

    results: list[ToolResult]


class ToolCallEnvelope(Envelope):
    """onToolCall"""

    calls: list[ToolCall]


class ErrorEnvelope(Envelope):
    """onError and onUpstreamError"""

    error: str
    attempt: int  # 1 for the first
    target: str
    request: Request
    status: NotRequired[int]  # onUpstreamError only
    response: NotRequired[Response]


class CompleteEnvelope(Envelope):
    """onComplete"""

    id: str
    status: int | None
    timingMs: float
    request: Request
    response: Response | None
    usage: dict[str, int | None] | None  # input, output, cacheRead and cacheWrite, in tokens
