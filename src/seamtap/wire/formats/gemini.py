"""Gemini, plain and as Code Assist wraps it for a Google login."""

import re
from dataclasses import replace
from typing import Any
from urllib.parse import quote

from seamtap.wire.format import Format, P, TextSlot
from seamtap.wire.formats.common import Joiner, new_id, urls_of
from seamtap.wire.formats.gemini_parts import add_part, split_part, update_keeping
from seamtap.wire.formats.gemini_usage import read_usage
from seamtap.wire.jsonio import (
    Json,
    as_count,
    as_list,
    as_object,
    as_objects,
    as_text,
    json_text,
    loads_or_text,
    without,
)
from seamtap.wire.model import Block, Failure, Message, Reply, StopReason, ToolCall, Usage
from seamtap.wire.origins import CODE_ASSIST, GEMINI
from seamtap.wire.sse import Event

# Google's word for a call that has no signature of its own. Without it, the first call of a message is refused.
NO_SIGNATURE = "skip_thought_signature_validator"

_MODEL_IN_PATH = re.compile(r"/(?:models|tunedModels)/([^/:]+):")
_CALL_KEYS = ("functionCall", "function_call")
_ERROR_STATUSES = {403: "PERMISSION_DENIED", 429: "RESOURCE_EXHAUSTED", 500: "INTERNAL"}


class Gemini(Format):
    name = protocol = "gemini"
    vendor = GEMINI
    version = "/v1beta"
    call_paths, count_paths = (":generateContent", ":streamGenerateContent"), (":countTokens",)
    head_fields = ("tools", "systemInstruction", "system_instruction")
    history_field = "contents"
    answer_field = "candidates"
    content_fields = ("parts",)
    state_fields = ("cachedContent", "cached_content")
    calls_have_ids = False  # those in a history are the harness's own
    signatures_need = "nothing"
    counts_instructions = False
    key_header = "x-goog-api-key"
    keep_alive = Event.of({})  # Gemini CLI breaks on pings and on comments

    def model_in_path(self, path: str) -> str | None:
        return found[1] if (found := _MODEL_IN_PATH.search(path)) else None

    def message(self, field: str, value: Any) -> Message:
        if field == "tools":
            return Message("system", [block for tool in as_list(value) for block in _definitions(tool)])
        blocks = [_block(part) for part in _parts(value)]
        if field != self.history_field:
            return Message("system", blocks)
        return Message("assistant" if as_object(value).get("role") == "model" else "user", blocks)

    def reply(self, body: Json) -> Reply:
        body = self._unwrap(body)
        candidates = as_objects(body.get("candidates"))
        blocks = [_block(part) for candidate in candidates for part in _parts(candidate.get("content"))]
        return Reply(blocks, as_text(body.get("modelVersion")) or None, _stop_reason(body, blocks), read_usage(body))

    def failure(self, data: Json) -> Failure | None:
        """Google asks for a wait in the body, and sends no header."""
        details = as_objects(as_object(data.get("error")).get("details"))
        delays = (re.fullmatch(r"(\d{1,9}(?:\.\d+)?)s", as_text(each.get("retryDelay"))) for each in details)
        failure = super().failure(data)
        return failure and replace(failure, wait=next((float(found[1]) for found in delays if found), None))

    def error_body(self, status: int, message: str) -> Json:
        kind = _ERROR_STATUSES.get(status, "UNAVAILABLE" if status > 500 else "INVALID_ARGUMENT")
        return {"error": {"code": status, "message": message, "status": kind}}

    def has_token(self, event: Event) -> bool:
        return any(_parts(each.get("content")) for each in self._candidates(event.data))

    def is_final(self, event: Event) -> bool:
        return _stop_reason(self._unwrap(event.data), []) is not None

    def is_complete(self, events: list[Event]) -> bool:
        """Gemini CLI needs no finish reason after a tool call."""
        return super().is_complete(events) or (bool(self._calls_in(events)) and not self.stops_inside_call(events))

    def stops_inside_call(self, events: list[Event]) -> bool:
        return any(call.get("willContinue") for call in self._calls_in(events)[-1:])

    def assemble(self, events: list[Event]) -> Json:
        outer: Json = {}
        body: Json = {}
        candidates: dict[int, Json] = {}
        texts = Joiner()
        for event in events:
            outer.update(event.data)
            update_keeping(body, chunk := self._unwrap(event.data), "usageMetadata")
            for update in as_objects(chunk.get("candidates")):
                index = as_count(update.get("index")) or 0
                candidate = candidates.setdefault(index, {"content": {"role": "model", "parts": []}})
                update_keeping(candidate, without(update, "content"), "groundingMetadata")
                for part in as_objects(_single_parts(update.get("content"))):
                    add_part(candidate["content"]["parts"], part, texts)
        texts.finish()
        return self._wrap(body | {"candidates": list(candidates.values())} if candidates else body, outer)

    def stream(self, body: Json, piece: int = 0) -> list[Event]:
        inner = self._unwrap(body)
        shared = without(inner, "usageMetadata")
        chunks: list[Json] = []
        endings = []
        for index, candidate in enumerate(as_objects(inner.get("candidates"))):
            parts = [bit for part in _parts(candidate.get("content")) for bit in split_part(part, piece)]
            contents = [{"role": "model", "parts": [part]} for part in parts or [{"text": ""}]]
            chunks += [shared | {"candidates": [{"content": content, "index": index}]} for content in contents[:-1]]
            endings.append(candidate | {"content": contents[-1]})
        chunks.append(inner | {"candidates": endings} if endings else inner)
        return [Event.of(self._wrap(chunk, body)) for chunk in chunks]

    def compose(self, model: str, text: str, calls: list[ToolCall], usage: Usage) -> Json:
        parts: list[Json] = [{"text": text}] if text else []
        parts += [{"functionCall": {"name": call.name, "args": call.input}} for call in calls]
        prompt = (usage.input or 0) + usage.cache_read
        body = {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP", "index": 0}],
            "usageMetadata": {
                "promptTokenCount": prompt,
                "cachedContentTokenCount": usage.cache_read,
                "candidatesTokenCount": usage.output or 0,
                "totalTokenCount": prompt + (usage.output or 0),
            },
            "modelVersion": model,
            "responseId": new_id(""),
        }
        return self._wrap(body, {})

    def with_blocks(self, field: str, value: Any, blocks: list[Block]) -> Any:
        parts = [block.node for block in blocks]
        # Of parallel calls only the first is signed, and that may be the one that was dropped.
        first = next((n for n, part in enumerate(parts) if _is_call(part)), None)
        if first is not None and "thoughtSignature" in next(filter(_is_call, _parts(value)), {}):
            parts[first] = parts[first] | {"thoughtSignature": parts[first].get("thoughtSignature", NO_SIGNATURE)}
        return as_object(value) | {"parts": parts}

    def with_result(self, block: Block, text: str, keep_media: bool = True) -> Block:
        key = "functionResponse" if "functionResponse" in block.node else "function_response"
        result = {name: value for name, value in block.node[key].items() if keep_media or name != "parts"}
        old = as_object(result.get("response"))
        if list(old.values()) == [block.text]:
            response = dict.fromkeys(old, text)
        else:
            response = as_object(loads_or_text(text.encode(errors="backslashreplace"))) or {"output": text}
        return _block(block.node | {key: result | {"response": response}})

    def with_call(self, block: Block, name: str, input: Any) -> Block:
        key = next(key for key in _CALL_KEYS if isinstance(block.node.get(key), dict))
        return _block(block.node | {key: block.node[key] | {"name": name, "args": input}})

    def with_instruction(self, request: P, text: str) -> P:
        if request.held_state():
            return request  # the API refuses a system prompt beside cached content
        name = "system_instruction" if request.head("system_instruction") else "systemInstruction"
        old = request.head(name)
        return request.with_head(name, as_object(old) | {"parts": [*_parts(old), {"text": text}]})

    def with_model_in_path(self, path: str, model: str) -> str:
        name = quote(model.removeprefix("models/"), safe="")
        return _MODEL_IN_PATH.sub(lambda found: f"{found[0].removesuffix(found[1] + ':')}{name}:", path, count=1)

    def is_reply(self, body: Any) -> bool:
        return super().is_reply(self._unwrap(as_object(body)))

    def answers(self, body: Json) -> list[Any]:
        contents = [as_object(candidate.get("content")) for candidate in self._candidates(body)]
        return [{"role": "model"} | each | ({"parts": _single_parts(each)} if each else {}) for each in contents]

    def with_answers(self, body: Json, answers: list[Any]) -> Json:
        candidates = []
        for old, new in zip(self._candidates(body), answers, strict=True):
            has_lost_calls = any(map(_is_call, _parts(old.get("content")))) and not any(map(_is_call, _parts(new)))
            candidates.append(({"finishReason": "STOP"} if has_lost_calls else {}) | old | {"content": new})
        return self._wrap(self._unwrap(body) | {"candidates": candidates}, body)

    def with_note(self, body: Json, text: str) -> Json:
        note = {"text": self.as_paragraph(body, text)}
        return self.with_answers(body, [each | {"parts": [*_parts(each), note]} for each in self.answers(body)])

    def is_last(self, event: Event) -> bool:
        return False

    def has_tool_call(self, data: Json) -> bool:
        return any(_is_call(part) for each in self._candidates(data) for part in _parts(each.get("content")))

    def has_one_reading(self, events: list[Event], body: Json) -> bool:
        is_open = False
        for call in self._calls_in(events):
            in_pieces = not call.get("name") or call.get("willContinue") or call.get("partialArgs")
            if (in_pieces and call.get("args")) or bool(call.get("name")) == is_open:
                return False
            is_open = bool(call.get("willContinue"))
        return True

    def text_slots(self, data: Json) -> list[TextSlot]:
        return [
            TextSlot(part, "text", as_count(candidate.get("index")) or 0, "thinking" if part.get("thought") else "text")
            for candidate in self._candidates(data)
            for part in as_objects(_parts(candidate.get("content")))
            if isinstance(part.get("text"), str) and not _block(part).signed
        ]

    def ends_text(self, data: Json, group: int) -> bool:
        return any(
            _finish_reason(candidate)
            or any(part.get("text") is None or _is_call(part) for part in as_objects(_parts(candidate.get("content"))))
            for candidate in self._candidates(data)
            if (candidate.get("index") or 0) == group
        )

    def text_event(self, like: Event, slot: TextSlot, text: str) -> Event:
        content = {"role": "model", "parts": [{"text": text} | ({"thought": True} if slot.kind == "thinking" else {})]}
        chunk = self._unwrap(like.data) | {"candidates": [{"content": content, "index": slot.group}]}
        return Event.of(self._wrap(chunk, like.data))

    def resume(self, body: Json, sent: list[Event], held: list[Event]) -> list[Event]:
        said = dict(enumerate(map(_parts, self.answers(self.assemble(sent)))))
        rests = [each | {"parts": _unsaid(_parts(each), said.get(n, []))} for n, each in enumerate(self.answers(body))]
        candidates = [old | {"content": rest} for old, rest in zip(self._candidates(body), rests, strict=True)]
        return self.stream(self._wrap(self._unwrap(body) | {"candidates": candidates}, body))

    def refusal_events(self, message: str, sent: list[Event]) -> list[Event]:
        message = self.as_paragraph(self.assemble(sent), message)
        ending = {"content": {"role": "model", "parts": [{"text": message}]}, "finishReason": "STOP", "index": 0}
        return [Event.of(self._wrap({"candidates": [ending]}, {}))]

    def _calls_in(self, events: list[Event]) -> list[Json]:
        parts = (part for event in events for each in self.answers(event.data) for part in _parts(each))
        return [call for part in parts if (call := _call_in(part)) is not None]

    def _candidates(self, data: Json) -> list[Json]:
        return as_objects(self._unwrap(data).get("candidates"))

    def _unwrap(self, data: Json) -> Json:
        return as_object(data.get("response")) if self.wrapper else data

    def _wrap(self, body: Json, outer: Json) -> Json:
        return outer | {"response": body} if self.wrapper else body


class CodeAssist(Gemini):
    name = "gemini-code-assist"
    vendor = CODE_ASSIST
    version = ""
    wrapper = "request"

    def owns_path(self, path: str) -> bool:
        return "/v1internal:" in path


def _parts(content: Any) -> list[Any]:
    return [{"text": content}] if isinstance(content, str) else as_list(as_object(content).get("parts"))


def _single_parts(content: Any) -> list[Any]:
    """Splits a part that has both text and a call, as gateways make them. Harnesses use both."""
    parts = []
    for part in _parts(content):
        if isinstance(part, dict) and len(part) > 1 and "text" in part and _is_call(part):
            parts += [{key: part[key] for key in ("text", "thought") if key in part}] if part["text"] else []
            part = without(part, "text")
        parts.append(part)
    return parts


def _call_in(part: Any) -> Json | None:
    for key in _CALL_KEYS:
        if isinstance(call := as_object(part).get(key), dict):
            return call
    return None


def _is_call(part: Any) -> bool:
    return _call_in(part) is not None


def _unsaid(parts: list[Any], said: list[Json]) -> list[Any]:
    """The last text that was sent may have gone on."""
    rest = parts[len(said) :]
    if said and len(said) <= len(parts) and (last := parts[len(said) - 1]) != said[-1] and "text" in as_object(last):
        rest.insert(0, last | {"text": as_text(last["text"])[len(as_text(said[-1].get("text"))) :]})
    return rest


def _definitions(tool: Any) -> list[Block]:
    declared = as_objects(as_object(tool).get("functionDeclarations") or as_object(tool).get("function_declarations"))
    blocks = [
        Block("tool", each, as_text(each.get("description")), name=as_text(each.get("name"))) for each in declared
    ]
    return blocks or [Block("tool", tool, name=next(iter(as_object(tool)), None))]


def _block(node: Any) -> Block:
    part = as_object(node)
    if call := _call_in(part):
        name, call_id, given = as_text(call.get("name")), as_text(call.get("id")) or None, call.get("args")
        return Block("tool_call", node, id=call_id, name=name, input={} if given is None else given)
    if part.get("text") is not None:
        if part.get("thought"):
            signature = as_text(part.get("thoughtSignature") or part.get("thought_signature"))
            return Block("thinking", node, as_text(part["text"]), signature=signature)
        return Block("text", node, as_text(part["text"]))
    if result := as_object(part.get("functionResponse") or part.get("function_response")):
        response = as_object(result.get("response"))
        values = list(response.values())
        text = values[0] if len(values) == 1 and isinstance(values[0], str) else json_text(response)
        name, call_id = as_text(result.get("name")), as_text(result.get("id")) or None
        media = urls_of(map(_block, _parts(result)))
        return Block("tool_result", node, text, id=call_id, name=name, media=media, failed="error" in response)
    if inline := as_object(part.get("inlineData") or part.get("inline_data")):
        kind = inline.get("mimeType") or inline.get("mime_type")
        return Block("media", node, url=f"data:{kind};base64,{inline.get('data')}")
    if file := as_object(part.get("fileData") or part.get("file_data")):
        return Block("media", node, url=as_text(file.get("fileUri") or file.get("file_uri")))
    return Block("other", node, name=next(iter(part), None))


def _finish_reason(candidate: Json) -> str:
    return as_text(candidate.get("finishReason")).upper().removeprefix("FINISH_REASON_UNSPECIFIED")


def _stop_reason(body: Json, blocks: list[Block]) -> StopReason | None:
    reason = next(filter(None, map(_finish_reason, as_objects(body.get("candidates")))), None)
    if reason == "STOP":
        return "toolUse" if any(block.kind == "tool_call" for block in blocks) else "stop"
    if reason in ("MAX_TOKENS", "CONTINUATION"):
        return "length"
    return "error" if reason or as_object(body.get("promptFeedback")).get("blockReason") else None
