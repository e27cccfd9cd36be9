"""OpenAI Chat Completions, which most other providers and local servers speak too."""

import time
from typing import Any

from seamtap.wire.format import (
    Joiner,
    content_nodes,
    json_text,
    new_id,
    parse_arguments,
    pieces,
    text_of,
    tool_definition,
)
from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text
from seamtap.wire.openai import OpenAI, content_block, read_usage, role_of, write_usage
from seamtap.wire.sse import Event
from seamtap.wire.view import Block, Message, Reply, StopReason, ToolCall, Usage

_STOP_REASONS: dict[str, StopReason] = {
    "tool_calls": "toolUse",
    "function_call": "toolUse",
    "length": "length",
    "content_filter": "error",
    "error": "error",
}
_THINKING_FIELDS = ("reasoning_content", "reasoning")
# Every other string in a delta, such as a role or an id, is repeated whole.
_GROWING_FIELDS = {"content", "refusal", "arguments", "input", "text", "transcript", "data", *_THINKING_FIELDS}
_DONE = Event.parse(b"data: [DONE]\n\n")


class Chat(OpenAI):
    name = "openai-chat"
    head_fields = ("tools",)
    history_field = "messages"

    def is_model_call(self, path: str) -> bool:
        return path.endswith("/chat/completions")

    def carries_prompt(self, path: str) -> bool:
        return False

    def message(self, field: str, value: Any) -> Message:
        if field == "tools":
            return Message("system", [tool_definition(node) for node in as_list(value)])
        return Message(role_of(as_object(value)), _blocks(as_object(value)))

    def reply(self, body: Json) -> Reply:
        choices = as_objects(body.get("choices"))
        blocks = [block for choice in choices for block in _blocks(as_object(choice.get("message")))]
        reason = as_text(choices[0].get("finish_reason")) if choices else ""
        usual: StopReason = "toolUse" if any(block.kind == "tool_call" for block in blocks) else "stop"
        return Reply(
            blocks,
            as_text(body.get("model")) or None,
            _STOP_REASONS.get(reason, usual) if reason else None,
            read_usage(body, "prompt_tokens", "completion_tokens"),
        )

    def has_token(self, event: Event) -> bool:
        deltas = (as_object(choice.get("delta")) for choice in as_objects(event.data.get("choices")))
        return any(value for delta in deltas for key, value in delta.items() if key != "role")

    def is_final(self, event: Event) -> bool:
        choices = as_objects(event.data.get("choices"))
        return event.payload.strip() == _DONE.payload or any(choice.get("finish_reason") for choice in choices)

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        choices: dict[int, Json] = {}
        texts = Joiner()
        for event in events:
            body.update({key: value for key, value in event.data.items() if value})
            for update in as_objects(event.data.get("choices")):
                index = as_count(update.get("index")) or 0
                if index not in choices:
                    message = {"role": "assistant", "content": None}
                    choices[index] = {"index": index, "message": message, "finish_reason": None}
                choices[index].update({k: v for k, v in update.items() if v and k not in ("delta", "message")})
                _merge(choices[index]["message"], as_object(update.get("delta")), texts)
        texts.finish()
        for choice in choices.values():
            for call in as_objects(choice["message"].get("tool_calls")):
                call.pop("index", None)
        body.pop("obfuscation", None)  # padding, different in each chunk
        return body | {"object": "chat.completion", "choices": list(choices.values())}

    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        shared = {key: value for key, value in body.items() if key != "usage"} | {"object": "chat.completion.chunk"}
        updates: list[Json] = []
        for position, choice in enumerate(as_objects(body.get("choices"))):
            index = choice.get("index", position)
            deltas = _deltas(as_object(choice.get("message")), piece)
            updates += [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
            updates.append({key: value for key, value in choice.items() if key != "message"} | {"delta": {}})
        chunks = [shared | {"choices": [update]} for update in updates]
        if body.get("usage"):
            chunks.append(shared | {"choices": [], "usage": body["usage"]})
        return [*map(Event.of, chunks), _DONE]

    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        message: Json = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [
                {
                    "id": call.id or new_id("call_"),
                    "type": "function",
                    "function": {"name": call.name, "arguments": json_text(call.input)},
                }
                for call in calls
            ]
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": write_usage(usage, "prompt_tokens", "completion_tokens"),
        }


def _blocks(message: Json) -> list[Block]:
    if message.get("role") in ("tool", "function"):
        text, name = text_of(message.get("content")), as_text(message.get("name")) or None
        return [Block("tool_result", message, text, id=as_text(message.get("tool_call_id")) or None, name=name)]
    thoughts = [
        Block("thinking", {key: message[key]}, message[key]) for key in _THINKING_FIELDS if as_text(message.get(key))
    ]
    content = [_content_block(node) for node in content_nodes(message.get("content"))]
    return thoughts + content + [_tool_call(node) for node in as_objects(message.get("tool_calls"))]


def _content_block(node: Any) -> Block:
    if as_object(node).get("type") == "thinking":
        return Block("thinking", node, text_of(node.get("thinking")))
    return content_block(node)


def _tool_call(node: Json) -> Block:
    tool = as_object(node.get("function") or node.get("custom"))
    arguments = tool["input"] if "input" in tool else parse_arguments(tool.get("arguments", ""))
    return Block("tool_call", node, id=as_text(node.get("id")) or None, name=as_text(tool.get("name")), input=arguments)


def _merge(whole: Json, delta: Json, texts: Joiner) -> None:
    for key, value in delta.items():
        if not value:
            whole.setdefault(key, None if key == "content" or not isinstance(value, str) else value)
        elif isinstance(value, str) and key in _GROWING_FIELDS:
            if isinstance(whole.get(key), list):
                _merge_list(whole[key], content_nodes(value), texts)
            else:
                texts.add(whole, key, value)
        elif isinstance(value, dict):
            whole[key] = as_object(whole.get(key))
            _merge(whole[key], value, texts)
        elif isinstance(value, list):
            whole[key] = as_list(whole.get(key))
            _merge_list(whole[key], value, texts)
        else:
            whole[key] = value


def _merge_list(wholes: list[Any], deltas: list[Any], texts: Joiner) -> None:
    for delta in deltas:
        if not isinstance(delta, dict):
            wholes.append(delta)
            continue
        whole = next((whole for whole in reversed(as_objects(wholes)) if _continues(delta, whole, wholes[-1])), None)
        if whole is None:
            wholes.append(whole := {"index": delta["index"]} if "index" in delta else {})
        _merge(whole, delta, texts)


def _continues(delta: Json, whole: Json, last: Any) -> bool:
    """Providers tie a delta to its tool call by index, by id, or only by coming next."""
    if any(delta.get(key) and whole.get(key) and delta[key] != whole[key] for key in ("id", "type")):
        return False
    if "index" in delta:
        return bool(delta["index"] == whole.get("index"))
    return bool(delta.get("id")) or (whole is last and any(key in delta for key in ("function", "text", "thinking")))


def _deltas(message: Json, piece: int) -> list[Json]:
    texts = {key: message[key] for key in (*_THINKING_FIELDS, "content") if as_text(message.get(key))}
    deltas = [{key: value for key, value in message.items() if key not in texts and key != "tool_calls"}]
    deltas += [{key: part} for key, text in texts.items() for part in pieces(text, piece)]
    for index, call in enumerate(as_objects(message.get("tool_calls"))):
        function = as_object(call.get("function"))
        start = call | {"function": function | {"arguments": ""}} if function else call
        deltas.append({"tool_calls": [start | {"index": index}]})
        for part in pieces(as_text(function.get("arguments")), piece):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    return [delta for delta in deltas if delta]
