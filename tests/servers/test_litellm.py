"""seamtap translates no format. LiteLLM behind it does: Claude Code's format in, an OpenAI mock at the end."""

import json
import secrets

import pytest

from tests.agents import Anthropic, assert_append_only
from tests.rules.conftest import calls_then_ends, python, write_hooks
from tests.servers.conftest import running

pytestmark = pytest.mark.slow
OFFLINE = {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_MODE": "PRODUCTION",  # or it reads any .env file above its install
}


def test_rules_work_in_front_of_litellm(seamtap, provider, providers, tmp_path):
    openai = providers(calls_then_ends("cat a"))
    route = {"model": "openai/gpt-4.1", "api_base": f"{openai.url}/v1", "api_key": "made-up"}
    config = {"model_list": [{"model_name": "gpt-4.1", "litellm_params": route}]}
    (tmp_path / "litellm.yaml").write_text(json.dumps(config))
    write_hooks(
        seamtap, "def trim(e): e['results'][0]['content'] = 'short'\ndef wrap(e): e['calls'][0]['name'] = 'safe'"
    )
    key = {"LITELLM_MASTER_KEY": f"sk-{secrets.token_hex(32)}"}
    start = ("servers/bin/litellm", "--config", "litellm.yaml")
    with running(*start, home=tmp_path, health="/health/liveliness", env=OFFLINE | key) as litellm:
        rule = {"onRequest": [{"setTarget": litellm.url}, {"setModel": "gpt-4.1"}]}
        hooks = {"onToolResult": python("trim"), "onToolCall": python("wrap")}
        credentials = {litellm.url: {"env": "LITELLM_MASTER_KEY"}}
        tap = seamtap.serve(provider.url, config={"rules": [rule, hooks], "credentials": credentials}, env=key)
        for agent in (Anthropic(stream=True), Anthropic(stream=False)):
            openai.seen.clear()
            got = agent.ask(tap, f"Read, {agent}.")
            assert (got.text, [(each["name"], each["input"]) for each in got.calls]) == (
                "Looking.",
                [("safe", {"command": "cat a"})],
            )
            assert agent.answer(tap, got, "a long output").text == "Done."
            last = openai.seen[-1]
            assert (last.endpoint.format.protocol, last.blocks("tool_result")[0].text) == ("openai", "short")
            assert last.blocks("tool_call")[0].name == "shell"
            assert_append_only(openai.seen)
    assert provider.seen == []
    assert all(call["outcome"] == "complete" and call["input_tokens"] for call in seamtap.calls(4))
