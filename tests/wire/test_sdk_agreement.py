"""What a vendor's SDK assembles through seamtap, with a hook and cloaking on, equals what it assembles directly."""

import json
import re
import subprocess
import sys

import pytest
from aiohttp import web

from tests.harness.rig import made_up_secret
from tests.rules.conftest import notes

from .odd_streams import MAKERS, Reply

SEEDS = 60
PROGRAMS = {
    "anthropic": """
import anthropic
def connect(url): return anthropic.Anthropic(base_url=url, api_key="made-up", max_retries=0)
def ask(client, text):
    with client.messages.stream(model="m", max_tokens=9, messages=[{"role": "user", "content": text}]) as stream:
        return dump(stream.get_final_message())
""",
    "openai-chat": """
import openai
def connect(url): return openai.OpenAI(base_url=url + "/v1", api_key="made-up", max_retries=0)
def ask(client, text):
    with client.chat.completions.stream(model="m", messages=[{"role": "user", "content": text}]) as stream:
        reply = dump(stream.get_final_completion())
    for call in reply["choices"][0]["message"].get("tool_calls", []):
        call["id"] = call["id"][:6]  # the SDK joins the ids of all fragments
    return reply
""",
    "openai-responses": """
import openai
def connect(url): return openai.OpenAI(base_url=url + "/v1", api_key="made-up", max_retries=0)
def ask(client, text):
    with client.responses.stream(model="m", input=text) as stream:
        shown = "".join(event.delta for event in stream if event.type == "response.output_text.delta")
        return [shown, dump(stream.get_final_response())]
""",
    "gemini": """
from google import genai
def connect(url): return genai.Client(api_key="made-up", http_options={"base_url": url})
def ask(client, text):
    chunks = list(client.models.generate_content_stream(model="m", contents=text))
    parts = [part for chunk in chunks for part in chunk.parts or []]
    return [
        ["".join(part.text or "" for part in parts if part.thought == thought) for thought in (None, True)],
        [[dump(part.function_call), str(part.thought_signature)] for part in parts if part.function_call],
        [each.finish_reason for chunk in chunks for each in chunk.candidates or [] if each.finish_reason],
        [dump(chunk.usage_metadata) for chunk in chunks if chunk.usage_metadata][-1],
    ]
""",
}
MAIN = """
import json, sys
def dump(model):
    def parsed(fields):
        return fields | ({"arguments": json.loads(fields["arguments"])} if "arguments" in fields else {})
    return json.loads(model.model_dump_json(exclude_none=True, warnings=False), object_hook=parsed)
secret, seeds, *urls = sys.argv[1:]
clients = [connect(url) for url in urls]
for seed in range(int(seeds)):
    print(json.dumps([ask(client, f"Seed {seed}, {secret} .") for client in clients]))
"""


@pytest.mark.parametrize("name", PROGRAMS)
def test_an_sdk_assembles_odd_streams_as_it_does_without_seamtap(guarded, name):
    (user, tap, provider), secret, given = guarded, made_up_secret(), set()

    def odd_reply(seen):
        seed, value = re.search(r"Seed (\d+), (\S+) ", seen.plain.decode()).groups()
        given.add(value)
        return web.Response(body=MAKERS[name](Reply(int(seed), value)), content_type="text/event-stream")

    provider.script, before = odd_reply, len(notes(user))
    command = [sys.executable, "-c", PROGRAMS[name] + MAIN, secret, str(SEEDS), provider.url, tap.url]
    result = subprocess.run(command, env=user.env, cwd=user.cwd, capture_output=True, text=True, timeout=300)
    pairs = [json.loads(line) for line in result.stdout.splitlines()]
    for seed, (direct, tapped) in enumerate(pairs):
        assert tapped == direct, f"seed {seed}"
    assert len(pairs) == SEEDS, f"seed {len(pairs)}: {result.stderr}"
    assert len(given) == 2, "the provider got the secret directly, and its placeholder through seamtap"
    assert notes(user)[before:] == [inputs for seed in range(SEEDS) if (inputs := Reply(seed, secret).inputs)]
