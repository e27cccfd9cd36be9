"""A request and a reply as they pass from stage to stage."""

from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from functools import cached_property

from multidict import CIMultiDict, MultiMapping

from seamtap.wire import encoding, jsonio
from seamtap.wire.format import Format
from seamtap.wire.formats import Endpoint
from seamtap.wire.request import Request
from seamtap.wire.urls import upstream_url

Headers = CIMultiDict[str]

_HOP_BY_HOP = (
    "connection",
    "expect",
    "host",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
)


def end_to_end(headers: MultiMapping[str]) -> Headers:
    kept = CIMultiDict(headers)
    named = [name.strip() for value in headers.getall("connection", ()) for name in value.split(",")]
    for name in (*_HOP_BY_HOP, *named):
        kept.popall(name, None)
    return kept


@dataclass(frozen=True)
class HttpRequest:
    method: str
    target: str
    path: str  # with its query, still percent-encoded
    headers: Headers
    body: bytes
    endpoint: Endpoint
    own_target: bool = field(default=False, kw_only=True)  # the harness chose it, so their paths need no correcting

    @property
    def url(self) -> str:
        return upstream_url(self.target, self.path, "" if self.own_target else self.endpoint.format.version)

    @cached_property
    def plain(self) -> bytes:
        return encoding.decode(self.body, self.headers.get("content-encoding", ""))

    @cached_property
    def prompt(self) -> Request | None:
        """None where the path carries no prompt, or the body is not what the path calls for."""
        try:
            return Request.parse(self.endpoint.format, self.plain) if self.endpoint.has_prompt else None
        except jsonio.LimitError:
            raise
        except jsonio.UnreadableError:
            return None

    @property
    def model(self) -> str | None:
        return self.prompt.model(self.path) if self.prompt else self.endpoint.format.model_in_path(self.path)


@dataclass(slots=True)
class HttpReply:
    status: int
    headers: Headers
    chunks: AsyncIterator[bytes]
    reason: str | None = None

    @classmethod
    def whole(cls, status: int, headers: Headers, body: bytes) -> "HttpReply":
        async def chunks() -> AsyncIterator[bytes]:
            yield body

        headers = headers.copy()
        headers["content-length"] = str(len(body))
        return cls(status, headers, chunks())

    @classmethod
    def error(cls, format: Format, status: int, message: str) -> "HttpReply":
        """An error of seamtap's own, in the vendor's shape."""
        headers = CIMultiDict({"content-type": "application/json"})
        if status < 500:
            headers["x-should-retry"] = "false"
        return cls.whole(status, headers, jsonio.dumps(format.error_body(status, f"seamtap: {message}")))
