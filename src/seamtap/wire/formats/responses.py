"""OpenAI Responses."""

import time
from collections import Counter
from typing import Any

from msgspec.structs import replace

from seamtap.wire.content import content_like, content_nodes, content_saying, text_of
from seamtap.wire.format import P, TextSlot
from seamtap.wire.formats import responses_calls
from seamtap.wire.formats.common import Joiner, call_with_arguments, new_id, other, pieces, tool_definition, urls_of
from seamtap.wire.formats.openai import OpenAI, content_block, function_of, read_usage, role_of, write_usage
from seamtap.wire.formats.responses_calls import CALL_INPUTS, INPUT_EVENTS, input_field, is_call, items_in
from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text, json_text, without
from seamtap.wire.model import Block, Failure, Message, Reply, StopReason, ToolCall, Usage
from seamtap.wire.sse import Event

# Each final event, with the status that it implies. xAI and the ChatGPT backend may end with the last.
_FINAL = {
    "response.completed": "completed",
    "response.incomplete": "incomplete",
    "response.failed": "failed",
    "response.done": "completed",
}
_INCOMPLETE_REASONS: dict[str, StopReason] = {
    **dict.fromkeys(("", "max_output_tokens", "max_tokens", "max_messages", "reasoning_deadline_exceeded"), "length"),
    **dict.fromkeys(("steered", "interrupted"), "aborted"),
}
_ONE_BLACK_PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
_BLANK_SCREEN = {"type": "computer_screenshot", "image_url": f"data:image/png;base64,{_ONE_BLACK_PIXEL}"}
_TEXT_KINDS = {"output_text": "text", "refusal": "text", "reasoning_text": "thinking"}


class Responses(OpenAI):
    name = "openai-responses"
    call_paths, count_paths = ("/responses", "/responses/compact"), ("/responses/input_tokens",)
    head_fields = ("tools", "instructions")
    history_field = "input"
    answer_field = "output"
    state_fields = ("previous_response_id", "conversation")
    lasting_state_field = "conversation"
    ties_thinking = True

    def message(self, field: str, value: Any) -> Message:
        if field == "tools":
            return Message("system", _definitions(value))
        if not isinstance(value, dict):
            blocks = [content_block(node) for node in content_nodes(value, "input_text")]
            return Message("system" if field == "instructions" else "user", blocks)
        return _item(value)

    def reply(self, body: Json) -> Reply:
        items = as_objects(body.get("output"))
        blocks = [block for item in items for block in _item(item).blocks]
        if usage := read_usage(body, "input_tokens", "output_tokens"):
            searches = usage.web_searches or sum(map(_is_billed_search, items))
            file_searches = sum(item.get("type") == "file_search_call" for item in items)
            usage = replace(usage, web_searches=searches, file_searches=file_searches)
        kept_as = as_text(body.get("id")) if body.get("store") is not False else ""
        return Reply(blocks, as_text(body.get("model")) or None, _stop_reason(body, blocks), usage, kept_as or None)

    def failure(self, data: Json) -> Failure | None:
        if data.get("type") == "error" and "error" not in data:
            return super().failure({"error": data})
        response = as_object(data.get("response")) or data
        has_failed = data.get("type") == "response.failed" or response.get("status") == "failed"
        error = data.get("error") or response.get("error") or (has_failed and "The response failed.")
        return super().failure({"error": error})

    def has_token(self, event: Event) -> bool:
        kind = as_text(event.data.get("type"))
        if kind == "response.output_item.added":
            return as_object(event.data.get("item")).get("type") not in ("message", "reasoning")
        return kind.endswith(".delta") or kind == "response.output_item.done"

    def is_final(self, event: Event) -> bool:
        return as_text(event.data.get("type")) in _FINAL

    def stops_inside_call(self, events: list[Event]) -> bool:
        return bool(responses_calls.unfinished_calls(events))

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        items: list[Json] = []
        open_items: dict[int | None, Json] = {}  # by output index, which some servers leave out
        drafts: list[Json] = []
        texts = Joiner()
        for event in events:
            data = event.data
            kind, index = as_text(data.get("type")), as_count(data.get("output_index"))
            if kind.endswith(".delta") and index in open_items:
                _add_delta(open_items[index], kind, data, texts)
            elif kind == "response.output_item.added":
                draft = open_items[index] = dict(as_object(data.get("item")))
                if draft.get("type") == "message":
                    draft["content"] = []
                items.append(draft)
                drafts.append(draft)
            elif kind == "response.output_item.done":
                item, finished = as_object(data.get("item")), open_items.pop(index, None)
                if is_call(item):  # where the index is missing, only the id ties a call to its draft
                    own = (each for each in drafts if is_call(each) and each.get("call_id") == item.get("call_id"))
                    finished = next(own, finished if finished and is_call(finished) else None)
                    if finished and finished["type"] == item["type"] and not item.get(field := input_field(item)):
                        texts.finish()
                        item = item | {field: finished[field]} if finished.get(field) else item
                drafts = [each for each in drafts if each is not finished]
                place = next((n for n in reversed(range(len(items))) if items[n] is finished), len(items))
                items[place : place + 1] = [item]
            elif isinstance(data.get("response"), dict):
                body.update({"status": _FINAL[kind]} | data["response"] if kind in _FINAL else data["response"])
            elif kind == "error":
                body["error"] = data.get("error", data)
        texts.finish()
        return body | {"output": responses_calls.merged_output(as_list(body.get("output")), items, drafts)}

    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        opening: Json = body | {"status": "in_progress", "output": [], "usage": None}
        events: list[Json] = [{"type": f"response.{step}", "response": opening} for step in ("created", "in_progress")]
        for index, item in enumerate(as_objects(body.get("output"))):
            events += [event | {"output_index": index} for event in _item_events(item, piece)]
        final = f"response.{body.get('status')}"
        events.append({"type": final if final in _FINAL else "response.completed", "response": body})
        return [Event.of(data | {"sequence_number": n}, data["type"]) for n, data in enumerate(events)]

    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        output = [_text_item(text)] if text else []
        for call in calls:
            item = {"id": new_id("fc_"), "call_id": call.id or new_id("call_"), "status": "completed"}
            if isinstance(call.input, str):
                output.append(item | {"type": "custom_tool_call", "name": call.name, "input": call.input})
            else:
                output.append(item | {"type": "function_call"} | function_of(call))
        return {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": int(time.time()),
            "status": "completed",
            "model": model,
            "output": output,
            "usage": write_usage(usage, "input_tokens", "output_tokens"),
        }

    def own_fields(self, field: str, value: Any) -> Json:
        return super().own_fields(field, value) if _is_message(value) else {}

    def with_blocks(self, field: str, value: Any, blocks: list[Block]) -> Any:
        nodes = [block.node for block in blocks]
        if not isinstance(value, dict):
            return content_like(value, nodes)
        if _is_message(value):
            return value | {"content": content_like(value.get("content"), nodes)}
        return nodes[0] if nodes else None

    def untied(self, value: Any) -> Any:
        is_optional = _is_message(value) or as_text(as_object(value).get("type")) in INPUT_EVENTS
        return without(value, "id") if is_optional else value

    def with_text(self, block: Block, text: str) -> Block:
        if block.kind == "text":
            return super().with_text(block, text)
        key, kind = ("content", "reasoning_text") if text_of(block.node.get("content")) else ("summary", "summary_text")
        return _item(block.node | {key: content_nodes(text, kind)}).blocks[0]

    def with_result(self, block: Block, text: str, keep_media: bool = True) -> Block:
        old = block.node.get("output")
        if block.node.get("type") == "computer_call_output":  # it has no place for text
            return block if keep_media else _item(block.node | {"output": _BLANK_SCREEN}).blocks[0]
        if runs := [run for run in as_objects(old) if "stdout" in run]:
            return _item(block.node | {"output": [runs[-1] | {"stdout": text, "stderr": ""}]}).blocks[0]
        return _item(block.node | {"output": content_saying(old, text, keep_media, "input_text")}).blocks[0]

    def error_result(self, call: Block, text: str) -> Json:
        kind = call.node["type"]
        own: dict[str, Json] = {
            "local_shell_call": {"id": call.id},
            "shell_call": {"output": [{"stdout": "", "stderr": text, "outcome": {"type": "exit", "exit_code": 1}}]},
            "apply_patch_call": {"status": "failed"},
            "computer_call": {"output": _BLANK_SCREEN},
        }
        return {"type": f"{kind}_output", "call_id": call.id, "output": text} | own.get(kind, {})

    def with_call(self, block: Block, name: str, input: Any) -> Block:
        kind = block.node["type"]
        given = json_text(input) if kind in INPUT_EVENTS and not isinstance(input, str) else input
        named = {"name": name} if "name" in block.node else {}
        return _item(block.node | named | {input_field(block.node): given}).blocks[0]

    def with_instruction(self, request: P, text: str) -> P:
        old = as_text(request.head("instructions"))
        if old or not request.opening_instructions() or request.held_state():
            return request.with_head("instructions", f"{old}\n\n{text}" if old else text)
        message = {"type": "message", "role": "developer", "content": content_nodes(text, "input_text")}
        return request.with_opening_instruction(message)

    def answers(self, body: Json) -> list[Any]:
        return as_objects(body.get("output"))

    def with_answers(self, body: Json, answers: list[Any]) -> Json:
        return body | {"output": [item for item in answers if item is not None]}

    def with_note(self, body: Json, text: str) -> Json:
        return body | {"output": [*self.answers(body), _text_item(self.as_paragraph(body, text))]}

    def is_empty_text(self, block: Block) -> bool:
        return False  # OpenAI takes it

    def has_tool_call(self, data: Json) -> bool:
        return responses_calls.is_input_event(data) or any(map(is_call, items_in(data)))

    def has_one_reading(self, events: list[Event], body: Json) -> bool:
        return responses_calls.have_one_reading(events, self.answers(body))

    def without_content(self, failure: Event) -> Event:
        if not (response := as_object(failure.data.get("response"))):
            return super().without_content(failure)
        return Event.of(failure.data | {"response": response | {"output": []}}, failure.name)

    def text_slots(self, data: Json) -> list[TextSlot]:
        subject, _, step = as_text(data.get("type")).removeprefix("response.").partition(".")
        if subject in _TEXT_KINDS and step in ("delta", "done"):
            key, index = "delta" if step == "delta" else _text_field(subject), as_count(data.get("output_index")) or 0
            return [TextSlot(data, key, index, _TEXT_KINDS[subject], is_delta=step == "delta")]
        unsigned = (item for item in items_in(data) if not item.get("encrypted_content"))
        parts = [as_object(data.get("part")), *(part for item in unsigned for part in as_objects(item.get("content")))]
        kinds = ((part, _TEXT_KINDS.get(as_text(part.get("type")))) for part in parts)
        return [TextSlot(part, _text_field(part["type"]), kind=kind, is_delta=False) for part, kind in kinds if kind]

    def ends_text(self, data: Json, group: int) -> bool:
        return as_text(data.get("type")).endswith(".done") and (data.get("output_index") or 0) == group

    def text_event(self, like: Event, slot: TextSlot, text: str) -> Event:
        return Event.of(like.data | {"delta": text}, like.name)

    def resume(self, body: Json, sent: list[Event], held: list[Event]) -> list[Event]:
        created, in_progress, *_ = self.stream(body)
        events = [] if any("response" in event.data for event in sent) else [created, in_progress]
        said = self.answers(self.assemble(sent))
        begun = {as_count(event.data.get("output_index")) for event in sent if "item" in event.data}
        first = max([len(said), *(index + 1 for index in begun if index is not None)])
        for event in held:
            index, kind = as_count(event.data.get("output_index")), as_text(event.data.get("type"))
            if kind == "response.output_item.added":
                begun.discard(index)  # a server that leaves the index out, or uses it again
            known = "response" in event.data or "item" in event.data or kind.endswith((".delta", ".done", ".added"))
            goes_on = index in begun and "response" not in event.data
            if event.data and not self.has_tool_call(event.data) and (goes_on or (not known and index is None)):
                events.append(event)
        # The final event may have its items in another order than the stream had.
        left = Counter(as_text(item.get("type")) for item in said)
        unfinished = [call.get("call_id") for call in responses_calls.unfinished_calls(held)]
        for item in self.answers(body):
            left[kind := as_text(item.get("type"))] -= 1
            if left[kind] < 0:
                own = _item_events(item, 0)
                if is_call(item) and item.get("call_id") in unfinished:
                    own = [data for data in own if not data["type"].endswith(".done")]
                events += [Event.of(data | {"output_index": first}, data["type"]) for data in own]
                first += 1
        if ending := next(filter(self.is_final, held), None):
            events.append(Event.of(ending.data | {"response": body}, ending.name))
        return [*_numbered(events, sent), *(event for event in held[-1:] if not event.data)]

    def refusal_events(self, message: str, sent: list[Event]) -> list[Event]:
        response = self.assemble(sent) | {"status": "failed", "error": {"code": "invalid_prompt", "message": message}}
        return _numbered([Event.of({"type": "response.failed", "response": response}, "response.failed")], sent)


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and value.get("type", "message") == "message"


def _text_field(kind: str) -> str:
    return "refusal" if kind == "refusal" else "text"


def _is_billed_search(item: Json) -> bool:
    is_reading = as_object(item.get("action")).get("type") in ("open_page", "find_in_page")
    return item.get("type") == "web_search_call" and not is_reading


def _numbered(events: list[Event], sent: list[Event]) -> list[Event]:
    first = 1 + max((as_count(event.data.get("sequence_number")) or 0 for event in sent), default=-1)
    return [Event.of(event.data | {"sequence_number": n}, event.name) for n, event in enumerate(events, first)]


def _item(item: Json) -> Message:
    kind, call_id = as_text(item.get("type", "message")), as_text(item.get("call_id")) or None
    if kind == "message":
        role = role_of(item)
        nodes = content_nodes(item.get("content"), "output_text" if role == "assistant" else "input_text")
        return Message(role, [content_block(node) for node in nodes])
    if kind == "additional_tools":
        return Message("system", _definitions(item.get("tools")))
    if kind == "reasoning":
        text = text_of(item.get("content")) or text_of(item.get("summary"))
        return Message("assistant", [Block("thinking", item, text, signature=as_text(item.get("encrypted_content")))])
    if kind in CALL_INPUTS:
        given = item.get(input_field(item))
        name = as_text(item.get("name")) or kind.removesuffix("_call")
        if kind == "function_call":
            return Message("assistant", [call_with_arguments(item, call_id, name, given)])
        return Message("assistant", [Block("tool_call", item, id=call_id, name=name, input=given)])
    if kind.endswith("_call_output"):
        output = item.get("output")
        text, media = text_of(output) or _other_output(output), urls_of(map(content_block, as_list(output)))
        return Message("user", [Block("tool_result", item, text, id=call_id, media=media)])
    return Message("assistant" if kind.endswith("_call") else "user", [other(item)])


def _definitions(tools: Any) -> list[Block]:
    """A namespace stands for the tools in it. Codex makes one of each MCP server, as `mcp__NAME`."""
    blocks = []
    for outer in map(tool_definition, as_list(tools)):
        inner = [tool_definition(node) for node in as_list(as_object(outer.node).get("tools"))]
        for block in inner if outer.name != "functions" else ():
            block.name = f"{(outer.name or '').rstrip('_')}__{block.name}"
        blocks += inner or [outer]
    return blocks


def _other_output(output: Any) -> str:
    """A shell tool's result comes as a list of stdout and stderr."""
    return "".join(as_text(run.get("stdout")) + as_text(run.get("stderr")) for run in as_objects(output))


def _stop_reason(body: Json, blocks: list[Block]) -> StopReason | None:
    match body.get("status"):
        case "in_progress" | "queued":
            return None
        case "failed":
            return "error"
        case "cancelled":
            return "aborted"
        case "incomplete":
            return _INCOMPLETE_REASONS.get(as_text(as_object(body.get("incomplete_details")).get("reason")), "error")
    return "toolUse" if any(block.kind == "tool_call" for block in blocks) else "stop"


def _add_delta(item: Json, kind: str, data: Json, texts: Joiner) -> None:
    """Build up an item in case its `done` event never comes."""
    delta = as_text(data.get("delta"))
    if kind == "response.output_text.delta" and item.get("type") == "message":
        if len(item["content"]) <= (as_count(data.get("content_index")) or 0):
            item["content"].append({"type": "output_text", "text": "", "annotations": []})
        texts.add(item["content"][-1], "text", delta)
    elif kind.removesuffix(".delta") == INPUT_EVENTS.get(as_text(item.get("type"))):
        texts.add(item, CALL_INPUTS[item["type"]], delta)


def _text_item(text: str) -> Json:
    content = [{"type": "output_text", "text": text, "annotations": []}]
    return {"id": new_id("msg_"), "type": "message", "role": "assistant", "status": "completed", "content": content}


def _item_events(item: Json, piece: int) -> list[Json]:
    kind, start = as_text(item.get("type")), dict(item)
    inner: list[Json] = []
    if kind == "message":
        start |= {"content": [], "status": "in_progress"}
        for index, part in enumerate(as_objects(item.get("content"))):
            inner += [event | {"content_index": index} for event in _part_events(part, piece)]
    elif kind in INPUT_EVENTS:
        field = CALL_INPUTS[kind]
        text = json_text(item[field]) if isinstance(item.get(field), dict) else as_text(item.get(field))
        start |= {field: "", "status": "in_progress"}
        inner = [{"type": f"{INPUT_EVENTS[kind]}.delta", "delta": part} for part in pieces(text, piece)]
        inner.append({"type": f"{INPUT_EVENTS[kind]}.done", "name": item.get("name"), field: text})
    return [
        {"type": "response.output_item.added", "item": start},
        *(event | {"item_id": item.get("id")} for event in inner),
        {"type": "response.output_item.done", "item": item},
    ]


def _part_events(part: Json, piece: int) -> list[Json]:
    events: list[Json] = [{"type": "response.content_part.added", "part": part}]
    if part.get("type") == "output_text":
        text = as_text(part.get("text"))
        events[0]["part"] = part | {"text": ""}
        events += [{"type": "response.output_text.delta", "delta": p, "logprobs": []} for p in pieces(text, piece)]
        events.append({"type": "response.output_text.done", "text": text, "logprobs": []})
    return [*events, {"type": "response.content_part.done", "part": part}]
