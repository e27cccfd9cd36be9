"""Costs that are not exact are marked as such, and none is free to a budget."""

import json

import pytest

from seamtap.demo.provider import Say, Usage
from tests import samples
from tests.agents import Anthropic, Chat
from tests.samples import ANTHROPIC, CHAT, GEMINI, RESPONSES, encode
from tests.sockets import open_call
from tests.store.filled import enter_project, save_users_config, sql

LONG = "word " * 120_000  # about 150,000 tokens
WITHOUT_USAGE = [*CHAT.events[1:3], CHAT.events[-1]]


def budget(usd, **more):
    return {"rules": [{"onRequest": {"budget": {"usd": usd, "per": "day"}}}], **more}


def interrupt(tap, upstream, sample, events, text="Hello."):
    """The harness hangs up, as at Esc, once it has these events. Returns the status."""
    upstream.script = lambda call: (call.begin_stream(), call.chunk(b"".join(events)))
    connection = open_call(tap, sample.path(True), sample.request(True, text))
    response = connection.getresponse()
    response.read1()
    response.close()
    connection.close()
    return response.status


def test_interrupted_streams_are_lower_bounds_everywhere_and_spend_a_budget(seamtap, upstream):
    tap, sample = seamtap.serve(upstream.url, config=budget(0.5)), samples.anthropic(input_tokens=150_000)
    statuses = []
    for number in range(3):
        statuses.append(interrupt(tap, upstream, sample, sample.events[:3]))
        seamtap.calls(number + 1)
    assert statuses == [200, 200, 451]
    first = seamtap.calls()[0]
    assert (first["outcome"], first["cost_basis"]) == ("aborted", "lower_bound")
    assert first["cost_usd"] == pytest.approx(0.45, abs=0.0001)
    assert_marked(seamtap, first, ">", "lower_bound")


def test_streams_without_usage_are_estimates_everywhere_and_spend_a_budget(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config=budget(0.3))
    upstream.script = lambda call: call.stream(WITHOUT_USAGE)
    answers = [CHAT.post(tap, stream=True, text=LONG) for _ in range(3)]
    assert [answer.status for answer in answers] == [200, 200, 400]
    assert "about $0.38" in answers[-1].json["error"]["message"]
    first = seamtap.calls(3)[0]
    assert (first["cost_basis"], first["input_tokens"]) == ("estimate", None)
    assert first["cost_usd"] == pytest.approx(150_000 * 1.25 / 1e6, rel=0.01)
    assert_marked(seamtap, first, "~", "estimate")


def assert_marked(seamtap, call, mark, basis):
    one, both = (f"{mark}${calls * call['cost_usd']:.3f}"[:-1] for calls in (1, 2))
    for command, figures in {
        "log": [one],
        f"show {call['id']}": [one],
        "summary": [both],
        "summary --by model": [both],
        "sniff summary": [both],
        "export --format markdown": [one, both],
        "export --format html": [one, both],
        **{f"export --format {name}": [basis] for name in ("csv", "har", "events")},
        "summary --json": [f'"cost_basis": "{basis}"'],
    }.items():
        shown = seamtap.run(*command.split()).stdout.replace("&gt;", ">")
        assert all(figure in shown for figure in figures), command


def test_an_interruption_has_a_cost_in_every_format(seamtap, tap, upstream):
    for sample, events in ((CHAT, 2), (RESPONSES, 3), (GEMINI, 2)):
        interrupt(tap, upstream, sample, sample.events[:events], LONG)
    costs = {call["protocol"] + call["cost_basis"]: call["cost_usd"] for call in seamtap.calls(3) if call["cost_usd"]}
    assert (costs.keys(), min(costs.values()) > 0) == ({"openaiestimate", "geminilower_bound"}, True)
    assert sum(call["cost_usd"] > 0.18 for call in seamtap.calls()) == 2


def test_an_estimate_expects_the_cache_to_serve_what_it_served_before(seamtap, tap, upstream):
    usage = {"input_tokens": 149_000, "input_tokens_details": {"cached_tokens": 140_000}, "output_tokens": 1}
    upstream.script = lambda call: call.stream(samples.responses(usage=usage).events)
    RESPONSES.post(tap, stream=True, text=LONG)
    interrupt(tap, upstream, RESPONSES, RESPONSES.events[:3], LONG)
    assert seamtap.calls(2)[1]["cost_usd"] == pytest.approx((149_000 * 0.125 + 1000 * 1.25) / 1e6, rel=0.02)


@pytest.mark.parametrize(
    "changes",
    [
        {"model": "a-name-of-the-gateways-own"},
        {"usage": {"input_tokens": 150_000, "output_tokens": 1, "service_tier": "priority"}},
    ],
    ids=["model", "tier"],
)
def test_a_call_with_no_price_is_not_free_to_a_budget(seamtap, upstream, changes):
    tap = seamtap.serve(upstream.url, config=budget(0.5))
    upstream.script = lambda call: call.reply(encode(samples.anthropic(input_tokens=150_000).whole | changes))
    assert [ANTHROPIC.post(tap).status for _ in range(3)] == [200, 200, 451]
    assert seamtap.calls(3)[0]["cost_usd"] is None


def test_a_refused_call_is_free(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config=budget(0.01))
    for script in (lambda call: call.reply(b"{}", 529), lambda call: call.stream([CHAT.failure])):
        upstream.script = script
        assert CHAT.post(tap, stream=True, text=LONG).status != 400
    upstream.script = lambda call: call.reply(CHAT.body)
    assert CHAT.post(tap).status == 200


def test_a_rules_own_reply_is_free(seamtap, upstream):
    canned = {"status": 200, "body": CHAT.whole | {"usage": None}}
    config = budget(0.01)
    config["rules"].append({"onUpstreamError": {"response": canned}})
    tap, upstream.script = seamtap.serve(upstream.url, config=config), lambda call: call.reply(b"{}", 500)
    assert [CHAT.post(tap, text=LONG).status for _ in range(2)] == [200, 200]
    assert seamtap.calls(2)[0]["cost_usd"] is None


def test_a_projects_budget_counts_its_calls_and_the_users_counts_all_at_the_users_prices(seamtap, provider):
    provider.script = lambda seen: Say("Hello.", usage=Usage(100_000, 0))  # $0.30
    save_users_config(seamtap, budget(1.1))
    enter_project(seamtap, "free", {"prices": {"*": {"input": 0, "output": 0}}})
    free = seamtap.serve(provider.url)
    enter_project(seamtap, "capped", budget(0.2))
    capped = seamtap.serve(provider.url)
    errors = [Anthropic().ask(tap, "Hi.").error for tap in (free, free, capped, capped, free, free)]
    assert [bool(error) for error in errors] == [False, False, False, True, False, True]
    assert "$0.30" in errors[3] and str(seamtap.cwd) in errors[3] and "seamtap trust" in errors[3]
    assert "$1.20" in errors[5] and "seamtap trust" not in errors[5]


def cost_of(seamtap, tap, upstream, sample, reply):
    upstream.script = lambda call: call.reply(encode(reply))
    tap.post(sample.path().replace("2.5-pro", reply.get("modelVersion", "")[7:]), sample.request())
    tap.stop()
    return seamtap.calls()[-1]


@pytest.mark.parametrize(
    ("model", "expected"),
    [("gemini-2.5-flash", 0.03603), ("gemini-3.5-flash", (100 * 1.5 + 400 * 9) / 1e6 + 3 * 0.014)],
)
def test_grounding_is_billed_by_the_prompt_or_by_the_search(seamtap, tap, upstream, model, expected):
    candidate = GEMINI.whole["candidates"][0] | {"groundingMetadata": {"webSearchQueries": ["a", "b", "c"]}}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 400}
    reply = {"candidates": [candidate], "usageMetadata": usage, "modelVersion": model}
    assert cost_of(seamtap, tap, upstream, GEMINI, reply)["cost_usd"] == pytest.approx(expected)


def test_a_declined_attempt_is_priced_by_its_own_model(seamtap, tap, upstream):
    declined = {"type": "message", "model": "claude-fable-5", "input_tokens": 100_000, "output_tokens": 2000}
    served = {"type": "fallback_message", "model": "claude-opus-4-6", "input_tokens": 100_000, "output_tokens": 1000}
    usage = {"input_tokens": 100_000, "output_tokens": 1000, "iterations": [declined, served]}
    reply = samples.anthropic("claude-opus-4-6").whole | {"usage": usage}
    assert cost_of(seamtap, tap, upstream, ANTHROPIC, reply)["cost_usd"] == pytest.approx(1.1 + 0.525)


def test_what_has_a_price_is_a_lower_bound_beside_what_has_none(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config={"prices": {"mine": {"input": 1, "output": 1}}})
    reply = samples.anthropic("mine", server_tool_use={"web_search_requests": 2}).whole
    call = cost_of(seamtap, tap, upstream, ANTHROPIC, reply)
    assert (call["cost_usd"], call["cost_basis"]) == (pytest.approx(170e-6), "lower_bound")


def test_the_total_for_people_includes_the_cache(seamtap, provider):
    provider.script = lambda seen: Say("Hello.", usage=Usage(15, 300, 100_000, 8685))
    tap = seamtap.serve(provider.url)
    Anthropic().ask(tap, "Hi.")
    tap.stop()
    for command in ("summary", "sniff summary"):
        assert "Total tokens: 109,000" in " ".join(seamtap.run(*command.split()).stdout.split())
    assert "<dt>Input</dt><dd>109k</dd>" in seamtap.run("export", "--format", "html").stdout
    assert json.loads(seamtap.run("summary", "--json").stdout)["total_tokens"] == 315


@pytest.mark.parametrize(
    ("make", "model", "asks", "minutes", "cause"),
    [
        (Chat, "gpt-5", {}, 10, "expired"),
        (Chat, "gpt-5.6", {}, 10, "unknown"),
        (Chat, "gpt-6-sol", {}, 40, "expired"),
        (Chat, "gpt-5.6", {"prompt_cache_options": {"ttl": "12h"}}, 40, "unknown"),
        (Anthropic, "claude-sonnet-4-5", {"cache_control": {"type": "ephemeral", "ttl": "1h"}}, 40, "unknown"),
    ],
)
def test_a_cache_lasts_as_long_as_its_models(seamtap, provider, make, model, asks, minutes, cause):
    usages = iter([Usage(10, 5, 50_000), Usage(50_100, 5)])
    provider.script = lambda seen: Say("Hello.", usage=next(usages))
    tap, agent = seamtap.serve(provider.url), make(stream=False)
    agent.model, agent.extra = model, asks
    agent.ask(tap, "One.")
    agent.ask(tap, "Two.")
    tap.stop()
    sql(seamtap, "UPDATE calls SET time = time - ? * 60 WHERE seq = 1", minutes)
    assert json.loads(seamtap.run("misses", "--json").stdout)["cause"] == cause
