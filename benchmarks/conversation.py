"""Conversations that grow as an agent's do, out of source text that never repeats."""

import json
import secrets
import sysconfig
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

from seamtap.wire.formats.registry import FORMATS as WIRE
from seamtap.wire.model import ToolCall, Usage
from tests.agents import AGENTS

FORMATS = {agent.name: agent for agent in AGENTS}
OUTPUT_TOKENS = 321
KEY = f"sk-{secrets.token_hex(32)}"
_LAST_EVENT = {"anthropic": b"message_stop", "chat": b"[DONE]", "responses": b"response.completed", "gemini": b"STOP"}
_DELTA = 12  # characters


class Source:
    """Each file once. Tables and tests compress unlike real code, so they come last."""

    def __init__(self, folder: Path | None) -> None:
        self._files = self._read_files(folder or Path(sysconfig.get_path("stdlib")))
        self._left = ""

    def take(self, characters: int) -> str:
        while len(self._left) < characters:
            self._left += next(self._files)
        taken, self._left = self._left[:characters], self._left[characters:]
        return taken

    @staticmethod
    def _read_files(root: Path) -> Iterator[str]:
        unusual = {"site-packages", "test", "tests", "idle_test", "encodings"}
        paths = (path for path in root.rglob("*") if path.suffix in (".py", ".js", ".ts", ".md") and path.is_file())
        for path in sorted(paths, key=lambda path: (bool(unusual & set(path.relative_to(root).parts)), path)):
            yield path.read_text(encoding="utf-8", errors="replace")
        raise RuntimeError(f"{root} has too little source text for this row")


@dataclass(frozen=True)
class Turn:
    path: str
    headers: dict[str, str]
    request: bytes
    reply: bytes
    last_event: bytes  # how the client knows that the reply arrived whole


class Conversation:
    """Each turn resends the history, with the last reply and a new tool result."""

    def __init__(self, source: Source, format: str, opening: int = 600) -> None:
        self._source, self._session = source, str(uuid.uuid4())
        self._agent = FORMATS[format](system=source.take(opening))
        self._wire = WIRE[f"openai-{format}" if self._agent.protocol == "openai" else format]
        self._agent.history.append(self._agent.user(source.take(200)))

    def grow_to(self, size: int) -> "Conversation":
        while (missing := size - len(self._request())) > 0:
            for _ in range(max(1, missing // 12_000)):
                self.add(self._source.take(4_500), said=self._source.take(150))
        return self

    def turn(self, result_size: int, events: int = 20, said: str | None = None) -> Turn:
        request = self._request()
        reply = self.add(self._source.take(result_size), said or self._source.take(_DELTA * events), len(request) // 4)
        headers = {
            "content-type": "application/json",
            "anthropic-version": "2023-06-01",
            self._agent.key_header: f"Bearer {KEY}" if self._agent.protocol == "openai" else KEY,
            "user-agent": "claude-cli/2.1.0",
            "x-claude-code-session-id": self._session,
        }
        stream = b"".join(event.raw for event in self._wire.stream(reply, _DELTA))
        return Turn(self._agent.path, headers, request, stream, _LAST_EVENT[self._agent.name])

    def add(self, result: str, said: str = "Reading.", input_tokens: int = 0) -> dict:
        """One tool call and its result. Gives the reply that made the call."""
        call, got = ToolCall("shell", {"command": f"cat src/{uuid.uuid4().hex[:6]}.py"}), SimpleNamespace()
        reply = self._wire.compose(self._agent.model, said, [call], Usage(input_tokens, OUTPUT_TOKENS))
        self._agent.history += self._agent.take(reply, got) + self._agent.results([(got.calls[0], result)])
        return reply

    def _request(self) -> bytes:
        body = self._agent.request()
        if self._agent.name == "anthropic":  # the cache marker moves to the end
            *earlier, last = body["messages"]
            block = (
                {"type": "text", "text": last["content"]} if isinstance(last["content"], str) else last["content"][0]
            )
            body["messages"] = [*earlier, last | {"content": [block | {"cache_control": {"type": "ephemeral"}}]}]
        elif self._agent.name == "chat":
            body["stream_options"] = {"include_usage": True}
        return json.dumps(body, separators=(",", ":"), ensure_ascii=False).encode()
