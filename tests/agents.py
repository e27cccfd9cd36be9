"""A small harness in each format, written from the vendors' references and with none of seamtap's code.

Each keeps a history, reads a stream from its deltas, and asserts that the stream is well formed.
"""

import json
from copy import deepcopy
from dataclasses import dataclass, field

SCHEMA = {"type": "object", "properties": {"command": {"type": "string"}}}


@dataclass
class Got:
    status: int
    headers: object
    body: bytes
    text: str = ""
    calls: list[dict] = field(default_factory=list)  # id, name and input
    stop: str | None = None  # "stop" or "tool"
    error: str | None = None


def events_of(body):
    lines = (line[5:].strip() for line in body.decode().replace("\r\n", "\n").split("\n") if line.startswith("data:"))
    return [json.loads(line) for line in lines if line != "[DONE]"]


class Agent:
    refusal = 400
    key_header = "authorization"

    def __init__(self, stream=True, system="Be brief."):
        self.stream, self.system, self.history, self.headers, self.extra = stream, system, [], {}, {}

    def __repr__(self):
        return f"{self.name}-{'streamed' if self.stream else 'whole'}"

    def fork(self):
        return deepcopy(self)

    def ask(self, tap, text):
        self.history.append(self.user(text))
        return self.send(tap)

    def answer(self, tap, got, *outputs):
        """Gives each of the calls in `got` its output."""
        self.history += self.results(list(zip(got.calls, outputs, strict=True)))
        return self.send(tap)

    def send(self, tap):
        answer = tap.post(self.path, self.request() | self.extra, self.headers)
        got = Got(answer.status, answer.headers, answer.body)
        if answer.status >= 300:
            got.error = answer.json["error"]["message"] if answer.body[:1] == b"{" else answer.body.decode()
            return got
        if self.stream and answer.headers["content-type"] != "application/json":
            events = events_of(answer.body)
            errors = (each.get("error") or each.get("response", {}).get("error") for each in events)
            if error := next(filter(None, errors), None):
                got.error = error["message"]
                return got
            self.history += self.take(self.assemble(events), got)
        else:
            self.history += self.take(answer.json, got)
        return got

    def user(self, text):
        return {"role": "user", "content": text}


class Anthropic(Agent):
    name = protocol = "anthropic"
    model, path, refusal, key_header = "claude-sonnet-4-5", "/v1/messages", 451, "x-api-key"

    def request(self):
        tools = [{"name": "shell", "input_schema": SCHEMA}]
        head = {"model": self.model, "max_tokens": 999, "stream": self.stream, "system": self.system}
        return head | {"tools": tools, "messages": self.history}

    def results(self, pairs):
        content = [{"type": "tool_result", "tool_use_id": call["id"], "content": text} for call, text in pairs]
        return [{"role": "user", "content": content}]

    def assemble(self, events):
        kinds = [event["type"] for event in events if event["type"] != "ping"]
        assert (kinds[0], kinds[-1], kinds.count("message_start")) == ("message_start", "message_stop", 1), kinds
        blocks, is_open, message = [], False, {}
        for event in events:
            if event["type"] == "content_block_start":
                assert (event["index"], is_open) == (len(blocks), False)
                blocks.append(event["content_block"])
                is_open = True
            elif event["type"].startswith("content_block"):
                assert (event["index"], is_open) == (len(blocks) - 1, True)
                is_open = event["type"] == "content_block_delta"
                for key, piece in event.get("delta", {}).items():
                    if key != "type":
                        blocks[-1][key] = blocks[-1].get(key, "") + piece
            elif event["type"] == "message_delta":
                assert not is_open
                message |= event["delta"]
        for block in blocks:
            if "partial_json" in block:
                block["input"] = json.loads(block.pop("partial_json"))
        return message | {"content": blocks}

    def take(self, body, got):
        blocks = body["content"]
        got.text = "".join(block.get("text", "") for block in blocks)
        got.calls = [{key: each[key] for key in ("id", "name", "input")} for each in blocks if "input" in each]
        got.stop = {"end_turn": "stop", "tool_use": "tool"}[body["stop_reason"]]
        return [{"role": "assistant", "content": blocks}]


class Chat(Agent):
    name, protocol, model, path = "chat", "openai", "gpt-5", "/v1/chat/completions"

    def request(self):
        tools = [{"type": "function", "function": {"name": "shell", "parameters": SCHEMA}}]
        messages = [{"role": "system", "content": self.system}, *self.history]
        return {"model": self.model, "stream": self.stream, "tools": tools, "messages": messages}

    def results(self, pairs):
        return [{"role": "tool", "tool_call_id": call["id"], "content": text} for call, text in pairs]

    def assemble(self, events):
        text, calls, reason = "", [], None
        for choice in (choice for event in events for choice in event.get("choices", [])):
            assert reason is None, "a choice went on after its end"
            text, reason = text + (choice["delta"].get("content") or ""), choice.get("finish_reason")
            for call in choice["delta"].get("tool_calls") or []:
                if call["index"] == len(calls):
                    function = {"name": call["function"]["name"], "arguments": ""}
                    calls.append({"id": call["id"], "type": "function", "function": function})
                calls[call["index"]]["function"]["arguments"] += call["function"].get("arguments", "")
        message = {"role": "assistant", "content": text or None} | ({"tool_calls": calls} if calls else {})
        return {"choices": [{"message": message, "finish_reason": reason}]}

    def take(self, body, got):
        (choice,) = body["choices"]
        got.text = choice["message"]["content"] or ""
        got.calls = [_call(each["id"], each["function"]) for each in choice["message"].get("tool_calls", [])]
        got.stop = {"stop": "stop", "tool_calls": "tool"}[choice["finish_reason"]]
        return [choice["message"]]


class Responses(Agent):
    name, protocol, model, path = "responses", "openai", "gpt-5", "/v1/responses"

    def request(self):
        tools = [{"type": "function", "name": "shell", "parameters": SCHEMA}]
        head = {"model": self.model, "stream": self.stream, "instructions": self.system}
        return head | {"tools": tools, "input": self.history}

    def results(self, pairs):
        return [{"type": "function_call_output", "call_id": call["id"], "output": text} for call, text in pairs]

    def assemble(self, events):
        events = [event for event in events if event["type"] != "ping"]
        assert (events[0]["type"], events[-1]["type"]) == ("response.created", "response.completed")
        numbers = [event["sequence_number"] for event in events]
        assert numbers == sorted(numbers)
        items = [event["item"] for event in events if event["type"] == "response.output_item.done"]
        assert items == events[-1]["response"]["output"]
        for index, item in enumerate(items):
            own = [event for event in events if event.get("output_index") == index]
            whole = item.get("arguments") or "".join(part["text"] for part in item.get("content", []))
            assert own[0]["type"] == "response.output_item.added"
            assert "".join(event.get("delta", "") for event in own) == whole
            assert "".join(event.get("text", "") + event.get("arguments", "") for event in own) == whole
        return events[-1]["response"]

    def take(self, body, got):
        items = body["output"]
        got.text = "".join(part["text"] for item in items for part in item.get("content", []))
        got.calls = [_call(item["call_id"], item) for item in items if item["type"] == "function_call"]
        got.stop = "tool" if got.calls else "stop"
        return items


class Gemini(Agent):
    name = protocol = "gemini"
    model, key_header = "gemini-2.5-pro", "x-goog-api-key"

    @property
    def path(self):
        return f"/v1beta/models/{self.model}:{'streamGenerateContent?alt=sse' if self.stream else 'generateContent'}"

    def request(self):
        tools = [{"functionDeclarations": [{"name": "shell", "parameters": SCHEMA}]}]
        return {"systemInstruction": {"parts": [{"text": self.system}]}, "tools": tools, "contents": self.history}

    def user(self, text):
        return {"role": "user", "parts": [{"text": text}]}

    def results(self, pairs):
        parts = [{"functionResponse": {"name": call["name"], "response": {"output": text}}} for call, text in pairs]
        return [{"role": "user", "parts": parts}]

    def assemble(self, events):
        candidates = [candidate for event in events for candidate in event.get("candidates", [])]
        assert [each.get("finishReason") for each in candidates] == [None] * (len(candidates) - 1) + ["STOP"]
        parts = []
        for part in (part for candidate in candidates for part in candidate["content"]["parts"]):
            if parts and part.keys() == parts[-1].keys() == {"text"}:
                parts[-1]["text"] += part["text"]
            elif part != {"text": ""}:
                parts.append(part)
        return {"candidates": [{"content": {"role": "model", "parts": parts}}]}

    def take(self, body, got):
        content = body["candidates"][0]["content"]
        got.text = "".join(part.get("text", "") for part in content["parts"])
        calls = (part["functionCall"] for part in content["parts"] if "functionCall" in part)
        got.calls = [{"id": None, "name": call["name"], "input": call["args"]} for call in calls]
        got.stop = "tool" if got.calls else "stop"
        return [content]


def _call(call_id, function):
    return {"id": call_id, "name": function["name"], "input": json.loads(function["arguments"])}


AGENTS = Anthropic, Chat, Responses, Gemini


def prompt_of(body):
    """What a provider caches of a request, in its order."""
    heads = [body.get(name) for name in ("tools", "system", "instructions", "systemInstruction")]
    return heads + (body.get("messages") or body.get("input") or body["contents"])


def assert_append_only(seen):
    prompts = [prompt_of(each.json) for each in seen]
    assert len(prompts) > 1
    for number, (before, after) in enumerate(zip(prompts, prompts[1:], strict=False), 1):  # noqa: RUF007
        assert after[: len(before)] == before, f"request {number} rewrote history"
