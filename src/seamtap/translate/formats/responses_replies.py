"""Reads and writes replies in OpenAI Responses."""

import math
from collections.abc import Iterator

from msgspec.structs import replace

from seamtap.translate import compaction
from seamtap.translate.formats import base
from seamtap.translate.formats.base import Delta, Problem, Stop, present
from seamtap.translate.formats.responses_requests import read_call
from seamtap.translate.neutral import Call, Opaque, Said, Settings, Text, Tool
from seamtap.translate.tools import free_text
from seamtap.wire.format import Format
from seamtap.wire.formats.common import new_id
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text
from seamtap.wire.model import Usage
from seamtap.wire.sse import Event

_INCOMPLETE = {"length": "max_output_tokens", "refusal": "content_filter"}


class ResponsesReplies(base.Replies):
    def __init__(self, format: Format) -> None:
        super().__init__(format)
        self._heard: list[str] = []  # of the text that is open

    def deltas(self, data: Json) -> Iterator[Delta]:
        kind, text = data.get("type"), as_text(data.get("delta"))
        message = as_count(data.get("output_index")) or 0
        if kind in ("response.output_text.delta", "response.refusal.delta"):
            self._heard.append(text)
            yield Delta(text, message=message)
        elif kind in ("response.output_text.done", "response.refusal.done"):  # some servers leave deltas out
            whole, heard, self._heard = as_text(data.get("text")), "".join(self._heard), []
            yield Delta(whole[len(heard) :] if whole.startswith(heard) else "", message=message)
        elif kind in ("response.reasoning_summary_text.delta", "response.reasoning_text.delta"):
            yield Delta(text, is_reasoning=True)
        elif kind == "response.reasoning_summary_part.added" and data.get("summary_index"):
            yield Delta("\n\n", is_reasoning=True)

    def said(self, body: Json) -> list[Said]:
        items = as_objects(body.get("output"))
        # With nothing stored, the id of reasoning that has no content is refused, and so are the ids tied to it.
        lost = [
            item
            for item in items
            if item.get("type") == "reasoning" and not (item.get("encrypted_content") or item.get("content"))
        ]
        said: list[Said] = []
        for item in items:
            own = {} if lost else present(id=item.get("id"))
            if item.get("type") == "message":
                text = "".join(
                    as_text(each.get("text") or each.get("refusal")) for each in as_objects(item.get("content"))
                )
                said.append(Text(text, own | present(status=own and "completed", phase=item.get("phase"))))
            elif call := read_call(item):
                said.append(replace(call, extra=own if item["type"] == "function_call" else {}))
            elif item.get("type") == "image_generation_call":
                said.append(Text(base.LOST_FILE))
            elif item not in lost:
                said.append(Opaque(base.without(item, "status") if item.get("type") == "reasoning" else item))
        return said


class ResponsesWriter(base.ReplyWriter):
    """Shows no reasoning: OpenAI would refuse an item that it did not make if the session went on there."""

    def __init__(self, format: Format, model: str, settings: Settings) -> None:
        super().__init__(format, model, settings)
        self._head = format.compose(model, "", [], Usage()) | {"usage": None, "status": "in_progress", "store": False}
        self._head |= {"parallel_tool_calls": settings.parallel_calls, "tool_choice": "auto", "tools": []}
        self._output: list[Json] = []
        self._texts: list[str] = []
        self._message = {"id": new_id("msg_"), "type": "message", "role": "assistant"}
        self._count = 0

    def start(self) -> list[Event]:
        return [self._event(step, response=self._head) for step in ("created", "in_progress")]

    def keep_alive(self) -> Event:
        return self._event("in_progress", response=self._head)  # Codex's idle timer counts only events

    def text(self, text: str) -> list[Event]:
        events = []
        if not self._texts:
            item = self._message | {"status": "in_progress", "content": []}
            events = [self._item_event("added", item), self._text_event("content_part.added", part=_part(""))]
        self._texts.append(text)
        return [*events, self._text_event("output_text.delta", delta=text, logprobs=[])]

    def end(self, calls: list[tuple[Call, Tool]], stop: Stop, usage: Usage) -> list[Event]:
        events = []
        if text := "".join(self._texts):
            events += [
                self._text_event("output_text.done", text=text, logprobs=[]),
                self._text_event("content_part.done", part=_part(text)),
                self._done(self._message | {"status": "completed", "content": [_part(text)]}),
            ]
        for call, tool in calls:
            events += self._call(call, tool)
        status = "incomplete" if stop in _INCOMPLETE else "completed"
        counts = self.format.compose(self.model, "", [], usage)["usage"]
        counts["input_tokens_details"].setdefault("cache_write_tokens", 0)
        response = self._head | {"status": status, "output": self._output, "usage": counts}
        response |= present(incomplete_details=present(reason=_INCOMPLETE.get(stop)))
        return [*events, self._event(status, response=response)]

    def compacted(self, summary: str, usage: Usage) -> list[Event]:
        item = compaction.item_for(summary)
        return [self._item_event("added", item), self._done(item), *self.end([], "stop", usage)]

    def error_body(self, problem: Problem) -> Json:
        return {"error": super().error_body(problem)["error"] | {"code": problem.openai_code}}

    def fail(self, problem: Problem) -> list[Event]:
        failure = problem.failure
        code = problem.openai_code or ("server_error" if failure.status >= 500 else "invalid_prompt")
        wait = f" Please try again in {math.ceil(failure.wait)}s." if failure.wait else ""  # where Codex looks for it
        error = {"code": code, "message": failure.message + wait}
        return [self._event("failed", response=self._head | {"status": "failed", "error": error})]

    def _call(self, call: Call, tool: Tool) -> list[Event]:
        item: Json = {"call_id": call.id, "status": "completed"}
        if tool.kind == "search":
            item |= {"id": new_id("tsc_"), "type": "tool_search_call", "execution": "client", "arguments": call.input}
            return [self._item_event("added", item), self._done(item)]
        item |= present(name=tool.name, namespace=None if tool.namespace == "functions" else tool.namespace)
        if tool.kind == "text":
            field, subject = "input", "custom_tool_call_input"
            item |= {"id": new_id("ctc_"), "type": "custom_tool_call", field: free_text(call.input)}
        else:
            field, subject = "arguments", "function_call_arguments"
            item |= {"id": new_id("fc_"), "type": "function_call", field: base.arguments_of(call)}
        if any(as_object(each).get("encrypted") for each in as_object(tool.schema.get("properties")).values()):
            item["encrypted_function_args"] = []  # else Codex passes the plain text on as if it were encrypted
        place = {"item_id": item["id"], "output_index": len(self._output)}
        return [
            self._item_event("added", item | {field: "", "status": "in_progress"}),
            self._event(f"{subject}.delta", **place, delta=item[field]),
            self._event(f"{subject}.done", **place, name=tool.name, **{field: item[field]}),
            self._done(item),
        ]

    def _done(self, item: Json) -> Event:
        event = self._item_event("done", item)
        self._output.append(item)
        return event

    def _item_event(self, step: str, item: Json) -> Event:
        return self._event(f"output_item.{step}", output_index=len(self._output), item=item)

    def _text_event(self, kind: str, **fields: object) -> Event:
        return self._event(kind, item_id=self._message["id"], output_index=0, content_index=0, **fields)

    def _event(self, kind: str, /, **fields: object) -> Event:
        self._count += 1
        return Event.of({"type": f"response.{kind}", "sequence_number": self._count - 1, **fields}, f"response.{kind}")


def _part(text: str) -> Json:
    return {"type": "output_text", "text": text, "annotations": []}
