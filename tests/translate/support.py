"""Harnesses and providers in each format, written without the code under test."""

import json
import secrets
from itertools import permutations

from multidict import CIMultiDict

from seamtap.config.providers import Limits, Provider, Quirks
from seamtap.translate import target_for, translate_request
from seamtap.wire.formats.registry import endpoint_of
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.sse import Event, EventParser

FORMATS = ("anthropic", "chat", "responses", "gemini")
DIRECTIONS = [*permutations(FORMATS, 2), *(("code-assist", each) for each in FORMATS)]
PATHS = {
    "anthropic": "/v1/messages?beta=true",
    "chat": "/v1/chat/completions",
    "responses": "/v1/responses",
    "gemini": "/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse",
    "code-assist": "/v1internal:streamGenerateContent?alt=sse",
}
MODELS = {"anthropic": "claude-sonnet-4-5", "chat": "local", "responses": "gpt-5.4", "gemini": "gemini-3-pro-preview"}
OWN = "http://127.0.0.1:8"  # the upstream of the harness itself
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
SCHEMA = {"type": "object", "properties": {"path": {"type": "string"}, "pages": {"type": "string"}}}


class Store(dict):
    put = dict.__setitem__


def target(format, model=None, url="http://127.0.0.1:9", quirks=None, **limits):
    return target_for(Provider(url, format, None, quirks or Quirks(), {"*": Limits(**limits)}), model or MODELS[format])


def http(format, body, path=None, headers=None):
    path, headers = path or PATHS[format], CIMultiDict(headers or {})
    endpoint = endpoint_of("POST", path.partition("?")[0], headers)
    return HttpRequest("POST", path, headers, json.dumps(body).encode(), endpoint)


def body_of(translation):
    return json.loads(translation.request.body)


def history_of(body):
    return body.get("messages") or body.get("input") or body.get("contents")


def events_of(raw):
    parser = EventParser()
    return parser.feed(raw) + parser.close()


def through(translation, events):
    stream = translation.stream()
    events = [each if isinstance(each, Event) else Event.of(each) for each in events]
    return [out for event in events for out in stream.feed(event)] + stream.close()


def said_by(format, text="", calls=(), signature=None, ids=None):
    """A provider's whole reply. Calls are pairs of a name and an input."""
    ids = ids or [f"call_{secrets.token_hex(8)}" for _ in calls]
    named = [(call_id, name, input) for call_id, (name, input) in zip(ids, calls, strict=True)]
    if format == "anthropic":
        content = [{"type": "thinking", "thinking": "Hmm.", "signature": signature}] * bool(signature)
        content += [{"type": "text", "text": text}] * bool(text)
        content += [{"type": "tool_use", "id": i, "name": name, "input": input} for i, name, input in named]
        usage = {"input_tokens": 100, "cache_read_input_tokens": 900, "output_tokens": 50}
        stop = "tool_use" if calls else "end_turn"
        return {"id": "msg_1", "role": "assistant", "content": content, "stop_reason": stop, "usage": usage}
    if format == "gemini":
        parts = [{"text": text}] * bool(text) + [{"functionCall": {"name": n, "args": a}} for _, n, a in named]
        if signature:
            parts[bool(text and calls)]["thoughtSignature"] = signature
        usage = {"promptTokenCount": 1000, "cachedContentTokenCount": 900, "candidatesTokenCount": 50}
        candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
        return {"candidates": [candidate], "usageMetadata": usage}
    functions = [(i, {"name": name, "arguments": json.dumps(input)}) for i, name, input in named]
    if format == "chat":
        message = {"role": "assistant", "content": text or None}
        if signature:
            message["reasoning_details"] = [{"type": "reasoning.encrypted", "data": signature}]
        if calls:
            message["tool_calls"] = [{"id": i, "type": "function", "function": each} for i, each in functions]
        usage = {"prompt_tokens": 1000, "completion_tokens": 50, "prompt_tokens_details": {"cached_tokens": 900}}
        return {"choices": [{"message": message, "finish_reason": "tool_calls" if calls else "stop"}], "usage": usage}
    output = [{"id": "rs_1", "type": "reasoning", "summary": [], "encrypted_content": signature}] * bool(signature)
    content = [{"type": "output_text", "text": text, "annotations": []}]
    output += [{"id": "msg_1", "type": "message", "role": "assistant", "content": content}] * bool(text)
    output += [{"id": f"fc_{i}", "type": "function_call", "call_id": i} | each for i, each in functions]
    usage = {"input_tokens": 1000, "output_tokens": 50, "input_tokens_details": {"cached_tokens": 900}}
    return {"id": "resp_1", "status": "completed", "output": output, "usage": usage}


class Session:
    """A harness that keeps its history and resends it."""

    def __init__(self, format, tools=("read",), **fields):
        self.name, self.format = format, format.replace("code-assist", "gemini")
        self.tools, self.fields, self.history, self.store = tools, fields, [], Store()
        self.say("Start.")

    def say(self, text):
        content = {"parts": [{"text": text}]} if self.format == "gemini" else {"content": text}
        self.history.append({"role": "user"} | content)

    def body(self):
        tools = [{"name": name, "description": "Does it."} for name in self.tools]
        if self.format == "gemini":
            declared = [{"functionDeclarations": [each | {"parametersJsonSchema": SCHEMA} for each in tools]}]
            body = {"contents": self.history, "systemInstruction": {"parts": [{"text": "Be brief."}]}}
            body |= {"tools": declared} | self.fields
            return {"model": "gemini-2.5-pro", "project": "p", "request": body} if self.name != "gemini" else body
        body = {"model": "asked-for", "stream": True}
        if self.format == "anthropic":
            body |= {"system": "Be brief.", "max_tokens": 128_000, "messages": self.history}
            body["tools"] = [each | {"input_schema": SCHEMA} for each in tools]
        elif self.format == "chat":
            body["messages"] = [{"role": "system", "content": "Be brief."}, *self.history]
            body["tools"] = [{"type": "function", "function": each | {"parameters": SCHEMA}} for each in tools]
        else:
            body |= {"instructions": "Be brief.", "input": self.history}
            body["tools"] = [each | {"type": "function", "parameters": SCHEMA} for each in tools]
        return body | self.fields

    def request(self, **options):
        return http(self.name, self.body(), **options)

    def translate(self, to, **options):
        return translate_request(self.request(**options), target(to) if isinstance(to, str) else to, self.store, OWN)

    def sent(self, to):
        return body_of(self.translate(to))

    def step(self, to, reply):
        """Has the target give this reply as a stream, keeps it, and returns it as the harness reads it."""
        translation, format = self.translate(to), self.request().endpoint.format
        self.events = through(translation, translation.target.format.stream(reply, 7))
        body = format.assemble(self.events)
        self.history += format.answers(body)
        self.calls = [block for block in format.reply(body).blocks if block.kind == "tool_call"]
        return format.reply(body)

    def answer(self, *outputs, backwards=False):
        """Gives the last step's calls their results. An output of PNG is an image."""
        results = [self._result(call, output) for call, output in zip(self.calls, outputs, strict=True)]
        results = results[::-1] if backwards else results
        if self.format in ("anthropic", "gemini"):
            results = [{"role": "user", "parts" if self.format == "gemini" else "content": results}]
        self.history += results

    def _result(self, call, output):
        url = f"data:image/png;base64,{PNG}"
        if self.format == "gemini":
            image = {"response": {}, "parts": [{"inlineData": {"mimeType": "image/png", "data": PNG}}]}
            content = image if output == PNG else {"response": {"output": output}}
            return {"functionResponse": {"id": call.id, "name": call.name} | content}
        if self.format == "anthropic":
            image = [{"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}}]
            return {"type": "tool_result", "tool_use_id": call.id, "content": image if output == PNG else output}
        if self.format == "chat":
            image = [{"type": "image_url", "image_url": {"url": url}}]
            return {"role": "tool", "tool_call_id": call.id, "content": image if output == PNG else output}
        image = [{"type": "input_image", "image_url": url}]
        return {"type": "function_call_output", "call_id": call.id, "output": image if output == PNG else output}


def blocks_sent(translation, kind):
    return [block for each in translation.request.prompt.messages() for block in each.blocks if block.kind == kind]


def changes_of(translation):
    return [str(change) for change in translation.changes]
