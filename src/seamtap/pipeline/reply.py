"""The stages on a reply's way back, and the pins that let the model's own words return to it."""

import re
from collections.abc import Awaitable, Callable
from functools import cached_property

from seamtap.pipeline.context import CallContext
from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.reply import Replacing, on_response, on_tool_calls, replace_text, with_something_to_say
from seamtap.wire import jsonio
from seamtap.wire.harness.error_wording import unretried
from seamtap.wire.http.messages import HttpReply
from seamtap.wire.jsonio import Json
from seamtap.wire.model import Reply
from seamtap.wire.sse import Event
from seamtap.wire.stream.live_text import TextFilter

_ELSEWHERE = re.compile(r"\s*(?:\w+:[/\\]*|[/\\]{2})(?:[^/?#]*@)?([^/?#]*)")  # a Location with a host


class ReplyStages:
    def __init__(self, context: CallContext, on_end: Callable[[], Awaitable[None]]) -> None:
        self._context, self._call, self._pins = context, context.call, context.pins
        self._rules, self._restoring, self._on_end = context.rules, context.restoring, on_end
        endpoint = context.route.request.endpoint
        self.format, self.expects_answer = endpoint.format, endpoint.is_model_call
        self.replaces_text = bool(self._rules.stages.on_stream_chunk)
        self.changes_text = self.replaces_text or self._restoring is not None
        self.progress_event = self.format.progress_event(self._rules.caller.client)
        self._versions: tuple[Json, Json, Json] | None = None  # as written, as restored, and as the harness gets it
        self._is_ended = False

    async def edit(self, reply: WholeReply, streamed: bool = False) -> WholeReply:
        """Restores a whole reply, and runs the rules on it. Raises BlockedError."""
        rules, format, written = self._rules, self.format, reply.body
        if not (self.expects_answer and reply.status < 300 and format.is_reply(written)):
            return await on_response(rules, reply, streamed)
        restored = self._restoring.reply(written, rules.steps) if self._restoring else written
        body = replace_text(rules, format, restored)
        body = await on_tool_calls(rules, format, body, streamed)
        try:
            reply = await on_response(rules, reply.with_body(body), streamed)
        except BlockedError:
            self._pins.note_missing_results(format.reply(written), Reply())
            raise
        if reply.body is not written and reply.status < 300 and format.is_reply(reply.body):
            reply = reply.with_body(with_something_to_say(format, written, reply.body))
        self._versions = written, restored, jsonio.as_object(reply.body)
        return reply

    async def end(self, reply: WholeReply) -> None:
        """Before the harness has the end of the reply, since its next request may follow at once."""
        self._is_ended, self._context.given = True, reply
        if self._versions:
            written, restored, given = self._versions
            if given != restored or self._call.last_attempt.is_translated:
                self._call.delivered = jsonio.dumps(given)
            self._pins.pin_reply(*map(self.format.reply, (written, restored, given)))
        await self._on_end()

    def cut_short(self, sent: list[Event]) -> None:
        """A harness keeps what it got of a reply, and goes on from there."""
        if not self._is_ended:
            self._pins.pin_partial_reply(self.format.reply(self.format.assemble(sent)))

    def could_not_read(self) -> None:
        self._call.notes.append("The reply could not be read, so it passed every stage by.")

    def withhold_unread(self, cause: str) -> HttpReply:
        """Makes an error for the harness to try again on, as it would on a garbled reply."""
        call = self._call
        call.ending = "error"
        call.error = f"the provider's reply {cause}, so it could not be checked for tool calls and was withheld."
        return HttpReply.error(self.format, 502, call.error)

    def check_redirect(self, location: str) -> None:
        """Raises BlockedError where the harness would send its request, with real values, around seamtap."""
        is_guarded = self._call.cloaks or (self.expects_answer and self.must_read(streamed=False))
        if is_guarded and self._rules.received.body and (found := _ELSEWHERE.match(location)):
            raise BlockedError(
                f"the provider redirects it to {found[1]}, where it would go around seamtap. "
                "If you trust that address, make it the harness's base URL or seamtap's --target.",
                "cloaking" if self._call.cloaks else self._guards(streamed=False)[0],
            )

    def block_message(self, block: BlockedError) -> str:
        self._call.ending = "blocked"
        return unretried(f"seamtap: {block.sentence('this reply was')}", self._rules.caller.client)

    def must_read(self, streamed: bool) -> bool:
        """Whether what seamtap cannot read must be kept from the harness."""
        return self._restoring is not None or bool(self._guards(streamed))

    def _guards(self, streamed: bool) -> list[str]:
        """Names the rules whose hooks must see every tool call."""
        stages = self._rules.stages
        hooks = [*stages.on_tool_call, *(each for each in stages.on_response if each.operation.on_failure == "block")]
        return [each.rule for each in hooks if each.operation.buffer_stream or not streamed]

    @property
    def expects_stream(self) -> bool:
        return self._rules.received.wants_stream

    def has_response_hooks(self, streamed: bool) -> bool:
        return any(each.operation.buffer_stream or not streamed for each in self._rules.stages.on_response)

    @cached_property
    def holds_calls(self) -> bool:
        has_hooks = any(each.operation.buffer_stream for each in self._rules.stages.on_tool_call)
        return has_hooks or self._restoring is not None

    def text_filter(self, kind: str) -> TextFilter | None:
        restoring = self._restoring and self._restoring.text_filter(kind)
        filters: list[TextFilter] = [restoring] if restoring else []
        if kind == "text":
            filters += [Replacing(each.operation.replace) for each in self._rules.stages.on_stream_chunk]
        return _Chain(filters) if filters else None


class _Chain:
    def __init__(self, filters: list[TextFilter]) -> None:
        self._filters = filters

    def feed(self, piece: str) -> str:
        for each in self._filters:
            piece = each.feed(piece)
        return piece

    def flush(self) -> str:
        rest = ""
        for each in self._filters:
            rest = each.feed(rest) + each.flush()
        return rest
