"""A request or a reply as a hook gets it, and as it comes back. No credential goes out, and none is lost."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

from seamtap.config.urls import without_credentials
from seamtap.rules.outcomes import HookError
from seamtap.rules.routing import Route
from seamtap.rules.runner import encoded
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import endpoint_of
from seamtap.wire.http.credentials import credential_parameters, is_credential, with_parameters
from seamtap.wire.http.messages import HTTP_TOKEN, Headers, HttpReply, HttpRequest, end_to_end, without_framing
from seamtap.wire.http.urls import is_http_url
from seamtap.wire.jsonio import Json, Raw, UnreadableError

_PATH = re.compile(r"/[!-~]*")


@dataclass(frozen=True)
class WholeReply:
    status: int
    headers: Headers  # without those of the body's framing
    data: bytes

    @cached_property
    def body(self) -> Any:
        return _parsed(self.data)

    def with_body(self, body: Any) -> "WholeReply":
        return self if body is self.body else replace(self, data=_serialised(body))

    def as_http(self) -> HttpReply:
        return HttpReply.whole(self.status, self.headers, self.data)


def request_fields(route: Route) -> dict[str, Raw]:
    request = route.request
    fields = {
        "target": without_credentials(route.upstream.url),
        "method": request.method,
        "url": credential_parameters(request.path)[0],
        "headers": _shown(request.headers),
    }
    return encoded(fields) | {"body": request.plain if request.prompt else jsonio.dumps(_body_of(request))}


def reply_fields(reply: WholeReply) -> dict[str, Raw]:
    return encoded({"status": reply.status, "headers": _shown(reply.headers), "body": reply.body})


class RequestAnswer(NamedTuple):
    """What an onRequest hook wants."""

    request: HttpRequest
    keys: Headers  # that it set
    target: str | None  # None for the one that it was given
    use: str | None  # PROVIDER/MODEL


def read_request(answer: Any, route: Route) -> RequestAnswer | None:
    given = route.request
    answer = _object(answer, "target", "method", "url", "headers", "body", "use")
    request, keys = given, Headers()
    if "body" in answer and answer["body"] != (old := _body_of(given)):
        request = _with_body(request, answer["body"], old)
    if (headers := _headers(answer, request.headers)) is not None:
        keys.extend((name, value) for name, value in headers.items() if is_credential(name))
        kept = Headers((name, value) for name, value in headers.items() if not is_credential(name))
        kept.extend((name, value) for name, value in request.headers.items() if _is_withheld(name))
        request = request.with_address(headers=kept)
    target = answer.get("target")
    target = None if target in (None, without_credentials(route.upstream.url)) else read_target(target)
    path, parameters = credential_parameters(given.path)
    method, url = answer.get("method") or given.method, answer.get("url") or path
    if (method, url) != (given.method, path):
        if not isinstance(method, str) or not HTTP_TOKEN.fullmatch(method) or not _PATH.fullmatch(str(url)):
            raise HookError("its `method` is no method, or its `url` no percent-encoded path that starts with /")
        endpoint = endpoint_of(method, url.partition("?")[0], request.headers, given.endpoint.format.protocol)
        request = replace(request, method=method, path=with_parameters(url, parameters), endpoint=endpoint)
    if not isinstance(use := answer.get("use"), str | None) or (use and "/" not in use):
        raise HookError("its `use` is not PROVIDER/MODEL")
    return None if request is given and not (keys or target or use) else RequestAnswer(request, keys, target, use)


def read_reply(answer: Any, given: WholeReply) -> WholeReply | None:
    answer = _object(answer, "status", "headers", "body")
    reply = given
    if "body" in answer and answer["body"] != given.body:
        reply = reply.with_body(answer["body"])
    if (headers := _headers(answer, given.headers)) is not None:
        headers.extend((name, value) for name, value in given.headers.items() if is_credential(name))
        reply = replace(reply, headers=headers)
    if (status := answer.get("status", given.status)) != given.status:
        if type(status) is not int or not 200 <= status < 600:
            raise HookError("its `status` is no number from 200 to 599")
        reply = replace(reply, status=status)
    return None if reply is given else reply


def made_reply(answer: Json) -> WholeReply:
    """A reply in the provider's stead."""
    empty = WholeReply(200, Headers(), b"")
    reply = read_reply(answer, empty) or empty
    reply.headers.setdefault("content-type", "text/plain" if isinstance(reply.body, str) else "application/json")
    return reply


def read_target(target: Any) -> str:
    if not isinstance(target, str) or not is_http_url(target):
        raise HookError("it named a target that is no http:// or https:// URL")
    return target


def _object(answer: Any, *names: str) -> Json:
    if not isinstance(answer, dict) or (answer and answer.keys().isdisjoint(names)):
        raise HookError(f"its answer is no object with any of {', '.join(names)}")
    return answer


def _is_withheld(name: str) -> bool:
    return is_credential(name) or name.lower() in ("content-length", "content-encoding")


def _shown(headers: Headers) -> dict[str, str]:
    return {name.lower(): ", ".join(headers.getall(name)) for name in headers if not _is_withheld(name)}


def _headers(answer: Json, given: Headers) -> Headers | None:
    """None where they are as they were."""
    wanted = answer.get("headers")
    if wanted is None or wanted == _shown(given):
        return None
    if not isinstance(wanted, dict):
        raise HookError("its `headers` are no object")
    headers = Headers((name, str(value)) for name, value in wanted.items() if value is not None)
    if not all(HTTP_TOKEN.fullmatch(name) and value.replace("\t", "").isprintable() for name, value in headers.items()):
        raise HookError("one of its `headers` has a name or a value that HTTP does not allow")
    return without_framing(end_to_end(headers))


def _with_body(request: HttpRequest, body: Any, old: Any) -> HttpRequest:
    changed = request.with_body(_serialised(body))
    try:
        is_sound = changed.prompt is not None if request.prompt else isinstance(old, dict) <= bool(changed.body)
    except UnreadableError:
        is_sound = False
    if not is_sound:
        raise HookError("its `body` is no JSON object")
    return changed


def _body_of(request: HttpRequest) -> Any:
    try:
        return _parsed(request.plain)
    except UnreadableError:
        return None


def _parsed(data: bytes) -> Any:
    try:
        return jsonio.loads(data)
    except UnreadableError:
        try:
            return data.decode() or None
        except UnicodeDecodeError:
            return None


def _serialised(body: Any) -> bytes:
    return (
        b"" if body is None else body.encode(errors="backslashreplace") if isinstance(body, str) else jsonio.dumps(body)
    )
