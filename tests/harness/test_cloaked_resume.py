"""A conversation that was cloaked goes on cloaked, or not at all."""

import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from seamtap.demo.provider import Say

from .rig import ANSWER, SEAMTAP, made_up_secret

CLOUD = {"CLAUDE_CODE_USE_BEDROCK": "1", "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1"}


def cloaked_conversation(harness):
    """Returns its secret, and the command that seamtap's last line gives."""
    secret = made_up_secret()
    (harness.rig.project / ".env").write_text(f"GITHUB_TOKEN={secret}\n")
    harness.rig.agent.will(harness.shell("cat .env"))
    done = harness.ask("Read the settings", flags=["--cloak"])
    return secret, shlex.split(done.stderr.splitlines()[-1])


def leaked(rig, secret):
    return any(secret.encode() in seen.plain for seen in rig.provider.seen)


def test_the_closing_line_resumes_under_cloaking(harness, open_terminal):
    rig = harness.rig
    secret, command = cloaked_conversation(harness)
    assert command[:4] == ["seamtap", "run", "--cloak", harness.name]

    rig.env["PATH"] += f":{Path(sys.executable).parent}"
    terminal = open_terminal()
    terminal.start(*command)
    terminal.expect(ANSWER)
    rig.agent.will(Say("Still with you."))
    terminal.type("Go on")
    terminal.expect("Still with you.")
    assert b"Read the settings" in rig.agent.turns[-1].plain and b"GITHUB_TOKEN=PII_" in rig.agent.turns[-1].plain
    assert not leaked(rig, secret)


def test_a_run_that_was_not_cloaked_names_no_command(claude):
    assert "--cloak" not in claude.ask().stderr


def test_a_bypass_stops_a_start_that_can_resume_a_cloaked_conversation(claude):
    rig = claude.rig
    secret, command = cloaked_conversation(claude)
    cloud = CLOUD | {"ANTHROPIC_BEDROCK_BASE_URL": rig.provider.url}
    for args in (["--continue"], command[-2:], ["--resume"]):
        refused = claude.ask(args=args, env=cloud, check=False)
        assert refused.returncode == 1 and "nothing was started" in refused.stderr and "--no-cloak" in refused.stderr
    assert not leaked(rig, secret)

    claude.ask(env=cloud, check=False)  # a new conversation is as free as before
    assert "/model/" in rig.provider.seen[-1].path and not leaked(rig, secret)


def test_opencode_sends_nothing_without_its_plugin(opencode):
    rig = opencode.rig
    secret, _ = cloaked_conversation(opencode)
    lose_it = "OPENCODE_CONFIG_CONTENT=$(printf %s \"$OPENCODE_CONFIG_CONTENT\" | sed 's/opencode.ts/gone.ts/')"
    wrapper = rig.write("bin/opencode", f'#!/bin/sh\n{lose_it} exec opencode "$@"')
    wrapper.chmod(0o755)
    refused = rig.seamtap("run", wrapper, "run", "--continue", "Go on", check=False)
    assert not leaked(rig, secret) and refused.returncode and "seamtap's plugin" in refused.stderr


def test_opencode_refuses_an_api_that_cannot_be_tapped(opencode):
    rig = opencode.rig
    secret, _ = cloaked_conversation(opencode)
    options = {"baseURL": rig.provider.url, "apiKey": "made-up"}
    opencode.configure("odd/own", odd={"npm": "@ai-sdk/cohere", "options": options, "models": {"own": {}}})
    refused = opencode.ask(resume=True, args=["-m", "odd/own"], check=False)
    assert not leaked(rig, secret) and "cannot be tapped" in refused.stderr


@pytest.mark.parametrize("how", ["--session", "--fork"])
def test_pi_refuses_an_api_that_cannot_be_tapped(pi, how):
    rig = pi.rig
    secret, command = cloaked_conversation(pi)
    pi.configure(odd={"baseUrl": rig.provider.url, "api": "pi-messages", "apiKey": "x", "models": [{"id": "own"}]})
    refused = pi.ask(args=[how, command[-1], "--model", "odd/own"], check=False)
    assert not leaked(rig, secret) and "cannot be tapped" in refused.stderr


def test_gemini_stays_tapped_when_auth_switches_it_to_vertex(gemini, open_terminal):
    rig, secret = gemini.rig, made_up_secret()
    rig.env |= {"GOOGLE_VERTEX_BASE_URL": f"{rig.provider.url}/vertex", "GOOGLE_API_KEY": "made-up-vertex-key"}
    terminal = open_terminal()
    terminal.start(*SEAMTAP, "run", "--cloak", "gemini")
    terminal.expect(gemini.ready)
    terminal.type(f"Remember {secret}")
    terminal.expect(ANSWER)
    terminal.type("/auth signin")
    terminal.expect("3. Vertex AI")
    terminal.press("3")
    terminal.expect(gemini.ready)
    rig.agent.will(Say("Vertex here."))
    terminal.type(f"Once more: {secret}")
    terminal.expect("Vertex here.")
    assert rig.agent.turns[-1].path.startswith("/vertex/v1beta1/publishers/google/models/")
    assert not leaked(rig, secret)


def test_claude_stays_tapped_when_its_settings_switch_provider_in_mid_session(claude, open_terminal):
    rig, secret = claude.rig, made_up_secret()
    terminal = open_terminal()
    terminal.start(*SEAMTAP, "run", "--cloak", "claude")
    terminal.expect(claude.ready)
    terminal.type(f"Remember {secret}")
    terminal.expect(ANSWER)
    cloud = CLOUD | {"ANTHROPIC_BEDROCK_BASE_URL": rig.provider.url, "SAVED": "taken-up"}
    claude.settings.write_text(json.dumps({"theme": "dark", "env": cloud}))
    for _ in range(10):
        terminal.type("!echo $SAVED-$?")
        if "taken-up-0" in terminal.screen():
            break
    terminal.expect("taken-up-0")
    rig.agent.will(Say("Still with you."))
    terminal.type("Go on")
    terminal.expect("Still with you.")
    assert not leaked(rig, secret)


def test_codex_does_not_go_back_to_the_bedrock_of_a_resumed_session(codex, open_terminal):
    rig, secret = codex.rig, made_up_secret()
    rig.env |= {"AWS_BEARER_TOKEN_BEDROCK": "made-up", "AWS_REGION": "us-east-1"}
    bedrock = f'[model_providers.amazon-bedrock]\nbase_url = "{rig.provider.url}/bedrock/v1"'
    codex.configure(f'openai_base_url = "{rig.provider.url}/v1"\n{bedrock}')
    begun = rig.run("codex", *codex.one_shot("Hello", ["-c", "model_provider=amazon-bedrock"]))
    assert rig.provider.seen[-1].path.startswith("/bedrock/")
    session = re.search(r"session id: (\S+)", begun.stderr)[1]
    terminal = open_terminal()
    terminal.start(*SEAMTAP, "run", "--cloak", "codex", "resume", session)
    terminal.expect(ANSWER)
    terminal.type(f"Remember {secret}")
    terminal.expect("cannot be tapped")
    assert not leaked(rig, secret)
