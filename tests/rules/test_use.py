"""`use`, and fallback to a list of models: which provider gets a call, with which key, and what it costs."""

import time

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, Usage
from tests.agents import AGENTS, Anthropic, Chat, Responses, assert_append_only
from tests.rules.conftest import calls_then_ends, notes, python, shown

FORMATS = ("anthropic", "chat", "responses", "gemini")
KEYS = {"UP_KEY": "key-of-up", "SPARE_KEY": "key-of-spare"}
LOGIN = {"x-api-key": "key-of-the-harness", "authorization": "Bearer key-of-the-harness"}


@pytest.fixture
def up(providers):
    return providers(lambda seen: Say("From up.", usage=Usage(1000, 100)))


@pytest.fixture
def spare(providers):
    return providers(lambda seen: Say("From spare."))


@pytest.fixture
def tap_using(tap_with, up, spare):
    def start(*rules, format="chat", env=KEYS, **config):
        named = {
            "up": {"url": up.url, "format": format, "key": {"env": "UP_KEY"}},
            "spare": {"url": spare.url, "format": "gemini", "key": {"env": "SPARE_KEY"}},
        }
        return tap_with(*rules, providers=named, env=env, **config)

    return start


def refusing(status, message="No.", **headers):
    return lambda seen: web.json_response({"error": {"message": message}}, status=status, headers=headers)


def logged_in(agent):
    agent.headers |= LOGIN
    return agent


@pytest.mark.parametrize("format", FORMATS)
def test_hooks_see_the_harnesses_format_and_cloaking_covers_the_providers(seamtap, tap_using, up, provider, format):
    password = f"Xk7{time.time_ns():x}Q"
    hooks = "def look(e): note([e['protocol'], e['calls'][0]['input']])"
    rule = {"onRequest": {"use": "up/some-model"}, "onToolCall": python("look")}
    tap = tap_using(rule, format=format, hooks=hooks, privacy={"enabled": True})

    def script(seen):
        return calls_then_ends("login PII_" + seen.body.decode().split("PASSWORD=PII_")[1][:19])(seen)

    up.script, agents = script, [logged_in(kind(stream)) for kind in AGENTS for stream in (True, False)]
    for agent in agents:
        up.seen.clear()
        got = agent.ask(tap, f"{agent}: DB_PASSWORD={password}")
        assert (got.text, got.calls[0]["input"]) == ("Looking.", {"command": f"login {password}"})
        assert agent.answer(tap, got, f"Welcome, {password}").text == "Done."
        assert_append_only(up.seen)
        assert [seen.model for seen in up.seen] == ["some-model"] * 2
        for seen in up.seen:
            headers = str(seen.headers)
            assert password.encode() not in seen.body
            assert ("key-of-up" in headers, "key-of-the-harness" in headers) == (True, False)
    assert notes(seamtap) == [[agent.protocol, {"command": f"login {password}"}] for agent in agents]
    assert provider.seen == []


def test_the_cost_is_that_of_the_model_that_answered(seamtap, tap_using):
    tap = tap_using({"onRequest": {"use": "up/cheap"}}, prices={"cheap": {"input": 1, "output": 10}})
    assert Anthropic().ask(tap, "Hi.").text == "From up."
    (call,) = seamtap.calls(1)
    assert (call["model"], call["cost_usd"]) == ("cheap", pytest.approx(0.002))


def test_a_use_of_the_harnesses_own_upstream_keeps_its_login(tap_with, provider):
    own = {"own": {"url": f"{provider.url}/v1", "format": "anthropic", "key": {"env": "UP_KEY"}}}
    tap = tap_with({"onRequest": {"use": "own/claude-haiku-4-5"}}, providers=own, env=KEYS)
    for key in ("key-of-the-harness", "seamtap-stand-in"):
        agent = Anthropic()
        agent.headers["x-api-key"] = key
        agent.ask(tap, "Hi.")
    assert [(seen.model, seen.headers["x-api-key"]) for seen in provider.seen] == [
        ("claude-haiku-4-5", "key-of-the-harness"),
        ("claude-haiku-4-5", "key-of-up"),
    ]


def test_only_subagents_go_to_the_other_model_and_a_hook_can_choose(tap_using):
    hooks = "def choose(e): return {'use': 'spare/flash'} if 'easy' in json.dumps(e['body']) else None"
    rules = {"match": {"agent": "subagent"}, "onRequest": {"use": "up/m"}}, {"onRequest": python("choose")}
    tap, helper = tap_using(*rules, hooks=hooks), Anthropic()
    helper.headers["x-claude-code-agent-id"] = "a1"
    answers = [agent.ask(tap, text).text for agent, text in ((Anthropic(), "Hi."), (helper, "Hi."), (Chat(), "easy"))]
    assert answers == ["Hello.", "From up.", "From spare."]


def test_tokens_are_counted_without_the_harnesses_vendor(tap_using, provider, up):
    tap = tap_using({"onRequest": {"use": "up/m"}})
    body = {"model": "claude-sonnet-4-5", "messages": [{"role": "user", "content": "word " * 1000}]}
    assert 700 < tap.post("/v1/messages/count_tokens", body).json["input_tokens"] < 2000
    assert provider.seen + up.seen == []


def test_an_unknown_models_limit_is_learnt_once(tap_using, up):
    def script(seen):
        too_many = seen.json["max_tokens"] > 500
        return refusing(400, "max_tokens must be less than or equal to 500")(seen) if too_many else Say("Fine.")

    up.script, tap = script, tap_using({"onRequest": {"use": "up/unheard-of"}})
    assert [Anthropic().ask(tap, "Hi.").text for _ in range(2)] == ["Fine."] * 2
    assert [seen.json["max_tokens"] for seen in up.seen] == [999, 500, 500]


@pytest.mark.parametrize(
    ("use", "env", "words"), [("nowhere/m", KEYS, "no provider 'nowhere'"), ("up/m", {}, "$UP_KEY")]
)
def test_a_provider_that_is_unknown_or_has_no_key_is_named(seamtap, tap_using, up, provider, use, env, words):
    got = logged_in(Chat()).ask(tap_using({"onRequest": {"use": use}}, env=env), "Hi.")
    assert (got.status, words in got.error, provider.seen + up.seen) == (400, True, [])
    checked = seamtap.run("check", "config.json", env=env)
    assert (checked.returncode, words in checked.stdout + checked.stderr) == (1, True)


def test_what_only_another_provider_holds_gets_a_clear_error(tap_using, provider, up):
    agent = Responses()
    agent.extra["previous_response_id"] = "resp_1"
    got = agent.ask(tap_using({"onRequest": {"use": "up/m"}}), "Hi.")
    assert (got.status, "Start a new conversation" in got.error, provider.seen + up.seen) == (400, True, [])


FALLBACK = {"onUpstreamError": {"retryOn": [429, 529], "max": 0, "fallback": ["up/m", "spare/flash"]}}


@pytest.mark.parametrize("trouble", [429, 401, "no key"])
def test_fallbacks_are_tried_in_order_however_one_fails(tap_using, provider, up, agent, trouble):
    provider.script, up.script = refusing(529), refusing(trouble)
    tap = tap_using(FALLBACK, env={"SPARE_KEY": "k"} if trouble == "no key" else KEYS)
    assert agent.ask(tap, "Hi.").text == "From spare."


def test_a_rate_limit_is_remembered_for_its_key_until_it_resets(tap_using, provider):
    provider.script, tap = refusing(429, **{"retry-after": "3600"}), tap_using(FALLBACK)
    agent, other = logged_in(Anthropic()), Anthropic()
    assert [agent.ask(each, "Hi.").text for each in (tap, tap, tap_using(FALLBACK))] == ["From up."] * 3
    assert (len(provider.seen), tap.output.count("so calls go to up/m")) == (1, 1)

    other.headers["x-api-key"] = "another-key"
    provider.script = refusing(429, **{"anthropic-ratelimit-unified-reset": str(time.time() + 0.5)})
    assert (other.ask(tap, "Hi.").text, len(provider.seen)) == ("From up.", 2)
    provider.script = lambda seen: Say("Back.")
    time.sleep(0.6)
    assert other.ask(tap, "Hi.").text == "Back."
    assert "again." in tap.output


def test_when_every_model_is_limited_the_harness_gets_the_429_and_its_wait(tap_using, provider, up, spare):
    provider.script = up.script = spare.script = refusing(429, **{"retry-after": "600"})
    tap = tap_using(FALLBACK)
    for _ in range(2):
        got = Anthropic().ask(tap, "Hi.")
        assert (got.status, got.headers["retry-after"]) == (429, "600")
    assert [len(each.seen) for each in (provider, up, spare)] == [2, 1, 1]


def test_a_budget_holds_for_the_fallbacks_model(tap_using, provider, up):
    provider.script = refusing(529)
    got = Anthropic().ask(tap_using(FALLBACK | {"onRequest": {"budget": {"usd": 5}}}), "Hi.")
    assert (got.status, "'m' has no price" in got.error, up.seen) == (451, True, [])


def test_a_history_that_no_fallback_can_read_gets_the_first_choices_own_error(tap_using, provider, up, spare):
    provider.script, agent = refusing(429, **{"retry-after": "600"}), Responses()
    agent.history.append({"type": "compaction", "encrypted_content": "gAAAAAB"})
    got = agent.ask(tap_using(FALLBACK), "Hi.")
    assert (got.status, got.headers["retry-after"], up.seen + spare.seen) == (429, "600", [])


def test_the_key_of_a_model_that_failed_is_not_recorded(seamtap, tap_using, provider, up):
    key = f"up-{time.time_ns():x}"
    provider.script, up.script = refusing(529), refusing(401, f"{key} is wrong")
    tap = tap_using(FALLBACK, env=KEYS | {"UP_KEY": key})
    assert Anthropic().ask(tap, "Hi.").text == "From spare."
    text = shown(seamtap, tap)
    assert ("is wrong" in text, key in text) == (True, False)
