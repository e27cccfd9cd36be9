"""Conversations that grow as an agent's do, out of source text that never repeats."""

import json
import sysconfig
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

MODEL = "claude-sonnet-4-5"
OUTPUT_TOKENS = 321
_FRAME_EVENTS = 8  # the events of a reply that are not text deltas


class Source:
    """Python's standard library, each file once. Tables and tests compress unlike real code, so they are left out."""

    def __init__(self) -> None:
        self._files = self._read_files()
        self._left = ""

    def take(self, characters: int) -> str:
        while len(self._left) < characters:
            self._left += next(self._files)
        taken, self._left = self._left[:characters], self._left[characters:]
        return taken

    @staticmethod
    def _read_files() -> Iterator[str]:
        root = Path(sysconfig.get_path("stdlib"))
        for path in sorted(root.rglob("*.py")):
            if not {"site-packages", "test", "tests", "idle_test", "encodings"} & set(path.relative_to(root).parts):
                yield path.read_text(encoding="utf-8", errors="replace")
        raise RuntimeError("the standard library has too little source text for this row")


@dataclass(frozen=True)
class Turn:
    path: str
    headers: dict[str, str]
    request: bytes
    reply: bytes
    last_event: bytes  # how the client knows that the reply arrived whole


class AnthropicConversation:
    """Each turn resends the history, with the last reply, a new tool result and the cache marker moved to the end."""

    def __init__(self, source: Source, opening: int = 600) -> None:
        self._source = source
        self._session = str(uuid.uuid4())
        self._system = source.take(opening)
        self._messages = [{"role": "user", "content": [{"type": "text", "text": source.take(200)}]}]

    def grow_to(self, size: int) -> "AnthropicConversation":
        while (missing := size - len(self._request())) > 0:
            for _ in range(max(1, missing // 12_000)):
                self._extend(self._source.take(150), 5_000)
        return self

    def turn(self, result_size: int, events: int = 20) -> Turn:
        request = self._request()
        deltas = [self._source.take(12) for _ in range(events - _FRAME_EVENTS)]
        call = self._extend("".join(deltas), result_size)
        headers = {
            "content-type": "application/json",
            "anthropic-version": "2023-06-01",
            "x-api-key": "made-up",
            "user-agent": "claude-cli/2.1.0",
            "x-claude-code-session-id": self._session,
        }
        return Turn("/v1/messages", headers, request, _stream(deltas, call, len(request) // 4), b"message_stop")

    def _extend(self, said: str, result_size: int) -> dict:
        name = uuid.uuid4().hex[:24]
        call = {"type": "tool_use", "id": f"toolu_{name}", "name": "Read", "input": {"path": f"src/{name[:6]}.py"}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": self._source.take(result_size)}
        self._messages.append({"role": "assistant", "content": [{"type": "text", "text": said}, call]})
        self._messages.append({"role": "user", "content": [result]})
        return call

    def _request(self) -> bytes:
        *earlier, last = self._messages
        marked = {**last, "content": [{**last["content"][0], "cache_control": {"type": "ephemeral"}}]}
        schema = {"type": "object", "properties": {"path": {"type": "string"}}}
        body = {
            "model": MODEL,
            "max_tokens": 8192,
            "stream": True,
            "system": [{"type": "text", "text": self._system}],
            "tools": [{"name": "Read", "description": "Read a file.", "input_schema": schema}],
            "messages": [*earlier, marked],
        }
        return json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode()


def _stream(deltas: list[str], call: dict, input_tokens: int) -> bytes:
    message = {"id": f"msg_{uuid.uuid4().hex}", "type": "message", "role": "assistant", "model": MODEL, "content": []}
    arguments = {"type": "input_json_delta", "partial_json": json.dumps(call["input"])}
    events = [
        ("message_start", {"message": {**message, "usage": {"input_tokens": input_tokens, "output_tokens": 1}}}),
        ("content_block_start", {"index": 0, "content_block": {"type": "text", "text": ""}}),
        *(("content_block_delta", {"index": 0, "delta": {"type": "text_delta", "text": text}}) for text in deltas),
        ("content_block_stop", {"index": 0}),
        ("content_block_start", {"index": 1, "content_block": {**call, "input": {}}}),
        ("content_block_delta", {"index": 1, "delta": arguments}),
        ("content_block_stop", {"index": 1}),
        ("message_delta", {"delta": {"stop_reason": "tool_use"}, "usage": {"output_tokens": OUTPUT_TOKENS}}),
        ("message_stop", {}),
    ]
    return "".join(f"event: {name}\ndata: {json.dumps({'type': name, **data})}\n\n" for name, data in events).encode()
