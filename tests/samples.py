"""One small call in each format, written from the vendors' references and with none of seamtap's code.

Each reply has 100 fresh input tokens, 40 read from the cache, and 30 of output, reasoning included. In a stream the
counts start at zero or grow, as the vendors' do.
"""

import json
from dataclasses import dataclass

TEXT = "你好 🌍 café"
TOKENS = {"input_tokens": 100, "output_tokens": 30, "total_tokens": 130, "cache_read_tokens": 40}


@dataclass(frozen=True)
class Sample:
    name: str
    protocol: str
    model: str
    whole: dict
    events: list[bytes]
    failure: bytes  # an error inside a 200 stream

    def path(self, stream=False):
        verb = "streamGenerateContent?alt=sse" if stream else "generateContent"
        paths = {"anthropic": "/v1/messages", "chat": "/v1/chat/completions", "responses": "/v1/responses"}
        return paths.get(self.name, f"/v1beta/models/{self.model}:{verb}")

    def request(self, stream=False, text="Hello."):
        if self.name == "gemini":
            return {"contents": [{"role": "user", "parts": [{"text": text}]}]}
        history = "input" if self.name == "responses" else "messages"
        return {"model": self.model, "stream": stream, history: [{"role": "user", "content": text}]}

    def post(self, tap, stream=False, text="Hello.", headers=None):
        return tap.post(self.path(stream), self.request(stream, text), headers)

    @property
    def body(self):
        return encode(self.whole)


def encode(value):
    return json.dumps(value, ensure_ascii=False).encode()


def tokens_of(call):
    return {name: call[name] for name in TOKENS}


def named(kind, **fields):
    return b"event: %b\ndata: %b\n\n" % (kind.encode(), encode({"type": kind, **fields}))


def _data(value, end=b"\n\n"):
    return b"data: " + encode(value) + end


def anthropic(model="claude-sonnet-4-5", **more_usage):
    usage = {"input_tokens": 100, "cache_read_input_tokens": 40, "output_tokens": 30, **more_usage}
    head = {"id": "msg_1", "type": "message", "role": "assistant", "model": model}
    events = [
        named("message_start", message={**head, "content": [], "usage": {**usage, "output_tokens": 1}}),
        named("content_block_start", index=0, content_block={"type": "text", "text": ""}),
        *(named("content_block_delta", index=0, delta={"type": "text_delta", "text": t}) for t in (TEXT[:4], TEXT[4:])),
        named("content_block_stop", index=0),
        named("message_delta", delta={}, usage={"output_tokens": 12}),
        named("message_delta", delta={"stop_reason": "end_turn"}, usage={"input_tokens": 100, "output_tokens": 30}),
        named("message_stop"),
    ]
    whole = {**head, "content": [{"type": "text", "text": TEXT}], "stop_reason": "end_turn", "usage": usage}
    failure = named("error", error={"type": "overloaded_error", "message": "Overloaded"})
    return Sample("anthropic", "anthropic", model, whole, events, failure)


def chat(**more):
    head = {"id": "chatcmpl-1", "created": 1, "model": "gpt-5", **more}
    usage = {
        "prompt_tokens": 140,
        "completion_tokens": 30,
        "total_tokens": 170,
        "prompt_tokens_details": {"cached_tokens": 40},
        "completion_tokens_details": {"reasoning_tokens": 10},
    }
    zeros = {"prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0}
    events = [
        _data({**head, "choices": [{"index": 0, "delta": {"role": "assistant", "content": TEXT[:4]}}], "usage": zeros}),
        _data({**head, "choices": [{"index": 0, "delta": {"content": TEXT[4:]}}], "usage": None}),
        _data({**head, "choices": [{"index": 0, "delta": {}, "finish_reason": "stop"}]}),
        _data({**head, "choices": [], "usage": usage}),
        b"data: [DONE]\n\n",
    ]
    choice = {"index": 0, "message": {"role": "assistant", "content": TEXT}, "finish_reason": "stop"}
    failure = _data({"error": {"type": "server_error", "message": "Overloaded"}})
    return Sample("chat", "openai", "gpt-5", {**head, "choices": [choice], "usage": usage}, events, failure)


def responses(**more):
    head = {"id": "resp_1", "object": "response", "model": "gpt-5", "status": "in_progress", "output": []}
    item = {"id": "msg_1", "type": "message", "role": "assistant", "content": [{"type": "output_text", "text": TEXT}]}
    usage = {
        "input_tokens": 140,
        "output_tokens": 30,
        "input_tokens_details": {"cached_tokens": 40},
        "output_tokens_details": {"reasoning_tokens": 10},
    }
    whole = {**head, "status": "completed", "output": [item], "usage": usage, **more}
    events = [
        named("response.created", response=head),
        named("response.output_item.added", output_index=0, item={**item, "content": []}),
        named("response.output_text.delta", item_id="msg_1", output_index=0, content_index=0, delta=TEXT),
        named("response.output_item.done", output_index=0, item=item),
        named("response.completed", response=whole),
    ]
    failed = {**head, "status": "failed", "error": {"code": "server_error", "message": "Overloaded"}}
    return Sample("responses", "openai", "gpt-5", whole, events, named("response.failed", response=failed))


def gemini():
    def piece(text, written, **ending):
        counts = {"promptTokenCount": 140, "cachedContentTokenCount": 40, "thoughtsTokenCount": 10}
        return {
            "candidates": [{"content": {"role": "model", "parts": [{"text": text}]}, "index": 0, **ending}],
            "usageMetadata": {**counts, "candidatesTokenCount": written},
            "modelVersion": "gemini-2.5-pro",
        }

    pieces = [piece(TEXT[:2], 3), piece(TEXT[2:4], 8), piece(TEXT[4:], 20, finishReason="STOP")]
    failure = _data({"error": {"code": 503, "status": "UNAVAILABLE", "message": "Overloaded"}}, b"\r\n\r\n")
    events = [_data(each, b"\r\n\r\n") for each in pieces]
    return Sample("gemini", "gemini", "gemini-2.5-pro", piece(TEXT, 20, finishReason="STOP"), events, failure)


SAMPLES = ANTHROPIC, CHAT, RESPONSES, GEMINI = anthropic(), chat(), responses(), gemini()
