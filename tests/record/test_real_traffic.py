"""Replies recorded from the real services cross unchanged, and their tokens match a count that shares no code."""

import json

import pytest

from tests.running import SHARED
from tests.samples import ANTHROPIC, CHAT, GEMINI, RESPONSES

COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")


def count_anthropic(documents):
    usage = {}
    for document in documents:
        reported = document.get("message", document).get("usage") or {}
        usage |= {name: value for name, value in reported.items() if value is not None}
    steps = [usage, *(step for step in usage.get("iterations", []) if step["type"] == "compaction")]
    names = ("input_tokens", "output_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
    return tuple(sum(step.get(name, 0) for step in steps) for name in names)


def count_chat(documents):
    usage = [document["usage"] for document in documents if document.get("usage")][-1]
    cached = (usage.get("prompt_tokens_details") or {}).get("cached_tokens", 0)
    # xAI leaves reasoning out of `completion_tokens`, but not out of the total.
    return usage["prompt_tokens"] - cached, usage["total_tokens"] - usage["prompt_tokens"], cached, 0


def count_responses(documents):
    usage = documents[-1].get("response", documents[-1])["usage"]
    if usage is None:
        return (None,) * 4
    read, written = (usage["input_tokens_details"].get(name, 0) for name in ("cached_tokens", "cache_write_tokens"))
    return usage["input_tokens"] - read - written, usage["output_tokens"], read, written


def count_gemini(documents):
    usage = [document["usageMetadata"] for document in documents if "usageMetadata" in document][-1]
    prompt, cached = usage["promptTokenCount"], usage.get("cachedContentTokenCount", 0)
    return prompt - cached, usage["candidatesTokenCount"] + usage.get("thoughtsTokenCount", 0), cached, 0


FOLDERS = {
    "anthropic": (ANTHROPIC, count_anthropic),
    "openai-chat": (CHAT, count_chat),
    "openai-responses": (RESPONSES, count_responses),
    "gemini": (GEMINI, count_gemini),
}


def documents_in(path):
    if path.suffix == ".json":
        return [json.loads(path.read_bytes())]
    return [json.loads(line[5:]) for line in path.read_bytes().splitlines() if line.startswith(b"data: {")]


@pytest.mark.skipif(not (SHARED / "traffic").is_dir(), reason="the recorded replies are not beside this checkout")
@pytest.mark.parametrize("folder", FOLDERS)
def test_recorded_replies_cross_unchanged_and_are_counted_right(seamtap, tap, upstream, folder):
    sample, count = FOLDERS[folder]
    files = sorted((SHARED / "traffic" / folder).iterdir())
    assert files
    for path in files:
        body, stream = path.read_bytes(), path.suffix == ".sse"
        chunks = [body[at : at + 997] for at in range(0, len(body), 997)]
        upstream.script = (lambda call, c=chunks: call.stream(c)) if stream else (lambda call, b=body: call.reply(b))
        assert sample.post(tap, stream).body == body, path.name
    tap.stop()
    calls = dict(zip((path.name for path in files), seamtap.calls(), strict=True))
    recorded = {name: tuple(call[field] for field in COUNTS) for name, call in calls.items()}
    assert recorded == {path.name: count(documents_in(path)) for path in files}
    unfinished = {name: call["outcome"] for name, call in calls.items() if call["outcome"] != "complete"}
    assert unfinished == {name: "error" for name in calls if name.startswith("openai-error")}
