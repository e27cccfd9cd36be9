"""The record as HAR 1.2, which browsers' network panels and other proxies open."""

import base64
from collections.abc import Iterator
from http.client import responses
from importlib.metadata import version
from urllib.parse import parse_qsl, urlsplit

from seamtap.report.calls import iso_time, public_fields
from seamtap.store.reader import CallReader, Filter, StoredBodies
from seamtap.store.records import CallRow, Exchange
from seamtap.wire import jsonio
from seamtap.wire.http.messages import Headers
from seamtap.wire.jsonio import Json

_JSON = "application/json"
_NO_LONGER_STORED = "Its URL, headers and bodies are no longer stored."


def har(reader: CallReader, only: Filter) -> Iterator[str]:
    creator = jsonio.dumps({"name": "seamtap", "version": version("seamtap")}).decode()
    yield f'{{"log":{{"version":"1.2","creator":{creator},"entries":['
    for index, call in enumerate(reader.calls(only)):
        yield ("," if index else "") + "\n" + jsonio.dumps(_entry(call, reader.bodies(call))).decode()
    yield "\n]}}\n"


def _entry(call: CallRow, bodies: StoredBodies | None) -> Json:
    gone = Exchange(url=f"http://unknown.invalid{call.path}", request_headers=[], notes=[_NO_LONGER_STORED])
    exchange, request, response = (bodies.exchange, bodies.request, bodies.response) if bodies else (gone, b"", b"")
    wait = min(call.response_time_ms or call.duration_ms, call.duration_ms)
    sent = {
        "mimeType": Headers(exchange.request_headers).get("content-type") or _JSON,
        "text": str(request, "utf-8", "replace"),
    }
    return {
        "startedDateTime": iso_time(call.time),
        "time": call.duration_ms,
        "request": {
            "method": call.method,
            "url": exchange.url,
            "queryString": _pairs(parse_qsl(urlsplit(exchange.url).query, keep_blank_values=True)),
            **_message(exchange.request_headers),
            **({"postData": sent} if request else {}),
        },
        "response": {
            "status": call.status or 0,
            "statusText": responses.get(call.status or 0, ""),
            "content": _content(exchange, response),
            "redirectURL": Headers(exchange.response_headers).get("location", ""),
            **_message(exchange.response_headers),
        },
        "cache": {},
        "timings": {"send": 0, "wait": wait, "receive": round(call.duration_ms - wait, 1)},
        "comment": " ".join(filter(None, (exchange.error, *exchange.notes))),
        "_seamtap": public_fields(call),
    }


def _message(headers: list[tuple[str, str]]) -> Json:
    """Sizes on the wire are not recorded, and cookies are masked."""
    return {"httpVersion": "HTTP/1.1", "cookies": [], "headers": _pairs(headers), "headersSize": -1, "bodySize": -1}


def _content(exchange: Exchange, body: bytes) -> Json:
    content: Json = {"size": len(body), "mimeType": Headers(exchange.response_headers).get("content-type", "")}
    if exchange.streamed:
        content |= {"mimeType": _JSON, "comment": "Assembled from a stream."}
    try:
        return content | {"text": body.decode()}
    except UnicodeDecodeError:
        return content | {"text": base64.b64encode(body).decode(), "encoding": "base64"}


def _pairs(pairs: list[tuple[str, str]]) -> list[Json]:
    return [{"name": name, "value": value} for name, value in pairs]
