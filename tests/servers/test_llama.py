"""A real model behind llama.cpp's server gives the same through seamtap as without it."""

import pytest

from tests.agents import Anthropic, Chat, Responses, events_of
from tests.servers.conftest import TOOLS, running

pytestmark = pytest.mark.slow
QUESTION = [{"role": "user", "content": "What is the capital of France?"}]
REQUESTS = {
    Anthropic: {"messages": QUESTION, "max_tokens": 24},
    Chat: {"messages": QUESTION, "max_tokens": 24, "stream_options": {"include_usage": True}},
    Responses: {"input": QUESTION, "max_output_tokens": 24},
}


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    # Without its cache, it does the same sums for each call, and so counts and says the same.
    start = ("llama/bin/llama-server", "--model", TOOLS / "smol.gguf", "--alias", "smol", "--ctx-size", "512")
    with running(
        *start, "--no-cache-prompt", "--threads", "1", home=tmp_path_factory.mktemp("llama"), health="/health"
    ) as server:
        yield server


def words_and_tokens(answer, stream):
    """The text, and the last count of each kind, wherever the format keeps them."""
    assert answer.status == 200, answer.body
    texts, counts = [], {}

    def look(value, key=None):
        if key == "usage" and value:
            counts.update(
                {name.replace("prompt", "input").replace("completion", "output"): n for name, n in value.items()}
            )
        elif isinstance(value, dict):
            for name, each in value.items():
                look(each, name)
        elif isinstance(value, list):
            for each in value:
                look(each)
        elif key in ("text", "content", "delta") and value:
            texts.append(value)

    look(events_of(answer.body) if stream else answer.json)
    return "".join(texts), counts["input_tokens"], counts["output_tokens"]


@pytest.mark.parametrize("kind", REQUESTS, ids=lambda kind: kind.name)
@pytest.mark.parametrize("way", ["target", "rule"])
def test_text_usage_and_errors_are_the_same(seamtap, provider, llama, kind, way):
    rule = {"onRequest": [{"setTarget": llama.url}, {"setModel": "smol"}]}
    tap = seamtap.serve(llama.url) if way == "target" else seamtap.serve(provider.url, config={"rules": [rule]})
    model, counts = "smol" if way == "target" else kind.model, []
    for stream in (True, False):
        request = REQUESTS[kind] | {"model": "smol", "temperature": 0, "stream": stream}
        text, *tokens = direct = words_and_tokens(llama.post(kind.path, request), stream)
        assert "Paris" in text
        assert words_and_tokens(tap.post(kind.path, request | {"model": model}), stream) == direct
        counts.append(tokens)
    calls = seamtap.calls(2)
    assert [[call["input_tokens"] + call["cache_read_tokens"], call["output_tokens"]] for call in calls] == counts
    assert {(call["model"], call["outcome"]) for call in calls} == {("smol", "complete")}

    too_long = request | {"input" if kind is Responses else "messages": [{"role": "user", "content": "word " * 2000}]}
    direct, tapped = llama.post(kind.path, too_long), tap.post(kind.path, too_long | {"model": model})
    assert tapped.status == direct.status == 400
    errors = tapped.json["error"], direct.json["error"]
    said, own = (error.pop("message") for error in errors)
    assert errors[0] == errors[1]
    assert said == own if way == "target" else said.startswith(f"{own} (seamtap: rules[0] sent this call to smol")
