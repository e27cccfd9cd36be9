"""Anthropic Messages."""

from typing import Any

from msgspec.structs import replace

from seamtap.wire.content import content_like, content_nodes, content_saying, text_of
from seamtap.wire.format import Format, P, TextSlot
from seamtap.wire.formats.anthropic_usage import read_usage, serving_model, updated_usage
from seamtap.wire.formats.common import Joiner, new_id, other, pieces, tool_definition, urls_of
from seamtap.wire.jsonio import (
    Json,
    as_count,
    as_list,
    as_object,
    as_objects,
    as_text,
    json_text,
    parse_arguments,
    without,
)
from seamtap.wire.model import Block, Message, Reply, Role, StopReason, ToolCall, Usage
from seamtap.wire.origins import ANTHROPIC
from seamtap.wire.sse import Event

_STOP_REASONS: dict[str, StopReason] = {
    "tool_use": "toolUse",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "error",
    "sensitive": "error",
    "server_timeout": "error",
    "schema_enforcement_failed": "error",
}
_ERROR_TYPES = {403: "permission_error", 413: "request_too_large", 429: "rate_limit_error", 529: "overloaded_error"}
_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system"}
_OPENING_FIELDS = ("id", "type", "role", "model", "usage")
# Claude Code gives up on a stream that has had only pings for ten minutes. It ignores a type that it does not know,
# but its SDK passes on only events whose name it knows. opencode would fail on this one.
_PROGRESS = Event.of({"type": "progress"}, "content_block_delta")
_STREAMED_FIELDS = {"text": ("text",), "thinking": ("thinking", "signature")}


class Anthropic(Format):
    name = protocol = "anthropic"
    vendor = ANTHROPIC
    call_paths, count_paths = ("/messages",), ("/messages/count_tokens",)
    head_fields = ("tools", "system")
    history_field = "messages"
    answer_field = "content"
    state_fields = ("thread",)
    keeping_field = "thread"
    signatures_need = "history"
    caches_up_to_markers = True
    key_header = "x-api-key"
    refuses_blank_text = True
    refusal_status = 451  # on 400 and 403, Claude Code tries again with other models

    def owns_path(self, path: str) -> bool:
        return "/threads/" not in path or path.endswith(self.count_paths)

    def state_id(self, state: Any) -> str | None:
        return as_text(as_object(state).get("previous_message_id")) or None

    def message(self, field: str, value: Any) -> Message:
        if field == "tools":
            return Message("system", [tool_definition(node) for node in as_list(value)])
        if field == "system":
            return Message("system", [_block(node) for node in content_nodes(value)])
        message = as_object(value)
        role = _ROLES.get(as_text(message.get("role")), "user")
        return Message(role, [_block(node) for node in content_nodes(message.get("content"))])

    def reply(self, body: Json) -> Reply:
        reason = as_text(body.get("stop_reason"))
        usage = read_usage(body)
        if usage and not reason and "stop_reason" in body:
            usage = replace(usage, output=None)  # the count that opens a stream is no count of the reply
        return Reply(
            [_block(node) for node in content_nodes(body.get("content"))],
            serving_model(body),
            _STOP_REASONS.get(reason, "stop") if reason else None,
            usage,
            as_text(body.get("id")) or None,
        )

    def error_body(self, status: int, message: str) -> Json:
        kind = _ERROR_TYPES.get(status, "api_error" if status >= 500 else "invalid_request_error")
        return {"type": "error", "error": {"type": kind, "message": message}}

    def has_token(self, event: Event) -> bool:
        kind = _kind(event)
        if kind == "content_block_start":
            block = as_object(event.data.get("content_block"))
            return block.get("type") not in ("text", "thinking") or bool(block.get("text"))
        return kind == "content_block_delta" or bool(as_object(event.data.get("message")).get("content"))

    def is_final(self, event: Event) -> bool:
        return _kind(event) == "message_stop"

    def is_complete(self, events: list[Event]) -> bool:
        endings = (as_object(each.data.get("delta")).get("stop_reason") or self.is_final(each) for each in events[::-1])
        return any(endings)

    def stops_inside_call(self, events: list[Event]) -> bool:
        return any(self.has_tool_call(start.data) for start in _open_blocks(events).values())

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        blocks: list[Json] = []
        by_index: dict[int | None, Json] = {}  # some gateways use one index for several blocks
        left_out: list[Json] = []
        texts = Joiner()
        for event in events:
            data = event.data
            kind, index = _kind(event), as_count(data.get("index"))
            if kind == "content_block_delta":
                if (block := by_index.get(index)) is None:
                    blocks.append(block := by_index.setdefault(index, {"type": "text"}))
                for key, value in as_object(data.get("delta")).items():
                    if key == "citation":
                        block["citations"] = [*as_list(block.get("citations")), value]
                    elif key != "type" and isinstance(value, str):
                        texts.add(block, key, value)
            elif kind == "content_block_start":
                block = by_index[index] = dict(as_object(data.get("content_block")))
                blocks.append(block)
            elif _takes_back(data) and index in by_index:
                left_out.append(by_index.pop(index))
                blocks = [block for block in blocks if block is not left_out[-1]]
            elif kind == "message_start":
                body.update(message := as_object(data.get("message")))
                blocks += map(dict, as_objects(message.get("content")))
                by_index.update(enumerate(blocks))
            elif kind == "message_delta":
                usage = updated_usage(as_object(body.get("usage")), as_object(data.get("usage")))
                body.update(without(data, "type", "delta"))
                body.update(as_object(data.get("delta")), usage=usage)
            elif kind == "error":
                body["error"] = data.get("error") or data or event.payload.decode(errors="replace")
        texts.finish()
        for block in (*blocks, *left_out):
            if arguments := block.pop("partial_json", None):
                block["input"] = parse_arguments(arguments)
        return body | {"content": blocks} | ({"incomplete_content": left_out} if left_out else {})

    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        opening = {key: body[key] for key in _OPENING_FIELDS if key in body}
        closing = without(body, *opening, "content", "incomplete_content")
        opening |= {"content": [], "stop_reason": None, "stop_sequence": None}
        events: list[Json] = [{"type": "message_start", "message": opening}]
        for index, node in enumerate(as_objects(body.get("content"))):
            start, deltas = _split_block(node, piece)
            events.append({"type": "content_block_start", "index": index, "content_block": start})
            events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
            events.append({"type": "content_block_stop", "index": index})
        events.append({"type": "message_delta", "delta": closing, "usage": as_object(body.get("usage"))})
        events.append({"type": "message_stop"})
        return [Event.of(data, data["type"]) for data in events]

    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        uses = [{"type": "tool_use", "id": c.id or new_id("toolu_"), "name": c.name, "input": c.input} for c in calls]
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": model,
            "content": content_nodes(text) + uses,
            "stop_reason": "tool_use" if calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": usage.input,
                "output_tokens": usage.output,
                "cache_read_input_tokens": usage.cache_read,
                "cache_creation_input_tokens": usage.cache_write,
                "cache_creation": {
                    "ephemeral_5m_input_tokens": usage.cache_write - usage.cache_write_1h,
                    "ephemeral_1h_input_tokens": usage.cache_write_1h,
                },
            },
        }

    def own_fields(self, field: str, value: Any) -> Json:
        return {} if field == "system" else super().own_fields(field, value)

    def with_blocks(self, field: str, value: Any, blocks: list[Block]) -> Any:
        nodes = [block.node for block in blocks]
        if field == "system":
            return content_like(value, nodes)
        return value | {"content": content_like(value.get("content"), nodes)}

    def with_text(self, block: Block, text: str) -> Block:
        return _block(block.node | {block.kind: text})

    def with_result(self, block: Block, text: str, keep_media: bool = True) -> Block:
        if not text.strip():  # a blank block of text is refused, and so is a failure that says nothing
            text = "(no output)" if block.failed else ""
        return _block(block.node | {"content": content_saying(block.node.get("content"), text, keep_media)})

    def error_result(self, call: Block, text: str) -> Json:
        result = {"type": "tool_result", "tool_use_id": call.id, "content": text, "is_error": True}
        return {"role": "user", "content": [result]}

    def with_call(self, block: Block, name: str, input: Any) -> Block:
        return _block(block.node | {"name": name, "input": input})

    def with_instruction(self, request: P, text: str) -> P:
        # A block of its own, with no cache marker: Claude Code's first must stay alone, and four markers is the limit.
        return request.with_head("system", content_nodes(request.head("system")) + content_nodes(text))

    def answers(self, body: Json) -> list[Any]:
        return [{"role": "assistant", "content": as_list(body.get("content"))}]

    def with_answers(self, body: Json, answers: list[Any]) -> Json:
        body = body | {"content": answers[0]["content"]}
        calls = any(node.get("type") == "tool_use" for node in as_objects(body["content"]))
        return body | {"stop_reason": "end_turn"} if body.get("stop_reason") == "tool_use" and not calls else body

    def with_note(self, body: Json, text: str) -> Json:
        # In a history, text between a tool call and its result is refused.
        nodes = as_list(body.get("content"))
        place = next((n for n, node in enumerate(nodes) if as_object(node).get("type") == "tool_use"), len(nodes))
        return body | {"content": [*nodes[:place], *content_nodes(self.as_paragraph(body, text)), *nodes[place:]]}

    def progress_event(self, client: str | None) -> Event:
        return _PROGRESS if client == "claude-code" else self.keep_alive

    def has_tool_call(self, data: Json) -> bool:
        return any(node.get("type") == "tool_use" for node in _started_blocks(data))

    def has_one_reading(self, events: list[Event], body: Json) -> bool:
        # pi and opencode know nothing of a block that is taken back, and run it if they can read it.
        taken_back = map(_block, as_objects(body.get("incomplete_content")))
        if any(block.kind == "tool_call" and not block.arguments for block in taken_back):
            return False
        started = 0
        open_blocks: dict[int | None, Json] = {}
        for event in events:
            kind, index, delta = _kind(event), _index(event), as_object(event.data.get("delta"))
            if not kind.startswith(("content_", "message_")):
                if self.has_tool_call(event.data):
                    return False
            elif event.name != event.data.get("type"):  # the SDKs go by the name, and opencode by the type
                return False
            elif kind == "content_block_start":
                if index != started:
                    return False
                open_blocks[index] = as_object(event.data.get("content_block"))
            elif kind in ("content_block_delta", "content_block_stop"):
                block = open_blocks.get(index) if delta else open_blocks.pop(index, None)
                if block is None or (block.get("type") == "tool_use" and delta and not _is_input_of(block, delta)):
                    return False
            elif kind == "message_start" and started:
                return False
            started += len(_started_blocks(event.data)) - _takes_back(event.data)
        return started == len(body["content"])

    def text_slots(self, data: Json) -> list[TextSlot]:
        index = as_count(data.get("index"))
        if (delta := as_object(data.get("delta"))).get("type") == "text_delta":
            return [TextSlot(delta, "text", index or 0)]
        texts = (node for node in _started_blocks(data) if node.get("type") == "text")
        return [TextSlot(node, "text", index or 0, is_delta=index is not None) for node in texts]

    def ends_text(self, data: Json, group: int) -> bool:
        kind = data.get("type")
        return kind in ("message_delta", "error") or (kind == "content_block_stop" and data.get("index") == group)

    def text_event(self, like: Event, slot: TextSlot, text: str) -> Event:
        data = {"type": "content_block_delta", "index": slot.group, "delta": {"type": "text_delta", "text": text}}
        return Event.of(data, "content_block_delta")

    def resume(self, body: Json, sent: list[Event], held: list[Event]) -> list[Event]:
        said = len(self.assemble(sent)["content"])
        opening, *blocks, delta, stop = self.stream(body | {"content": as_list(body.get("content"))[said:]})
        events = [] if any(_kind(event) == "message_start" for event in sent) else [opening]
        open_blocks = _open_blocks(sent)
        for event in held:
            if (index := _index(event)) in open_blocks:
                if _kind(event) != "content_block_delta":
                    del open_blocks[index]
                if _kind(event) == "content_block_start":
                    event = Event.of({"type": "content_block_stop", "index": index}, "content_block_stop")
                events.append(event)
        nexts = [at + (not _takes_back(each.data)) for each in sent if (at := _index(each)) is not None]
        first = max([said, *nexts[-1:]])
        events += [Event.of(event.data | {"index": first + event.data["index"]}, event.name) for event in blocks]
        unknown = (event for event in held if not _kind(event).startswith(("message_", "content_")))
        events += [event for event in unknown if not self.has_tool_call(event.data)]
        own = next((event.data for event in reversed(held) if _kind(event) == "message_delta"), {})
        if own or (body.get("stop_reason") and not self.is_complete(sent)):
            # Assembling loses whether a field stood in the delta or beside it.
            beside = {key: body[key] for key in own if key in delta.data["delta"]}
            inside = {key: value for key, value in delta.data["delta"].items() if key not in beside}
            events.append(Event.of(delta.data | beside | {"delta": inside}, delta.name))
        return [*events, stop] if any(map(self.is_final, held)) else events


def _kind(event: Event) -> str:
    return as_text(event.data.get("type") or event.name)


def _open_blocks(events: list[Event]) -> dict[int | None, Event]:
    """Finds the start of each block that has had no stop."""
    starts = {}
    for event in events:
        if _kind(event) == "content_block_start":
            starts[_index(event)] = event
        elif _kind(event) == "content_block_stop":
            starts.pop(_index(event), None)
    return starts


def _is_input_of(call: Json, delta: Json) -> bool:
    """Given input at the start and in deltas, some clients join the two, and others take either."""
    is_input = delta.keys() == {"type", "partial_json"} and delta["type"] == "input_json_delta"
    return is_input and isinstance(delta["partial_json"], str) and not (call.get("input") and delta["partial_json"])


def _index(event: Event) -> int | None:
    return as_count(event.data.get("index")) if _kind(event).startswith("content_") else None


def _takes_back(data: Json) -> bool:
    """Whether it ends a block that is no part of the reply. The next block then has the same index."""
    return data.get("type") == "content_block_stop" and bool(data.get("incomplete"))


def _started_blocks(data: Json) -> list[Json]:
    if "content_block" in data:
        return [as_object(data["content_block"])]
    return as_objects(as_object(data.get("message")).get("content"))


def _block(node: Any) -> Block:
    block = as_object(node)
    match block.get("type"):
        case "text":
            return Block("text", node, as_text(block.get("text")))
        case "thinking" | "redacted_thinking":
            signature = as_text(block.get("signature") or block.get("data"))
            return Block("thinking", node, as_text(block.get("thinking")), signature=signature)
        case "tool_use":
            call_id, name, given = as_text(block.get("id")), as_text(block.get("name")), block.get("input")
            return Block("tool_call", node, id=call_id, name=name, input=given, arguments=as_text(given) or None)
        case "tool_result":
            text, failed = text_of(block.get("content")), bool(block.get("is_error"))
            media = urls_of(map(_block, as_list(block.get("content"))))
            return Block("tool_result", node, text, id=as_text(block.get("tool_use_id")), media=media, failed=failed)
        case "image" | "document" if (source := as_object(block.get("source"))).get("type") in ("base64", "url"):
            url = as_text(source.get("url")) or f"data:{source.get('media_type')};base64,{source.get('data')}"
            return Block("media", node, url=url)
    return other(node)


def _split_block(node: Json, piece: int) -> tuple[Json, list[Json]]:
    """A block as its empty start and its deltas."""
    if "input" in node and as_text(node.get("type")).endswith("tool_use"):
        arguments = node["input"] if isinstance(node["input"], str) else json_text(node["input"])
        return node | {"input": {}}, [{"type": "input_json_delta", "partial_json": p} for p in pieces(arguments, piece)]
    fields = [key for key in _STREAMED_FIELDS.get(as_text(node.get("type")), ()) if key in node]
    deltas = [
        {"type": f"{key}_delta", key: text}
        for key in fields
        for text in pieces(as_text(node[key]), 0 if key == "signature" else piece)
    ]
    return node | dict.fromkeys(fields, ""), deltas
