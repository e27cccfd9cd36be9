"""onComplete, after the harness has had its reply."""

from seamtap.rules.hooks.envelopes import WholeReply, reply_fields, request_fields
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner, encoded
from seamtap.wire import jsonio
from seamtap.wire.model import Usage


async def on_complete(
    rules: RuleRunner, call_id: str, seconds: float, route: Route, reply: WholeReply | None, usage: Usage | None
) -> None:
    counts = usage and {
        "input": usage.input,
        "output": usage.output,
        "cacheRead": usage.cache_read,
        "cacheWrite": usage.cache_write,
    }
    status = reply.status if reply else None
    fields = encoded({"id": call_id, "status": status, "timingMs": round(seconds * 1000, 1), "usage": counts})
    fields["request"] = jsonio.join_object(request_fields(route))
    fields["response"] = jsonio.join_object(reply_fields(reply)) if reply else b"null"
    for matched in rules.stages.on_complete:
        step = rules.hook_step(matched)
        try:
            await rules.ask(matched, step, fields, None)
        except BlockedError as block:  # too late for that
            rules.fail(step, HookError("it refused", block.reason))
