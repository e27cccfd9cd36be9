"""`seamtap run --use`: logins, the context window, nesting and resuming, with the real harnesses."""

import base64
import json
import shlex
import time
from datetime import UTC, datetime

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ScriptedProvider, Usage

from .rig import ANSWER, SEAMTAP

MODEL = "acme/coder:7b"
KEY = "made-up-key-of-the-provider"
LOGIN_FILES = (".claude.json", ".codex/auth.json")


@pytest.fixture
def up(rig):
    """The provider that --use names. The rig's own stands for the harness's vendor."""
    with ScriptedProvider(rig.agent).in_thread() as provider:
        rig.env["UP_KEY"] = KEY
        yield provider


def use(rig, up, window=80_000):
    limits = {"*": {"contextWindow": window, "maxOutput": 6000}}
    config = rig.config(providers={"up": {"url": up.url, "format": "chat", "key": {"env": "UP_KEY"}, "models": limits}})
    return ["--use", f"up/{MODEL}", "--target", rig.provider.url, "--config", str(config)]


def own_upstream(rig, name, model):
    config = rig.config(providers={name: {"url": rig.provider.url}})
    return ["--use", f"{name}/{model}", "--target", rig.provider.url, "--config", str(config)]


def log_out(harness):
    rig = harness.rig
    for name in ("ANTHROPIC_API_KEY", "GEMINI_API_KEY"):
        rig.env.pop(name, None)
    for name in LOGIN_FILES:
        (rig.home / name).unlink(missing_ok=True)
    if harness.name == "gemini":
        harness.configure(None)


def prompts_seen_by(provider):
    return [seen for seen in provider.seen if seen.endpoint.has_prompt]


def test_a_user_with_no_login_works_in_a_terminal_and_resumes(harness, up, open_terminal):
    rig = harness.rig
    log_out(harness)
    settings = harness.settings.read_bytes()
    rig.agent.will(Say("First reply"), Say("Second reply"))
    terminal = open_terminal()
    terminal.start(*SEAMTAP, "run", *use(rig, up), harness.name)
    if harness.name == "claude":
        terminal.expect("Trust this folder?")
        time.sleep(1)  # it ignores keys that come at once
        terminal.press("Down")
        terminal.expect("❯ Yes")
        terminal.press("Enter")
    terminal.expect("coder:7b default" if harness.name == "codex" else harness.ready)
    terminal.type("Remember the walrus")
    terminal.expect("First reply")
    terminal.type("/exit" if harness.name in ("claude", "opencode") else "/quit")
    terminal.expect(f"to resume this session on up/{MODEL}")

    hint = next(line for line in terminal.screen().splitlines() if line.startswith("  seamtap run --use"))
    terminal.type("clear")
    terminal.start(*SEAMTAP, *shlex.split(hint)[1:])
    terminal.expect("First reply")
    terminal.type("Go on")
    terminal.expect("Second reply")
    assert b"walrus" in rig.agent.turns[-1].plain
    assert {(seen.model, seen.headers["authorization"]) for seen in up.seen} == {(MODEL, f"Bearer {KEY}")}
    assert not prompts_seen_by(rig.provider)
    settings_after = harness.settings.read_bytes().partition(b"\n[tui")[0]  # Codex counts the tips that it has shown
    assert settings_after == settings and not (rig.home / ".codex/auth.json").exists()


def test_the_harness_compacts_by_the_models_window(harness, up):
    """Left to its own assumption, no harness compacts at 78,000 tokens."""
    rig = harness.rig
    log_out(harness)
    flags = use(rig, up)
    rig.agent.will(Say(" ".join(f"Note {n}." for n in range(12_000)), piece=4000, usage=Usage(30_000, 10)))
    harness.ask("Remember the walrus", flags=flags)
    rig.agent.will(Say("", [harness.shell("echo $NODE_OPTIONS; seq 3000")], Usage(78_000, 10)))
    harness.ask("Count", flags=flags, resume=True)
    ends = [seen.messages[-1].blocks[-1].text.lower() for seen in up.seen]
    asks = {"claude": "detailed summary", "gemini": "state_snapshot"}.get(harness.name, "summar")
    assert any(asks in text for text in ends), [text[:80] for text in ends]
    assert not any(b"gemini_window" in seen.plain for seen in up.seen)
    assert all((seen.json.get("max_tokens") or seen.json.get("max_completion_tokens") or 0) <= 6000 for seen in up.seen)
    assert not prompts_seen_by(rig.provider)


def test_a_login_never_reaches_another_provider_and_the_harnesss_model_flag_gives_way(harness, up):
    ran = harness.ask(flags=use(harness.rig, up), args=["--model", "some/other-model"])
    assert ANSWER in ran.stdout and {seen.model for seen in up.seen} == {MODEL}
    assert not any(harness.key in f"{seen.path} {list(seen.headers.values())}" for seen in up.seen)
    assert not prompts_seen_by(harness.rig.provider)


def token_of_chatgpt():
    claims = {"https://api.openai.com/auth": {"chatgpt_account_id": "own"}, "exp": 2**33}
    return ".".join(
        base64.urlsafe_b64encode(json.dumps(part).encode()).decode().rstrip("=") for part in ({}, claims, 0)
    )


def subscribe(harness):
    """Returns the provider, a model, and the token of a login that is saved as the harness saves it."""
    rig, token = harness.rig, "-".join(["sk", "ant", "oat01", "made", "up"])
    log_out(harness)
    login = {"type": "oauth", "access": token, "refresh": "made-up", "expires": 2**42}
    if harness.name == "claude":
        saved = {"accessToken": token, "refreshToken": "made-up", "expiresAt": 2**42, "scopes": ["user:inference"]}
        rig.write(".claude/.credentials.json", {"claudeAiOauth": saved})
    elif harness.name == "pi":
        rig.write(".pi/agent/auth.json", {"anthropic": login})
    elif harness.name == "opencode":
        rig.write(".local/share/opencode/auth.json", {"anthropic": {"type": "api", "key": token}})
    elif harness.name == "codex":
        token = token_of_chatgpt()
        tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up", "account_id": "own"}
        rig.write(".codex/auth.json", {"tokens": tokens, "last_refresh": datetime.now(UTC).isoformat()})
        return "openai", "gpt-5.5", token
    else:
        account = {"currentTier": {"id": "standard-tier"}, "cloudaicompanionProject": "own-project"}
        rig.provider.script = lambda seen: web.json_response(account) if "loadCode" in seen.path else rig.agent(seen)
        harness.configure("oauth-personal")
        rig.env |= {"GOOGLE_GENAI_USE_GCA": "true", "GOOGLE_CLOUD_ACCESS_TOKEN": "made-up-login"}
        return "gemini", "gemini-2.5-pro", "made-up-login"
    return "anthropic", "claude-opus-4-6", token


def test_a_subscriber_keeps_the_login_on_its_own_upstream_and_needs_no_key(harness):
    rig = harness.rig
    name, model, token = subscribe(harness)
    assert ANSWER in harness.ask(flags=own_upstream(rig, name, model)).stdout
    assert all(token in str(list(seen.headers.values())) for seen in prompts_seen_by(rig.provider))
    assert {call["model"] for call in rig.turns()} == {model}


@pytest.mark.parametrize("harness", ["claude", "codex", "gemini"], indirect=True)
def test_a_subscriber_can_use_another_provider(harness, up):
    *_, token = subscribe(harness)
    assert ANSWER in harness.ask(flags=use(harness.rig, up)).stdout
    assert not prompts_seen_by(harness.rig.provider) and not any(token in str(seen.headers) for seen in up.seen)


@pytest.mark.parametrize("harness", ["codex", "pi", "opencode"], indirect=True)
def test_the_providers_key_does_not_replace_a_subscription(harness):
    name, model, token = subscribe(harness)
    harness.ask(flags=own_upstream(harness.rig, name, model), env={f"{name.upper()}_API_KEY": KEY})
    assert token in str(harness.rig.agent.turns[0].headers) and KEY not in str(harness.rig.agent.turns[0].headers)


def test_opencodes_list_of_enabled_providers_does_not_hide_the_model(opencode, up):
    opencode.rig.write("../project/opencode.json", {"enabled_providers": ["anthropic"]})
    assert ANSWER in opencode.ask(flags=["--cloak", *use(opencode.rig, up)]).stdout and up.seen


def test_codex_with_only_the_providers_key_gets_it_on_its_own_upstream(codex):
    log_out(codex)
    codex.ask(flags=own_upstream(codex.rig, "openai", "gpt-5.5"), env={"OPENAI_API_KEY": KEY})
    assert codex.rig.agent.turns[0].headers["authorization"] == f"Bearer {KEY}"


def test_claude_code_that_is_set_up_for_a_cloud_goes_to_the_model(claude, up):
    cloud = {"CLAUDE_CODE_USE_BEDROCK": "1", "ANTHROPIC_BEDROCK_BASE_URL": claude.rig.provider.url}
    assert ANSWER in claude.ask(flags=use(claude.rig, up), env=cloud).stdout
    assert up.seen and not [seen for seen in claude.rig.provider.seen if seen.plain]


@pytest.mark.parametrize("inner", ["claude -p Inner", f"{shlex.join(SEAMTAP)} run pi -p Inner"], ids=["plain", "run"])
def test_a_harness_in_the_agents_shell_uses_the_same_model(claude, up, inner):
    rig = claude.rig
    log_out(claude)
    rig.agent.will(claude.shell(f"PI_OFFLINE=1 {inner} < /dev/null"), Say("The inner reply"))
    claude.ask(flags=use(rig, up))
    assert "The inner reply" in rig.agent.turns[-1].blocks("tool_result")[0].text
    assert {seen.model for seen in up.seen} == {MODEL} and not prompts_seen_by(rig.provider)
    assert len(rig.turns()) == 3
