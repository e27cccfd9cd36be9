"""match and onRequest."""

import gzip
import json

import pytest
from backports import zstd

from seamtap.demo.provider import Say, Usage
from tests.agents import Anthropic, Chat, Responses, assert_append_only
from tests.rules.conftest import notes, python, shown
from tests.running import eventually


def system_of(seen):
    return " | ".join(block.text for each in seen.messages if each.role == "system" for block in each.blocks)


def test_all_matching_rules_apply_in_order(tap_with, provider, agents):
    name = agents[0].model
    tap = tap_with(
        {"match": {"protocol": agents[0].protocol, "client": "my-agent"}, "onRequest": {"injectSystem": "One."}},
        {"match": {"client": "cursor"}, "onRequest": {"injectSystem": "Never."}},
        {"match": {"model": name[:3] + "*"}, "onRequest": [{"setModel": "small"}, {"injectSystem": "Two."}]},
        {"match": {"model": "small"}, "onRequest": {"block": True}},  # rules match what the harness sent
    )
    for agent in agents:
        agent.headers["user-agent"] = "my-agent/1.0"
        assert agent.ask(tap, f"Hi, {agent}.").text == "Hello."
        system = system_of(provider.seen[-1])
        assert system.index("Be brief.") < system.index("One.") < system.index("Two.")
        assert "Never." not in system
        assert provider.seen[-1].model == "small"


def test_a_block_is_a_refusal_that_no_harness_retries(seamtap, tap_with, provider, agent):
    tap = tap_with({"name": "office hours", "onRequest": {"block": "Go home."}})
    got = agent.ask(tap, "Hi.")
    assert (got.status, got.headers["x-should-retry"]) == (agent.refusal, "false")
    assert got.error == "seamtap: this call was blocked by office hours: Go home."
    assert not provider.seen
    assert seamtap.calls(1)[0]["outcome"] == "blocked"


def test_an_injection_adds_no_cache_marker_and_leaves_the_first_block_alone(tap_with, provider):
    marked = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral"}}
    agent = Anthropic(system=[{"type": "text", "text": "billing"}, marked, marked])
    agent.ask(tap_with({"onRequest": {"injectSystem": "Mine."}}), [marked, marked])
    assert provider.seen[0].plain.count(b"cache_control") == 4
    assert provider.seen[0].json["system"] == [*agent.system, {"type": "text", "text": "Mine."}]


def test_a_rule_for_turns_leaves_errands_untouched(tap_with, provider):
    tap = tap_with({"match": {"purpose": "turn"}, "onRequest": {"injectSystem": "Mine."}})
    errand = b'{ "model": "claude-haiku-4-5", "messages": [{"role": "user", "content": "Is this safe?"}] }'
    tap.post("/v1/messages", errand, {"user-agent": "claude-cli/2.1.0"})
    agent = Anthropic()
    agent.headers["user-agent"] = "claude-cli/2.1.0"
    agent.ask(tap, "Hi.")
    assert provider.seen[0].body == errand
    assert "Mine." in system_of(provider.seen[1])


def test_a_hook_gets_its_envelope_and_no_credential_and_cannot_lose_one(seamtap, tap_with, provider, providers, agent):
    hooks = """
        def edit(envelope):
            note(envelope)
            envelope["headers"] = {"x-team": "blue", "content-type": "application/json"}
            envelope["body"]["invented"] = True
            return envelope
    """
    agent.headers = {agent.key_header: "made-up-key", "user-agent": "codex_exec/1", "session-id": "s1"}
    agent.ask(tap_with({"onRequest": python("edit")}, hooks=hooks), "Hi.")
    (envelope,) = notes(seamtap)
    assert "made-up-key" not in json.dumps(envelope)
    about = {"session": "s1", "client": "codex", "model": agent.model, "purpose": "turn", "protocol": agent.protocol}
    assert envelope.items() >= (about | {"target": provider.url, "method": "POST", "url": agent.path}).items()
    (seen,) = provider.seen
    assert (seen.headers[agent.key_header], seen.headers["x-team"]) == ("made-up-key", "blue")
    assert seen.json == envelope["body"] | {"invented": True}


def test_hooks_that_change_nothing_leave_the_bytes_as_they_were(tap_with, provider):
    same = python("same")
    rule = dict.fromkeys(("onRequest", "onToolResult", "onToolCall", "onResponse"), same)
    tap = tap_with(rule, hooks="def same(envelope): return envelope")
    body = b'{ "model":"m" ,"messages":[ {"role":"user","content":"\\ud83d \\u00e9", "new":1.50} ] }'
    for sent, headers in ((body, {}), (gzip.compress(body), {"content-encoding": "gzip"})):
        assert tap.post("/v1/messages", sent, headers).status == 200
        assert provider.seen[-1].body == sent


def test_a_compressed_request_with_a_lone_surrogate_and_new_fields_is_hooked(tap_with, provider):
    tap = tap_with({"onRequest": python("edit")}, hooks="def edit(envelope): envelope['body']['store'] = False")
    body = {"model": "m", "input": [{"role": "user", "content": "cut \ud83d", "new": [1]}], "invented": {"a": 1}}
    headers = {"content-encoding": "zstd", "x-invented": "1"}
    assert tap.post("/v1/responses", zstd.compress(json.dumps(body).encode()), headers).status == 200
    assert (provider.seen[0].json, provider.seen[0].headers["x-invented"]) == (body | {"store": False}, "1")


@pytest.mark.parametrize(
    ("key", "credentials", "arrives"),
    [
        ("sk-ant-" + "made-up" * 3, None, None),
        ("local-key", None, "local-key"),
        ("sk-ant-" + "made-up" * 3, "forward", "sk-ant-" + "made-up" * 3),
        ("sk-ant-" + "made-up" * 3, {"env": "OTHER_KEY"}, "other-key"),
    ],
)
def test_where_a_key_goes(seamtap, tap_with, provider, providers, key, credentials, arrives):
    other, agent = providers(), Anthropic()
    config = {"credentials": {other.url: credentials}} if credentials else {}
    tap = tap_with({"onRequest": {"setTarget": other.url}}, env={"OTHER_KEY": "other-key"}, **config)
    agent.headers["x-api-key"] = key
    assert agent.ask(tap, "Hi.").text == "Hello."
    assert (provider.seen, other.seen[0].headers.get("x-api-key")) == ([], arrives)
    record = shown(seamtap, tap)
    assert ("key was dropped" in record) == (arrives != key)
    assert key not in record
    assert "other-key" not in record


def test_a_hook_routes_and_sets_the_key_for_its_origin(tap_with, providers):
    other, agent = providers(), Chat()
    hooks = f"""
        def route(envelope):
            return {{"target": "{other.url}", "headers": envelope["headers"] | {{"authorization": "Bearer mine"}}}}
    """
    agent.headers["authorization"] = "Bearer sk-proj-" + "made-up" * 3
    agent.ask(tap_with({"onRequest": python("route")}, hooks=hooks), "Hi.")
    assert other.seen[0].headers.getall("authorization") == ["Bearer mine"]


def test_a_route_to_a_vendor_of_another_format_is_skipped(seamtap, tap_with, provider):
    # Were it not skipped, the call would end at this proxy, on loopback.
    rule = {"onRequest": [{"setTarget": "https://api.openai.com"}, {"setModel": "gpt-5"}]}
    tap = tap_with(rule, env={"HTTPS_PROXY": provider.url})
    assert Anthropic().ask(tap, "Hi.").text == "Hello."
    assert [seen.model for seen in provider.seen] == [Anthropic.model]
    assert "name a provider with `use`" in shown(seamtap, tap)


def test_state_that_a_provider_holds_is_never_sent_to_another(seamtap, tap_with, provider, providers):
    other, agent = providers(), Responses(stream=False)
    tap = tap_with({"onRequest": {"setTarget": other.url}})
    agent.extra = {"previous_response_id": "resp_held_by_the_first"}
    agent.ask(tap, "Go on.")
    assert (len(provider.seen), len(other.seen)) == (1, 0)

    begun = json.loads(Responses(stream=False).ask(tap, "Begin.").body)["id"]
    tap.stop()
    agent = Responses()
    agent.extra = {"previous_response_id": begun}
    agent.ask(tap_with(), "Go on.")  # the rule is gone, and the state is still where it was made
    assert (len(provider.seen), len(other.seen)) == (1, 2)


def test_a_saved_config_takes_effect_and_a_broken_one_does_not(seamtap, tap_with, provider):
    tap, agent = tap_with(), Anthropic()
    agent.ask(tap, "Before.")
    path = seamtap.write_config({"rules": [{"onRequest": [{"setModel": "small"}, {"injectSystem": "New."}]}]})
    agent.ask(tap, "After.")
    assert provider.seen[-1].model == "small"
    assert_append_only(provider.seen)  # a conversation keeps the system prompt with which it began

    for broken in ('{"rules": [{"onRequets": []}]}', ""):
        path.write_text(broken)
        Anthropic().ask(tap, f"Another, after {broken}")
        assert (provider.seen[-1].model, "New." in system_of(provider.seen[-1])) == ("small", True)
    assert eventually(lambda: tap.output.count("the last good config stays in force") == 2)
    assert "onRequest" in tap.output


def test_a_budget_blocks_across_instances_and_restarts(seamtap, tap_with, provider):
    provider.script = lambda seen: Say("Dear.", usage=Usage(1_000_000, 0))
    rule = {"match": {"protocol": "anthropic"}, "onRequest": {"budget": {"usd": 3, "per": "day"}}}
    prices = {Anthropic.model: {"input": 2, "output": 2}}
    one, two = tap_with(rule, prices=prices), tap_with(rule, prices=prices)
    assert [Anthropic().ask(tap, "Hi.").status for tap in (one, two, one)] == [200, 200, 451]
    assert Chat().ask(two, "Hi.").status == 200
    refusal = Anthropic().ask(tap_with(rule, prices=prices), "Hi.").error
    assert all(words in refusal for words in ("$3 a day", "$4.00", "midnight", '"usd"'))


def test_a_session_budget_counts_one_session_and_needs_a_price(tap_with, provider):
    provider.script = lambda seen: Say("Dear.", usage=Usage(1_000_000, 0))
    tap, agent = tap_with({"onRequest": {"budget": {"usd": 0.5, "per": "session"}}}), Chat()
    statuses = []
    for session in ("one", "one", "two"):
        agent.headers["session-id"] = session
        statuses.append(agent.ask(tap, "Hi.").status)
    assert statuses == [200, 400, 200]
    agent.headers["session-id"], agent.model = "three", "no-such-model"
    assert '"prices"' in agent.ask(tap, "Hi.").error
