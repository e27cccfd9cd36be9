"""A real model behind llama.cpp's Chat API answers the official SDKs of the three other formats."""

import re

import pytest

from tests.servers.conftest import TOOLS, running
from tests.strict import PROVIDERS, Call, Reply
from tests.strict.clients import API_ERRORS, CLIENTS, ChatClient

pytestmark = [pytest.mark.slow, pytest.mark.parametrize("source", ["anthropic", "responses", "gemini"])]
WINDOW = 1024
# The model's own template knows no tools. From this one the server learns how to read a call.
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


def test_a_conversation_from_another_vendor_goes_on_with_a_tool_call(tap, source):
    """So small a model calls a tool only after it has seen that done."""
    city = {"type": "object", "properties": {"city": {"enum": ["Paris", "Rome"]}}, "required": ["city"]}
    with PROVIDERS[source]() as home:
        client = CLIENTS[source](
            home.url, home.key, stream=True, tools={"weather": city}, thinking=False, max_output=60
        )
        home.will(Call("weather", {"city": "Rome"}), Reply("Rain."))
        client.say("Weather in Rome?")
        client.give(client.ask(), "Rain")
        client.ask()

    client.sdk = client.connect(tap.url, "made-up")
    client.say("Weather in Paris?")
    heard = client.ask(temperature=0)
    assert [call[1:] for call in heard.calls] == [("weather", {"city": "Paris"})]
    client.give(heard, "Snow")
    assert "snow" in client.ask(temperature=0).text.lower()


def test_an_overflow_names_the_real_window(tap, source):
    client = CLIENTS[source](tap.url, "made-up", stream=True, thinking=False)
    client.say("word " * 3000)
    with pytest.raises(API_ERRORS) as caught:
        client.ask()
    assert re.search(rf"prompt is too long: 30\d\d tokens > {WINDOW} maximum", str(caught.value))
