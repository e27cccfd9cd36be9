import json

import pytest
from aiohttp import web


def own(url, npm):
    return {"npm": npm, "options": {"baseURL": url, "apiKey": "own-key"}, "models": {"own-model": {}}}


@pytest.mark.parametrize(
    ("model", "base", "path"),
    [
        ("openai/gpt-5", "/o/v1", "/o/v1/responses"),
        ("openrouter/openai/gpt-4o", "/api/v1", "/api/v1/chat/completions"),
        ("google/gemini-2.5-pro", "/g/v1beta", "/g/v1beta/models/gemini-2.5-pro:streamGenerateContent?alt=sse"),
    ],
)
def test_a_built_in_provider_goes_to_its_own_upstream_with_its_own_key(opencode, model, base, path):
    rig, name = opencode.rig, model.partition("/")[0]
    opencode.configure(model, **{name: {"options": {"baseURL": rig.provider.url + base, "apiKey": "own-key"}}})
    opencode.ask()
    assert [turn.path for turn in rig.agent.turns] == [path]
    assert "own-key" in str(rig.agent.turns[0].headers) and opencode.key not in str(rig.agent.turns[0].headers)
    assert len(rig.log()) == len(rig.provider.seen)


def test_a_switch_to_a_local_server_that_only_the_users_variable_names(opencode):
    rig = opencode.rig
    config = {"provider": {"local": own(f"{rig.provider.url}/local", "@ai-sdk/openai-compatible")}}
    rig.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(config)
    opencode.ask()
    opencode.ask(args=["-m", "local/own-model"], resume=True)
    first, second = rig.agent.turns
    assert (first.path, first.headers["x-api-key"]) == ("/v1/messages", opencode.key)
    assert (second.path, second.headers["authorization"]) == ("/local/chat/completions", "Bearer own-key")
    assert len({call["session"] for call in rig.turns()}) == 1 and len(rig.turns()) == 2


def test_a_base_url_in_the_shell(opencode):
    rig = opencode.rig
    opencode.configure("anthropic/claude-sonnet-4-5")
    opencode.ask(env={"ANTHROPIC_BASE_URL": f"{rig.provider.url}/shell/v1"})
    assert [turn.path for turn in rig.agent.turns] == ["/shell/v1/messages"] and len(rig.turns()) == 1


def test_a_target_replaces_the_vendors_own_url(opencode):
    rig = opencode.rig
    opencode.configure("anthropic/claude-sonnet-4-5")
    opencode.ask(flags=["--target", rig.provider.url])
    assert [turn.path for turn in rig.agent.turns] == ["/v1/messages"] and len(rig.turns()) == 1


def test_a_login_plugin_that_sends_calls_elsewhere_is_tapped(opencode):
    rig = opencode.rig
    source = """export const Login = async () => ({ auth: { provider: "anthropic", methods: [], loader: async () => ({
        fetch: (url, init) => fetch(String(url).replace("/v1/", "/login/v1/"), init) }) } });"""
    rig.write(".config/opencode/plugins/login.js", source)
    rig.write(".local/share/opencode/auth.json", {"anthropic": {"type": "api", "key": "own-key"}})
    opencode.ask()
    assert [turn.path for turn in rig.agent.turns] == ["/login/v1/messages"] and len(rig.turns()) == 1


def test_a_chatgpt_login_which_ignores_the_base_url(opencode):
    rig = opencode.rig
    login = {"type": "oauth", "access": "made-up", "refresh": "made-up", "expires": 2**42, "accountId": "own"}
    rig.write(".local/share/opencode/auth.json", {"openai": login})
    opencode.configure("openai/gpt-5.5")
    opencode.ask(flags=["--target", f"{rig.provider.url}/backend-api/codex"])
    (turn,) = rig.agent.turns
    assert (turn.path, turn.headers["chatgpt-account-id"]) == ("/backend-api/codex/responses", "own")
    assert len(rig.turns()) == 1


def test_it_starts_where_npm_cannot_be_reached_and_leaves_the_shells_npm_alone(opencode):
    rig = opencode.rig
    del rig.env["npm_config_offline"]
    rig.agent.will(opencode.shell("env | grep -o ^npm_config_[a-z_]* > npm.txt"))
    opencode.ask(env={"npm_config_registry": "http://127.0.0.1:9"})
    names = (rig.project / "npm.txt").read_text()
    assert "npm_config_registry" in names and "fetch" not in names
    assert len(rig.turns()) == 2


def test_the_experimental_runtime_is_tapped(opencode):
    opencode.ask(env={"OPENCODE_EXPERIMENTAL_NATIVE_LLM": "true"})
    assert len(opencode.rig.log()) == len(opencode.rig.provider.seen) > 0


def test_an_api_that_cannot_be_tapped_is_named_and_under_cloaking_refused(opencode):
    rig = opencode.rig
    opencode.configure("odd/own-model", odd=own(rig.provider.url, "@ai-sdk/cohere"))
    refused = opencode.ask(flags=["--cloak"], check=False)
    assert "cannot be tapped" in refused.stderr and not rig.provider.seen

    rig.provider.script = lambda seen: web.json_response({"message": "No."}, status=400)
    assert f"calls to {rig.provider.url} may bypass the tap" in opencode.ask(check=False).stderr
    assert rig.provider.seen and not rig.log()


@pytest.mark.parametrize("asked_by", ["flag", "config"])
def test_under_cloaking_nothing_is_sent_if_the_plugin_does_not_load(opencode, asked_by):
    rig = opencode.rig
    lose_it = "OPENCODE_CONFIG_CONTENT=$(printf %s \"$OPENCODE_CONFIG_CONTENT\" | sed 's/opencode.ts/gone.ts/')"
    wrapper = rig.write("bin/opencode", f'#!/bin/sh\n{lose_it} exec opencode "$@"')
    wrapper.chmod(0o755)
    flags = ["--cloak"] if asked_by == "flag" else ["--config", rig.config(privacy={"enabled": True})]
    refused = rig.seamtap("run", *flags, wrapper, "run", "Hello", check=False)
    assert not rig.provider.seen and refused.returncode and "seamtap's plugin" in refused.stderr

    assert "bypassed the tap" in rig.seamtap("run", wrapper, "run", "Hello").stderr
    assert rig.provider.seen


@pytest.mark.parametrize("place", ["project", "variable"])
def test_under_cloaking_the_users_own_choice_of_providers_stands(opencode, place):
    rig = opencode.rig
    choice = {
        "provider": {"local": own(f"{rig.provider.url}/local", "@ai-sdk/openai-compatible")},
        "enabled_providers": ["local"],
    }
    rig.write(".config/opencode/config.json", {"enabled_providers": ["anthropic"]})
    if place == "project":
        (rig.project / "opencode.jsonc").write_text(f"\ufeff// mine\r\n{json.dumps(choice)[:-1]},}}", encoding="utf-8")
    else:
        rig.env["OPENCODE_CONFIG_CONTENT"] = json.dumps(choice)
    assert opencode.ask(flags=["--cloak"], check=False).returncode and not rig.provider.seen
    opencode.ask(flags=["--cloak"], args=["-m", "local/own-model"])
    assert [turn.path for turn in rig.agent.turns] == ["/local/chat/completions"] and len(rig.turns()) == 1
