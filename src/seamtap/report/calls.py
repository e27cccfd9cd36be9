"""One call as its readers see it."""

from datetime import UTC, datetime
from typing import Any

from seamtap.report.pieces import message_in, name_results
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.model import Block, Message

PUBLIC_FIELDS = (
    *("id", "time", "session", "project", "agent", "client", "purpose", "protocol", "model"),
    *("status", "outcome", "stop_reason"),
    *("input_tokens", "output_tokens", "total_tokens", "cache_read_tokens", "cache_write_tokens", "cost_usd"),
    *("response_time_ms", "duration_ms", "cost_basis", "dropped"),
)


def public_fields(call: CallRow) -> dict[str, Any]:
    """Returns the object of `log --json`."""
    fields = {name: getattr(call, name) for name in PUBLIC_FIELDS}
    return fields | {"time": iso_time(call.time), "cost_basis": None if call.cost_usd is None else call.cost_basis}


def ending(call: CallRow) -> str:
    """Returns how the call ended, in one word."""
    if call.outcome == "complete":
        return "dropped" if call.dropped else call.stop_reason or "ok"
    return str(call.status) if call.outcome == "error" and (call.status or 0) >= 400 else call.outcome


def what_was_dropped(call: CallRow) -> str | None:
    what = {"tool_call": "A tool call in its reply", "tool_result": "A tool's result in its request"}
    return f"{what[call.dropped]} was dropped." if call.dropped else None


def history_of(bodies: StoredBodies) -> list[Message]:
    """Returns the request's messages, with each tool result named after its call."""
    prompt = bodies.prompt
    history = [message_in(prompt, part) for part in prompt.parts] if prompt else []
    name_results([block for message in history for block in message.blocks])
    return history


def reply_blocks(call: CallRow, response: bytes, format_name: str | None = None) -> list[Block]:
    body = jsonio.as_object(jsonio.loads_or_text(response)) if call.is_model_call else {}
    return FORMATS[format_name or call.format].reply(body).blocks


def iso_time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
