"""Reads and writes replies in Anthropic Messages."""

from collections.abc import Iterator

from seamtap.translate.formats import base
from seamtap.translate.formats.base import Delta, Problem, Stop, present
from seamtap.translate.neutral import Call, Opaque, Said, Text, Tool
from seamtap.translate.tools import as_input
from seamtap.wire.jsonio import Json, as_object, as_objects, as_text, json_text
from seamtap.wire.model import Usage
from seamtap.wire.sse import Event

_STOPS = {"stop": "end_turn", "calls": "tool_use", "length": "max_tokens", "refusal": "refusal"}
_ERROR_TYPES = {401: "authentication_error", 402: "billing_error", 404: "not_found_error", 503: "overloaded_error"}


class AnthropicReplies(base.Replies):
    _message = 0  # citations cut one sentence into several blocks, so only another kind of block ends a text

    def deltas(self, data: Json) -> Iterator[Delta]:
        opening = as_objects(as_object(data.get("message")).get("content"))
        for node in (*opening, *as_objects([data.get("content_block"), data.get("delta")])):
            kind = as_text(node.get("type"))
            if kind in ("text", "text_delta"):
                yield Delta(as_text(node.get("text")), message=self._message)
            elif kind in ("thinking", "thinking_delta"):
                yield Delta(as_text(node.get("thinking")), is_reasoning=True)
            if kind and kind != "text" and not kind.endswith("_delta"):
                self._message += 1

    def said(self, body: Json) -> list[Said]:
        said: list[Said] = []
        for node in as_objects(body.get("content")):
            if node.get("type") == "text":
                said.append(Text(as_text(node.get("text")), present(citations=node.get("citations"))))
            elif node.get("type") == "tool_use":
                said.append(Call(as_text(node.get("id")), as_text(node.get("name")), as_input(node.get("input"))))
            else:
                said.append(Opaque(node))
        return said


class AnthropicWriter(base.ReplyWriter):
    """Shows no reasoning: Anthropic would refuse the unsigned block if the session went on there."""

    _has_text = False

    def start(self) -> list[Event]:
        message = self.format.compose(self.model, "", [], Usage(0, 0)) | {"stop_reason": None}
        message["usage"] = {"input_tokens": 0, "output_tokens": 0}
        return [_event("message_start", message=message)]

    def text(self, text: str) -> list[Event]:
        opening = _event("content_block_start", index=0, content_block={"type": "text", "text": ""})
        events = [] if self._has_text else [opening]
        self._has_text = True
        return [*events, _event("content_block_delta", index=0, delta={"type": "text_delta", "text": text})]

    def end(self, calls: list[tuple[Call, Tool]], stop: Stop, usage: Usage) -> list[Event]:
        events = [_event("content_block_stop", index=0)] if self._has_text else []
        for index, (call, tool) in enumerate(calls, int(self._has_text)):
            block = {"type": "tool_use", "id": call.id, "name": tool.name, "input": {}}
            delta = {"type": "input_json_delta", "partial_json": json_text(call.input)}
            events += [
                _event("content_block_start", index=index, content_block=block),
                _event("content_block_delta", index=index, delta=delta),
                _event("content_block_stop", index=index),
            ]
        counts = self.format.compose(self.model, "", [], usage)["usage"]
        ending = {"stop_reason": _STOPS[stop], "stop_sequence": None}
        return [*events, _event("message_delta", delta=ending, usage=counts), _event("message_stop")]

    def error_body(self, problem: Problem) -> Json:
        body = super().error_body(problem)
        body["error"]["type"] = _ERROR_TYPES.get(problem.failure.status, body["error"]["type"])
        return body

    def fail(self, problem: Problem) -> list[Event]:
        return [Event.of(self.error_body(problem), "error")]


def _event(kind: str, **fields: object) -> Event:
    return Event.of({"type": kind, **fields}, kind)
