"""The event log, in the form of pi-http-sniff: the same from the store as when it is written live."""

import json
from collections.abc import Iterator

from seamtap.report.calls import iso_time
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow
from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json

_FIGURES = (
    *("model", "stop_reason", "response_time_ms", "input_tokens", "output_tokens", "total_tokens"),
    *("cache_read_tokens", "cache_write_tokens", "cost_usd"),
)


def session_start(first: CallRow) -> Json:
    return _event("session_start", first.session, first.time, {"client": first.client, "project": first.project})


def session_shutdown(session: str, time: float) -> Json:
    return _event("session_shutdown", session, time, {})


def call_events(call: CallRow, bodies: StoredBodies | None) -> Iterator[Json]:
    """Yields a call's events. For a model that the filter excludes, only the status and headers are logged."""

    def event(kind: str, after_ms: float, fields: Json, enriched: Json) -> Json:
        about = {"call_id": call.id, "agent": call.agent, "purpose": call.purpose}
        return _event(kind, call.session, call.time + after_ms / 1000, fields, about | enriched)

    exchange, request, response = (bodies.exchange, bodies.request, bodies.response) if bodies else (None, b"", b"")
    is_logged = not (exchange and exchange.filtered)
    if is_logged:
        sent = {"request_time": round(call.time * 1000), "request_time_iso": iso_time(call.time)}
        yield event("before_provider_request", 0, {"payload": _parsed(request)}, sent)
    if call.status is not None:
        headers: dict[str, str] = {}
        for name, value in exchange.response_headers if exchange else ():
            headers[name.lower()] = f"{headers[name.lower()]}, {value}" if name.lower() in headers else value
        fields = {"status": call.status, "headers": headers}
        yield event("after_provider_response", call.response_time_ms or call.duration_ms, fields, {})
    if is_logged:
        figures = {name: getattr(call, name) for name in _FIGURES} | {"stop_reason": call.stop_reason or "stop"}
        figures |= {} if call.cost_basis == "reported" else {"cost_basis": call.cost_basis}
        error = {"error": exchange.error} if exchange and exchange.error else {}
        yield event("message_end", call.duration_ms, {"message": _parsed(response), **error}, figures)


def encode_event(event: Json, pretty: bool) -> bytes:
    if pretty:
        return json.dumps(event, indent=2, ensure_ascii=False).encode(errors="backslashreplace") + b"\n"
    return jsonio.dumps(event) + b"\n"


def _event(kind: str, session: str, time: float, fields: Json, enriched: Json | None = None) -> Json:
    common = {"session_id": session, "time": round(time * 1000), "time_iso": iso_time(time)}
    return {"type": kind, **fields, "sniff_enriched": common | (enriched or {})}


def _parsed(body: bytes) -> object:
    return jsonio.loads_or_text(body) if body else None
