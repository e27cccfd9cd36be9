"""onComplete, after the harness has had its reply."""

from seamtap.rules.http_envelopes import WholeReply, reply_fields, request_fields
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.ruling import Ruling, encoded
from seamtap.wire import jsonio
from seamtap.wire.http import HttpRequest
from seamtap.wire.view import Usage


async def on_complete(
    ruling: Ruling, call_id: str, seconds: float, request: HttpRequest, reply: WholeReply | None, usage: Usage | None
) -> None:
    counts = usage and {
        "input": usage.input,
        "output": usage.output,
        "cacheRead": usage.cache_read,
        "cacheWrite": usage.cache_write,
    }
    status = reply.status if reply else None
    fields = encoded({"id": call_id, "status": status, "timingMs": round(seconds * 1000, 1), "usage": counts})
    fields["request"] = jsonio.join_object(request_fields(request))
    fields["response"] = jsonio.join_object(reply_fields(reply)) if reply else b"null"
    for ruled in ruling.stages.on_complete:
        try:
            await ruling.ask(ruled, fields, None)
        except BlockedError as block:  # too late for that
            ruling.steps[-1].result, ruling.steps[-1].detail = "failed", f"it refused: {block.reason}"
            ruling.on_failure(ruling.steps[-1])
