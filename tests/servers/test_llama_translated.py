"""A real model behind llama.cpp's Chat API answers the official SDKs of the three other formats."""

import re

import pytest

from tests.servers.conftest import TOOLS, running
from tests.strict.clients import API_ERRORS, CLIENTS, ChatClient

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("source", ["anthropic", "responses", "gemini"])]
WINDOW = 1024
# The model's own template knows no tools. The server derives from this one the grammar that forces a call.
TEMPLATE = """
{%- if tools %}<|im_start|>system
Tools: {{ tools | tojson }}<|im_end|>
{% endif %}
{%- for message in messages %}<|im_start|>{{ message.role }}
{{ message.content or "" }}
{%- for call in message.tool_calls or [] %}<tool_call>
{"name": "{{ call.function.name }}", "arguments": {{ call.function.arguments | tojson }}}
</tool_call>
{%- endfor %}<|im_end|>
{% endfor %}
{%- if add_generation_prompt %}<|im_start|>assistant
{% endif %}"""


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    # Without its cache, it does the same sums for each call, and so counts and says the same.
    start = ("llama/bin/llama-server", "--model", TOOLS / "smol.gguf", "--alias", "smol", "--ctx-size", str(WINDOW))
    home = tmp_path_factory.mktemp("llama")
    options = ("--no-cache-prompt", "--threads", "1", "--jinja", "--chat-template", TEMPLATE)
    with running(*start, *options, home=home, health="/health") as server:
        yield server


@pytest.fixture
def tap(seamtap, provider, llama):
    yield seamtap.serve(provider.url, "--use", "llamacpp/smol", config={"providers": {"llamacpp": {"url": llama.url}}})
    assert not provider.seen


def two_turns(kind, url, stream):
    client, heard = kind(url, "made-up", stream=stream, thinking=False, max_output=24), []
    for question in ("What is the capital of France?", "What is the capital of Italy?"):
        client.say(question)
        answer = client.ask(temperature=0)
        heard.append((answer.text, answer.input_tokens, answer.output_tokens))
    return heard


@pytest.mark.parametrize("stream", [False, True])
def test_text_and_usage_are_those_of_a_direct_call(seamtap, tap, llama, source, stream):
    direct = two_turns(ChatClient, llama.url, stream)
    assert "Paris" in direct[0][0]
    assert two_turns(CLIENTS[source], tap.url, stream) == direct
    assert {(call["model"], call["outcome"]) for call in seamtap.calls(2)} == {("smol", "complete")}


@pytest.mark.parametrize("stream", [False, True])
def test_a_tool_is_called_and_its_result_taken(tap, source, stream):
    city = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    client = CLIENTS[source](tap.url, "made-up", stream=stream, tools={"weather": city}, max_output=60, thinking=False)
    forced = {
        "anthropic": {"tool_choice": {"type": "any", "disable_parallel_tool_use": True}},
        "responses": {"tool_choice": "required", "parallel_tool_calls": False},
        "gemini": {"tool_config": {"function_calling_config": {"mode": "ANY"}}},
    }
    client.say("Use the tool to get the weather in Paris.")
    heard = client.ask(temperature=0, **forced[source])
    assert heard.calls[0][1:] == ("weather", {"city": "Paris"})
    client.give(heard, *["Sunny"] * len(heard.calls))
    client.max_output = 16
    assert client.ask(temperature=0).input_tokens > heard.input_tokens


def test_an_overflow_names_the_real_window(tap, source):
    client = CLIENTS[source](tap.url, "made-up", stream=True, thinking=False)
    client.say("word " * 3000)
    with pytest.raises(API_ERRORS) as caught:
        client.ask()
    assert re.search(rf"prompt is too long: 30\d\d tokens > {WINDOW} maximum", str(caught.value))
