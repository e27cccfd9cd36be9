"""OpenAI Chat Completions, which most other providers and local servers speak too."""

import time
from collections import Counter
from operator import itemgetter
from typing import Any

from seamtap.wire.content import content_like, content_nodes, content_saying, text_of
from seamtap.wire.failures import read_failure
from seamtap.wire.format import P, TextSlot
from seamtap.wire.formats.chat_calls import fragments_in, group_fragments, have_one_reading, tool_of
from seamtap.wire.formats.common import Joiner, call_with_arguments, new_id, pieces, tool_definition, urls_of
from seamtap.wire.formats.gemini import NO_SIGNATURE
from seamtap.wire.formats.openai import OpenAI, content_block, function_of, read_usage, role_of, write_usage
from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text, json_text, without
from seamtap.wire.model import Block, Failure, Message, Reply, StopReason, ToolCall, Usage
from seamtap.wire.sse import Event

_FAILED = ("error", "network_error", "insufficient_system_resource")
_STOP_REASONS: dict[str, StopReason] = {
    "tool_calls": "toolUse",
    "function_call": "toolUse",
    "length": "length",
    "content_filter": "error",
    # Other providers' own.
    **dict.fromkeys(("max_tokens", "model_length", "model_context_window_exceeded"), "length"),
    **dict.fromkeys(("refusal", "sensitive", *_FAILED), "error"),
    "abort": "aborted",
}
_THINKING_FIELDS = ("reasoning_content", "reasoning")
# Every other string in a delta, such as a role or an id, is repeated whole.
_GROWING_FIELDS = {"content", "refusal", "arguments", "input", "text", "summary", "transcript", "data"}
_GROWING_FIELDS.update(_THINKING_FIELDS)
_has_value = itemgetter(1)
_DONE = Event.parse(b"data: [DONE]\n\n")


class Chat(OpenAI):
    name = "openai-chat"
    call_paths = ("/chat/completions",)
    head_fields = ("tools",)
    history_field = "messages"
    answer_field = "choices"
    content_fields = ("content", "refusal", "tool_calls", "function_call", *_THINKING_FIELDS)
    keep_alive = Event.parse(b": keep-alive\n\n")

    def message(self, field: str, value: Any) -> Message:
        if field == "tools":
            return Message("system", [tool_definition(node) for node in as_list(value)])
        return Message(role_of(as_object(value)), _blocks(as_object(value)))

    def reply(self, body: Json) -> Reply:
        choices = as_objects(body.get("choices"))
        blocks = [block for choice in choices for block in _blocks(as_object(choice.get("message")))]
        reason = next(filter(None, (as_text(choice.get("finish_reason")) for choice in choices)), "")
        usual: StopReason = "toolUse" if any(block.kind == "tool_call" for block in blocks) else "stop"
        return Reply(
            blocks,
            as_text(body.get("model")) or None,
            _STOP_REASONS.get(reason, usual) if reason else None,
            read_usage(body, "prompt_tokens", "completion_tokens"),
        )

    def failure(self, data: Json) -> Failure | None:
        """vLLM's errors have no wrapper, and OpenRouter's may stand in a choice."""
        if failure := super().failure({"error": data} if data.get("object") == "error" else data):
            return failure
        for choice in as_objects(data.get("choices")):
            if choice.get("error") or choice.get("finish_reason") in _FAILED:
                return read_failure(choice.get("error") or f"The reply ended with {choice['finish_reason']}.")
        return None

    def has_token(self, event: Event) -> bool:
        deltas = (as_object(choice.get("delta")) for choice in as_objects(event.data.get("choices")))
        return any(value for delta in deltas for key, value in delta.items() if key != "role")

    def is_final(self, event: Event) -> bool:
        return self.is_last(event) or any(each.get("finish_reason") for each in as_objects(event.data.get("choices")))

    def is_complete(self, events: list[Event]) -> bool:
        """Some providers give no finish reason after a tool call."""
        return super().is_complete(events) or (
            any(self.has_tool_call(event.data) for event in events) and not self.stops_inside_call(events)
        )

    def stops_inside_call(self, events: list[Event]) -> bool:
        calls = (block for block in self.reply(self.assemble(events)).blocks if block.kind == "tool_call")
        return any(not (isinstance(call.input, dict) and (call.input or call.arguments)) for call in calls)

    def assemble(self, events: list[Event]) -> Json:
        body: Json = {}
        choices: dict[int, Json] = {}
        texts, has_calls = Joiner(), False
        for event in events:
            body.update(filter(_has_value, event.data.items()))
            for update in as_objects(event.data.get("choices")):
                index = as_count(update.get("index")) or 0
                if (choice := choices.get(index)) is None:
                    message = {"role": "assistant", "content": None}
                    choice = choices[index] = {"index": index, "message": message, "finish_reason": None}
                for key, value in update.items():
                    if key == "delta":
                        if (delta := as_object(value)).get("tool_calls"):
                            delta, has_calls = delta | {"tool_calls": None}, True
                        _merge(choice["message"], delta, texts)
                    elif value and key not in ("index", "message"):
                        choice[key] = value
        ids: Counter[str] = Counter()
        for index, group in group_fragments(fragments_in(events) if has_calls else []):
            message, call = choices[index]["message"], _joined_call(group, texts)
            message["tool_calls"] = [*as_list(message.get("tool_calls")), call]
            if call_id := as_text(call.get("id")):
                ids[call_id] += 1
                if ids[call_id] > 1:  # pi would join the two
                    call["id"] = f"{call_id}_{ids[call_id]}"
        texts.finish()
        body.pop("obfuscation", None)  # padding, different in each chunk
        return body | {"object": "chat.completion", "choices": list(choices.values())}

    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        shared = without(body, "usage") | {"object": "chat.completion.chunk"}
        updates: list[Json] = []
        for position, choice in enumerate(as_objects(body.get("choices"))):
            index = choice.get("index", position)
            deltas = _deltas(as_object(choice.get("message")), piece)
            updates += [{"index": index, "delta": delta, "finish_reason": None} for delta in deltas]
            updates.append(without(choice, "message") | {"delta": {}})
        chunks = [shared | {"choices": [update]} for update in updates]
        if body.get("usage"):
            chunks.append(shared | {"choices": [], "usage": body["usage"]})
        return [*map(Event.of, chunks), _DONE]

    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        message: Json = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [
                {"id": call.id or new_id("call_"), "type": "function", "function": function_of(call)} for call in calls
            ]
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": int(time.time()),
            "model": model,
            "choices": [{"index": 0, "message": message, "finish_reason": "tool_calls" if calls else "stop"}],
            "usage": write_usage(usage, "prompt_tokens", "completion_tokens"),
        }

    def own_fields(self, field: str, value: Any) -> Json:
        return {} if _is_result(as_object(value)) else super().own_fields(field, value)

    def with_blocks(self, field: str, value: Any, blocks: list[Block]) -> Any:
        if _is_result(value):
            return blocks[0].node if blocks else None
        message, content, calls = dict(value), [], []
        for key in ("function_call", "refusal"):
            if message.get(key):
                del message[key]
        for block in blocks:
            if block.kind == "tool_call" and block.node.get("type") == "function_call":
                message["function_call"] = block.node["function"]
            elif block.kind == "tool_call":
                calls.append(block.node)
            elif block.kind in ("thinking", "text") and "type" not in block.node:
                message.update(block.node)
            else:
                content.append(block.node)
        if content or value.get("content"):
            message["content"] = content_like(value.get("content"), content) or ""
        if calls:
            # Gemini speaks this format too, and signs the first call.
            if "google" in as_object(as_objects(value.get("tool_calls"))[0].get("extra_content")):
                calls[0] = {"extra_content": {"google": {"thought_signature": NO_SIGNATURE}}} | calls[0]
            message["tool_calls"] = calls
        elif value.get("tool_calls"):
            del message["tool_calls"]
        return message

    def with_text(self, block: Block, text: str) -> Block:
        if block.kind == "text":
            return super().with_text(block, text)
        if "type" in block.node:
            return _content_block(block.node | {"thinking": content_saying(block.node.get("thinking"), text, True)})
        return Block("thinking", dict.fromkeys(block.node, text), text)

    def with_result(self, block: Block, text: str, keep_media: bool = True) -> Block:
        return _blocks(block.node | {"content": content_saying(block.node.get("content"), text, keep_media)})[0]

    def with_call(self, block: Block, name: str, input: Any) -> Block:
        kind, field, tool = tool_of(block.node)
        tool = tool | {"name": name, field: input if isinstance(input, str) else json_text(input)}
        return _tool_call(block.node | {kind: tool})

    def with_instruction(self, request: P, text: str) -> P:
        if not (opening := request.opening_instructions()):
            return request.with_opening_instruction({"role": "system", "content": text})
        # The templates of many local models take only one system message.
        return request.with_opening_instruction(_with_more_text(opening[-1], text), replaces_last=True)

    def answers(self, body: Json) -> list[Any]:
        return [as_object(choice.get("message")) for choice in as_objects(body.get("choices"))]

    def with_answers(self, body: Json, answers: list[Any]) -> Json:
        choices = []
        for choice, message in zip(as_objects(body["choices"]), answers, strict=True):
            has_lost_calls = _has_calls(choice.get("message")) and not _has_calls(message)
            ends_normally = has_lost_calls and choice.get("finish_reason") in (None, "tool_calls", "function_call")
            choices.append(choice | {"message": message} | ({"finish_reason": "stop"} if ends_normally else {}))
        return body | {"choices": choices}

    def with_note(self, body: Json, text: str) -> Json:
        # A gateway may put the text in one choice and the calls in the next, and harnesses join them.
        first, *others = self.answers(body) or [{}]
        old, text = first.get("content"), self.as_paragraph(body, text)
        content = [*old, *content_nodes(text)] if isinstance(old, list) else as_text(old) + text
        return self.with_answers(body, [first | {"content": content}, *others][: len(self.answers(body))])

    def is_last(self, event: Event) -> bool:
        return event.payload.lstrip().startswith(_DONE.payload)

    def has_tool_call(self, data: Json) -> bool:
        choices = as_objects(data.get("choices"))
        return any(_has_calls(choice.get("delta")) or _has_calls(choice.get("message")) for choice in choices)

    def has_one_reading(self, events: list[Event], body: Json) -> bool:
        choices = [choice for event in events for choice in as_objects(event.data.get("choices"))]
        has_old_form = any(as_object(each.get("delta")).get("function_call") for each in choices)
        if has_old_form or any(_has_calls(each.get("message")) for each in choices):
            return False
        calls = [call for message in self.answers(body) for call in as_objects(message.get("tool_calls"))]
        return have_one_reading(fragments_in(events), calls)

    def text_slots(self, data: Json) -> list[TextSlot]:
        slots = []
        for choice in as_objects(data.get("choices")):
            delta, index = as_object(choice.get("delta")), as_count(choice.get("index")) or 0
            thought = next((key for key in _THINKING_FIELDS if as_text(delta.get(key))), None)
            slots += [TextSlot(delta, thought, index, "thinking")] if thought else []
            slots += [TextSlot(delta, key, index) for key in ("content", "refusal") if as_text(delta.get(key))]
            nodes = (node for node in as_objects(delta.get("content")) if node.get("type") == "text")
            slots += [TextSlot(node, "text", index) for node in nodes]
        return slots

    def ends_text(self, data: Json, group: int) -> bool:
        choices = [each for each in as_objects(data.get("choices")) if (each.get("index") or 0) == group]
        return any(each.get("finish_reason") for each in choices) or self.has_tool_call({"choices": choices})

    def text_event(self, like: Event, slot: TextSlot, text: str) -> Event:
        delta = {"content" if slot.key == "text" else slot.key: text}
        shared = {key: value for key, value in like.data.items() if key != "usage"}
        return Event.of(shared | {"choices": [{"index": slot.group, "delta": delta, "finish_reason": None}]})

    def resume(self, body: Json, sent: list[Event], held: list[Event]) -> list[Event]:
        said = {choice["index"]: choice["message"] for choice in self.assemble(sent)["choices"]}
        rests = [
            choice | {"message": _unsaid(message, said.get(as_count(choice.get("index", n)), {}))}
            for n, (choice, message) in enumerate(zip(as_objects(body["choices"]), self.answers(body), strict=True))
        ]
        *events, done = self.stream(body | {"choices": rests})
        events += [event for event in held if event.data and "choices" not in event.data]
        return [*events, done] if any(map(self.is_last, held)) else events


def _has_calls(message: Any) -> bool:
    return isinstance(message, dict) and bool(message.get("tool_calls") or message.get("function_call"))


def _is_result(message: Json) -> bool:
    return message.get("role") in ("tool", "function")


def _with_more_text(message: Json, text: str) -> Json:
    old = message.get("content")
    more = [*old, *content_nodes(text)] if isinstance(old, list) else f"{old}\n\n{text}" if old else text
    return message | {"content": more}


def _unsaid(message: Json, said: Json) -> Json:
    rest = {key: value for key, value in message.items() if value != said.get(key)}
    for key, value in rest.items():
        if isinstance(value, str | list) and isinstance(said.get(key), str | list):
            rest[key] = value[len(said[key]) :]
    return rest


def _blocks(message: Json) -> list[Block]:
    if _is_result(message):
        text, name = text_of(message.get("content")), as_text(message.get("name")) or None
        call_id, content = as_text(message.get("tool_call_id")) or None, as_list(message.get("content"))
        return [Block("tool_result", message, text, id=call_id, name=name, media=urls_of(map(content_block, content)))]
    keys = (key for key in _THINKING_FIELDS if as_text(message.get(key)))
    thoughts = [Block("thinking", {key: message[key]}, message[key]) for key in keys]
    content = [_content_block(node) for node in content_nodes(message.get("content"))]
    content += [Block("text", {"refusal": refusal}, refusal)] if (refusal := as_text(message.get("refusal"))) else []
    calls = as_objects(message.get("tool_calls"))
    if function := as_object(message.get("function_call")):  # the form that came before tools
        calls.append({"type": "function_call", "function": function})
    return thoughts + content + list(map(_tool_call, calls))


def _content_block(node: Any) -> Block:
    if as_object(node).get("type") == "thinking":
        return Block("thinking", node, text_of(node.get("thinking")))
    return content_block(node)


def _tool_call(node: Json) -> Block:
    kind, field, tool = tool_of(node)
    call_id, name = as_text(node.get("id")) or None, as_text(tool.get("name"))
    if kind == "custom":
        return Block("tool_call", node, id=call_id, name=name, input=tool.get(field, ""))
    return call_with_arguments(node, call_id, name, tool.get(field) or "")


def _joined_call(fragments: list[Json], texts: Joiner) -> Json:
    """The first id and the first name count."""
    call: Json = {}
    kind, field, _ = tool_of(next((each for each in fragments if tool_of(each)[2]), {}))
    for fragment in fragments:
        tool = as_object(fragment.get(kind))
        if isinstance(tool.get(field), dict):
            tool = tool | {field: json_text(tool[field]) if tool[field] else ""}
        if as_object(call.get(kind)).get("name"):
            tool = tool | {"name": None}
        rest = without(fragment, "index", "function", "custom")
        _merge(call, rest | ({"id": None} if call.get("id") else {}) | {kind: tool}, texts)
    return call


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
            wholes.append(whole := {"index": as_count(delta["index"])} if "index" in delta else {})
        _merge(whole, delta, texts)


def _continues(delta: Json, whole: Json, last: Any) -> bool:
    """Providers tie a delta to its piece of content or reasoning by index, by id, or only by coming next."""
    if any(delta.get(key) and whole.get(key) and delta[key] != whole[key] for key in ("id", "type")):
        return False
    if "index" in delta:
        return bool(delta["index"] == whole.get("index"))
    return bool(delta.get("id")) or (whole is last and any(key in delta for key in ("text", "thinking")))


def _deltas(message: Json, piece: int) -> list[Json]:
    texts = {key: message[key] for key in (*_THINKING_FIELDS, "content") if as_text(message.get(key))}
    deltas = [{key: value for key, value in message.items() if key not in texts and key != "tool_calls"}]
    deltas += [{key: part} for key, text in texts.items() for part in pieces(text, piece)]
    for index, call in enumerate(as_objects(message.get("tool_calls"))):
        function = as_object(call.get("function"))
        arguments = json_text(given) if isinstance(given := function.get("arguments"), dict) else as_text(given)
        start = call | {"function": function | {"arguments": ""}} if function else call
        deltas.append({"tool_calls": [start | {"index": index}]})
        for part in pieces(arguments, piece):
            deltas.append({"tool_calls": [{"index": index, "function": {"arguments": part}}]})
    return [delta for delta in deltas if delta]
