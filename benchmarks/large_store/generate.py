"""Fills a store with made-up agent sessions, through the writer that the proxy uses."""

import json
import os
import random
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from unittest.mock import patch

import msgspec

from benchmarks.conversation import Source
from seamtap.record.costs import Billable, set_costs
from seamtap.store.records import CallRow, Exchange
from seamtap.store.writer import Bodies, CallWriter, Record
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.model import ToolCall, Usage
from seamtap.wire.prompt.prompt import Part, Prompt

LONG_SESSION = "00000000-0000-4000-8000-000000000000"
RECENT_WORD, OLDEST_WORD = "zebrafish", "quokka"  # each is in one tool result
_USUAL_SESSION = 50
_FORMAT = FORMATS["anthropic"]
_MODELS = {"claude-sonnet-4-5": 3e-6, "claude-opus-4-5": 5e-6, "claude-haiku-4-5": 1e-6}  # dollars an input token
_TOOLS = ("Read", "Bash", "Edit", "Grep", "mcp__tracker__search")
_SECONDS_APART = 20
_MARKER = {"cache_control": {"type": "ephemeral"}}


def fill(home: Path, calls: int, longest_session: int) -> None:
    """Sessions of 50 calls, and last the long one. The same arguments give the same store, apart from its times."""
    records = _Maker(calls).records(longest_session)
    with patch.dict(os.environ, SEAMTAP_HOME=str(home)):
        writer = CallWriter(lambda body: body)
        while batch := list(islice(records, 500)):
            writer.write(batch)
        writer.close()


class _Maker:
    def __init__(self, calls: int) -> None:
        self._random, self._corpus = random.Random(0), Source(None).take(4_000_000)
        self._calls, self._made = calls, 0
        self._start = time.time() - calls * _SECONDS_APART
        tools = [{"name": name, "description": self._text(3000), "input_schema": {"type": "object"}} for name in _TOOLS]
        self._heads = [_part("tools", tools), _part("system", [{"type": "text", "text": self._text(12_000)}])]

    def records(self, longest_session: int) -> Iterator[Record]:
        while (left := self._calls - longest_session - self._made) > 0:
            yield from self._session(self._random.randbytes(16).hex(), min(left, _USUAL_SESSION))
        yield from self._session(LONG_SESSION, longest_session)

    def _session(self, session: str, turns: int) -> Iterator[Record]:
        model, project = self._random.choice(list(_MODELS)), f"/home/dev/project-{self._random.randrange(12)}"
        frame = Prompt.parse(_FORMAT, json.dumps({"model": model, "tools": [], "system": [], "messages": []}).encode())
        parts, cached = list(self._heads), 0
        size = sum(len(part.raw) for part in parts)
        block: dict[str, object] = {"type": "text", "text": f"Fix the failing test in module {self._made}."}
        for turn in range(turns):
            marked = _part("messages", {"role": "user", "content": [block | _MARKER]})
            tokens = (size := size + len(marked.raw)) // 4
            cached = 0 if turn % 40 == 39 else cached
            usage = Usage(4, self._random.randrange(40, 400), cached, tokens - cached)
            call = ToolCall(self._random.choice(_TOOLS), {"path": f"src/{turn}.py"}, f"toolu_{self._made:024}")
            reply = _FORMAT.compose(model, self._text(100), [call], usage)
            exchange = Exchange(
                url="https://api.anthropic.com/v1/messages",
                request_headers=[("content-type", "application/json"), ("x-api-key", "[redacted]")],
                response_headers=[("content-type", "text/event-stream")],
                streamed=True,
            )
            bodies = Bodies(exchange, frame.with_parts([*parts, marked]), json.dumps(reply).encode())
            yield Record(self._row(session, project, model, usage), bodies)
            answer = _part("messages", {"role": "assistant", "content": reply["content"]})
            parts += [_part("messages", {"role": "user", "content": [block]}), answer]
            word = {0: OLDEST_WORD, self._calls - 10: RECENT_WORD}.get(self._made, "")
            block = {"type": "tool_result", "tool_use_id": call.id, "content": self._text(500) + word}
            size, cached, self._made = size + len(answer.raw), tokens, self._made + 1

    def _row(self, session: str, project: str, model: str, usage: Usage) -> CallRow:
        first_token = round(self._random.lognormvariate(7, 0.5), 1)
        row = CallRow(
            id=self._random.randbytes(6).hex(),
            time=self._start + self._made * _SECONDS_APART,
            run=session[:12],
            session=session,
            project=project,
            agent=None,
            client="claude-code",
            purpose="turn",
            protocol=_FORMAT.protocol,
            format=_FORMAT.name,
            method="POST",
            path="/v1/messages",
            is_model_call=True,
            subscription=False,
            model=model,
            asked_model=model,
            status=200,
            outcome="complete",
            stop_reason="toolUse",
            input_tokens=usage.input,
            output_tokens=usage.output,
            cache_read_tokens=usage.cache_read,
            cache_write_tokens=usage.cache_write,
            response_time_ms=first_token,
            duration_ms=first_token + 15 * (usage.output or 0),
            usage=msgspec.json.encode(usage).decode(),
        )
        set_costs(row, Billable(usage), lambda each: _MODELS[model] * _in_input_tokens(each))
        return row

    def _text(self, usual_length: int) -> str:
        start = self._random.randrange(len(self._corpus) - 2 * usual_length)
        return self._corpus[start : start + self._random.randrange(usual_length // 2, usual_length * 3 // 2)]


def _in_input_tokens(usage: Usage) -> float:
    return (usage.input or 0) + 5 * (usage.output or 0) + usage.cache_read / 10 + usage.cache_write * 1.25


def _part(field: str, value: object) -> Part:
    return Part(field, msgspec.json.encode(value), field == _FORMAT.history_field)
