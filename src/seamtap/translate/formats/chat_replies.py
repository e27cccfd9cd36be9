"""Reads and writes replies in Chat Completions."""

from collections.abc import Iterator

from seamtap.translate.formats import base
from seamtap.translate.formats.base import Delta, Problem, Stop
from seamtap.translate.formats.chat_requests import REASONING_FIELDS, read_calls
from seamtap.translate.neutral import Call, Opaque, Said, Text, Tool
from seamtap.translate.tools import free_text
from seamtap.wire.content import content_nodes, text_of
from seamtap.wire.jsonio import Json, as_object, as_objects, as_text
from seamtap.wire.model import Usage
from seamtap.wire.sse import Event

_STOPS = {"stop": "stop", "calls": "tool_calls", "length": "length", "refusal": "content_filter"}
_DONE = Event.parse(b"data: [DONE]\n\n")


class ChatReplies(base.Replies):
    def deltas(self, data: Json) -> Iterator[Delta]:
        for choice in as_objects(data.get("choices"))[:1]:
            delta = as_object(choice.get("delta"))
            thoughts = [text_of(node.get("thinking")) for node in as_objects(delta.get("content"))]
            yield Delta(as_text(delta.get("reasoning_content") or delta.get("reasoning")) or "".join(thoughts), True)
            yield Delta(_text(delta))

    def said(self, body: Json) -> list[Said]:
        message = as_object(next(iter(as_objects(body.get("choices"))), {}).get("message"))
        reasoning = {name: message[name] for name in REASONING_FIELDS if message.get(name)}
        thoughts = [node for node in as_objects(message.get("content")) if node.get("type") == "thinking"]
        said: list[Said] = [Opaque(node) for node in (reasoning, *thoughts) if node]
        return [*said, *([Text(text)] if (text := _text(message)) else []), *read_calls(message)]


def _text(message: Json) -> str:
    nodes = as_objects(content_nodes(message.get("content")))
    return "".join(as_text(node.get("text")) for node in nodes) + as_text(message.get("refusal"))


class ChatWriter(base.ReplyWriter):
    _head: Json

    def start(self) -> list[Event]:
        body = self.format.compose(self.model, "", [], Usage())
        self._head = base.without(body, "choices", "usage") | {"object": "chat.completion.chunk"}
        return [self._chunk({"role": "assistant", "content": ""})]

    def text(self, text: str) -> list[Event]:
        return [self._chunk({"content": text})]

    def reasoning(self, text: str) -> list[Event]:
        return [self._chunk({"reasoning_content": text})]

    def end(self, calls: list[tuple[Call, Tool]], stop: Stop, usage: Usage) -> list[Event]:
        events = []
        for index, (call, tool) in enumerate(calls):
            node = {"type": "function", "function": {"name": tool.name, "arguments": base.arguments_of(call)}}
            if tool.kind == "text":
                node = {"type": "custom", "custom": {"name": tool.name, "input": free_text(call.input)}}
            events.append(self._chunk({"tool_calls": [{"index": index, "id": call.id, **node}]}))
        counts = {"usage": self.format.compose(self.model, "", [], usage)["usage"]}
        last = self._chunk({}, _STOPS[stop])
        if self.settings.reports_usage:
            return [*events, last, Event.of(self._head | {"choices": []} | counts), _DONE]
        return [*events, Event.of(last.data | counts), _DONE]  # a client that did not ask expects a choice in each

    def error_body(self, problem: Problem) -> Json:
        return {"error": super().error_body(problem)["error"] | {"code": problem.openai_code}}

    def _chunk(self, delta: Json, finish_reason: str | None = None) -> Event:
        return Event.of(self._head | {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]})
