"""The vendors' own SDKs, as a program with an empty environment. Each prints the text and the tokens that it got."""

import json
import subprocess
import sys

import pytest

from seamtap.demo.provider import Say, Usage
from tests.samples import TEXT, TOKENS, tokens_of

PROGRAMS = {
    "anthropic": """
import anthropic
messages = anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0).messages
ask = dict(model="claude-sonnet-4-5", max_tokens=99, messages=[{"role": "user", "content": "Hello."}])
with messages.stream(**ask) as stream:
    for reply in (stream.get_final_message(), messages.create(**ask)):
        got(reply.content[0].text, reply.usage.output_tokens)
""",
    "openai-chat": """
import openai
chat = openai.OpenAI(base_url=url + "/v1", api_key="made-up", max_retries=0).chat.completions
ask = dict(model="gpt-5", messages=[{"role": "user", "content": "Hello."}])
with chat.stream(**ask, stream_options={"include_usage": True}) as stream:
    for reply in (stream.get_final_completion(), chat.create(**ask)):
        got(reply.choices[0].message.content, reply.usage.completion_tokens)
""",
    "openai-responses": """
import openai
responses = openai.OpenAI(base_url=url + "/v1", api_key="made-up", max_retries=0).responses
ask = dict(model="gpt-5", input="Hello.")
with responses.stream(**ask) as stream:
    for reply in (stream.get_final_response(), responses.create(**ask)):
        got(reply.output_text, reply.usage.output_tokens)
""",
    "gemini": """
from google import genai
client = genai.Client(api_key="made-up", http_options={"base_url": url})
ask = dict(model="gemini-2.5-pro", contents="Hello.")
for pieces in (list(client.models.generate_content_stream(**ask)), [client.models.generate_content(**ask)]):
    got("".join(piece.text or "" for piece in pieces), pieces[-1].usage_metadata.candidates_token_count)
""",
}
PRELUDE = "import json, sys\nurl = sys.argv[1]\ndef got(*values): print(json.dumps(values))\n"


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_sdk_works_streamed_and_not(seamtap, providers, name):
    provider = providers(lambda seen: Say(TEXT, usage=Usage(100, 30, cache_read=40), piece=2))
    tap = seamtap.serve(provider.url)
    command = [sys.executable, "-c", PRELUDE + PROGRAMS[name], tap.url]
    result = subprocess.run(command, env=seamtap.env, cwd=seamtap.cwd, capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    assert [json.loads(line) for line in result.stdout.splitlines()] == [[TEXT, 30]] * 2
    assert [seen.wants_stream for seen in provider.seen] == [True, False]
    tap.stop()
    recorded = [(call["protocol"], call["outcome"], tokens_of(call)) for call in seamtap.calls()]
    assert recorded == [(name.partition("-")[0], "complete", TOKENS)] * 2
