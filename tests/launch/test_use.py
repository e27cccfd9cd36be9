"""`--use` before any harness runs: what stops the start, and what a program is told."""

import json
import sys

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ScriptedProvider

CALLS_OPENAI = """
import json, os, urllib.request
body = json.dumps({"model": "any", "messages": [{"role": "user", "content": "Hello"}]}).encode()
headers = {"authorization": "Bearer " + os.environ["OPENAI_API_KEY"], "content-type": "application/json"}
request = urllib.request.Request(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body, headers)
print(json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"])
"""


@pytest.fixture
def up():
    with ScriptedProvider(lambda seen: Say("From up")).in_thread() as provider:
        yield provider


def flags(seamtap, provider, up, name="up", **keys):
    config = seamtap.write_config({"providers": {name: {"url": up.url, **keys}}})
    return ["--target", provider.url, "--config", config]


@pytest.mark.parametrize("command", ["run", "serve"])
@pytest.mark.parametrize(
    ("use", "fix"),
    [
        ("nowhere/model", 'Add it under "providers"'),
        ("up/model", "$UP_KEY holds no API key. Set it"),
        ("up", "expected PROVIDER/MODEL"),
        ("up/", "expected PROVIDER/MODEL"),
    ],
)
def test_a_use_that_cannot_work_stops_the_start(seamtap, provider, up, command, use, fix):
    rest = [sys.executable, "-c", "print('started')"] if command == "run" else ["--port", "0"]
    ran = seamtap.run(command, "--use", use, *flags(seamtap, provider, up, format="chat", key={"env": "UP_KEY"}), *rest)
    assert ran.returncode and fix in ran.stderr and not ran.stdout and "Traceback" not in ran.stderr


def test_any_program_works_with_no_key_of_its_own(seamtap, provider, up):
    given = flags(seamtap, provider, up, format="anthropic")
    ran = seamtap.run("run", "--use", "up/acme/model", *given, sys.executable, "-c", CALLS_OPENAI)
    assert ran.stdout == "From up\n" and [seen.model for seen in up.seen] == ["acme/model"] and not provider.seen
    assert "stand-in" not in str(up.seen[0].headers)
    advice = ran.stderr.partition("Set it in the config: ")[2].partition("\n")[0].replace("TOKENS", "9")
    assert json.loads("{" + advice + "}") == {"providers": {"up": {"models": {"acme/model": {"contextWindow": 9}}}}}


def test_serve_sends_every_call_to_the_model(seamtap, provider, up):
    tap = seamtap.serve(provider.url, "--use", "up/model", *flags(seamtap, provider, up, format="chat")[2:])
    answer = tap.post("/v1/messages", {"model": "any", "messages": [{"role": "user", "content": "Hello"}]})
    assert answer.json["content"][0]["text"] == "From up" and not provider.seen


@pytest.mark.parametrize(
    ("name", "path", "answer"),
    [
        ("llamacpp", "/props", {"default_generation_settings": {"n_ctx": 40960}}),
        ("ollama", "/api/ps", {"models": [{"name": "coder:latest", "context_length": 40960}]}),
        ("lmstudio", "/api/v0/models", {"data": [{"id": "coder", "loaded_context_length": 40960}]}),
    ],
)
def test_a_local_server_is_asked_for_the_window(seamtap, provider, up, name, path, answer):
    claude = seamtap.cwd / "claude"
    claude.write_text("#!/bin/sh\necho $CLAUDE_CODE_MAX_CONTEXT_TOKENS $CLAUDE_CODE_MAX_OUTPUT_TOKENS\n")
    claude.chmod(0o755)
    command = ["run", "--use", f"{name}/coder", *flags(seamtap, provider, up, name), claude]
    up.script = lambda seen: web.json_response(answer if seen.path == path else {})
    assert seamtap.run(*command).stdout == "40960 10240\n"
    up.script = lambda seen: web.json_response(["something else"])
    assert f"window of {name}/coder is not known" in seamtap.run(*command).stderr
