import json
import time

import pytest
from genai_prices import Usage, calc_price

from tests import samples
from tests.samples import ANTHROPIC, CHAT, SAMPLES, TOKENS, encode, tokens_of

FIELDS = (
    "id time session project agent client purpose protocol model status outcome stop_reason input_tokens output_tokens "
    "total_tokens cache_read_tokens cache_write_tokens cost_usd response_time_ms duration_ms"
)


def both_ways(tap, upstream, sample):
    upstream.script = lambda call: call.reply(sample.body)
    sample.post(tap)
    upstream.script = lambda call: call.stream(sample.events)
    sample.post(tap, stream=True)


def test_a_streamed_call_is_recorded_as_the_same_call_unstreamed(seamtap, tap, upstream):
    for sample in SAMPLES:
        both_ways(tap, upstream, sample)
    calls = seamtap.calls(8)
    for sample, *pair in zip(SAMPLES, calls[::2], calls[1::2], strict=True):
        price = calc_price(Usage(input_tokens=140, cache_read_tokens=40, output_tokens=30), sample.model).total_price
        for call in pair:
            assert set(FIELDS.split()) <= set(call)
            assert (call["protocol"], call["model"]) == (sample.protocol, sample.model)
            assert (call["status"], call["outcome"], tokens_of(call)) == (200, "complete", TOKENS)
            assert call["cost_usd"] == pytest.approx(float(price))
            assert 0 < call["response_time_ms"] <= call["duration_ms"]
        assert pair[0]["stop_reason"] == pair[1]["stop_reason"] is not None


def test_each_kind_of_cache_write_and_a_long_context_have_their_price(seamtap, tap, upstream):
    split = {"ephemeral_5m_input_tokens": 1000, "ephemeral_1h_input_tokens": 2000}
    both_ways(tap, upstream, samples.anthropic(cache_creation_input_tokens=3000, cache_creation=split))
    both_ways(tap, upstream, samples.anthropic(cache_read_input_tokens=250_000))
    written = 100 * 3 + 40 * 0.3 + 1000 * 3.75 + 2000 * 6 + 30 * 15
    long = 100 * 6 + 250_000 * 0.6 + 30 * 22.5
    calls = seamtap.calls(4)
    assert [call["cost_usd"] * 1e6 for call in calls] == pytest.approx([written, written, long, long])
    assert [call["cache_write_tokens"] for call in calls[:2]] == [3000, 3000]


def test_a_fast_or_priority_call_is_never_priced_as_standard(seamtap, tap, upstream):
    standard = [samples.anthropic("claude-opus-4-6"), samples.chat(), samples.responses()]
    dearer = [
        samples.anthropic("claude-opus-4-6", speed="fast"),
        samples.chat(service_tier="priority"),
        samples.responses(service_tier="priority"),
    ]
    for sample in standard + dearer:
        both_ways(tap, upstream, sample)
    costs = [call["cost_usd"] for call in seamtap.calls(12)]
    assert costs[::2] == costs[1::2]
    assert all(cost is None or cost > usual for usual, cost in zip(costs[:6], costs[6:], strict=True))


def test_what_is_unknown_is_null(seamtap, tap, upstream):
    upstream.script = lambda call: call.stream([*CHAT.events[1:3], CHAT.events[-1]])
    CHAT.post(tap, stream=True)
    both_ways(tap, upstream, samples.anthropic("my-model"))
    no_usage, no_price, _ = seamtap.calls(3)
    assert no_usage["outcome"] == "complete"
    assert {no_usage[name] for name in (*TOKENS, "cache_write_tokens")} == {None}
    assert (no_usage["cost_basis"], no_price["cost_basis"]) == ("estimate", None)
    assert (tokens_of(no_price), no_price["cost_usd"]) == (TOKENS, None)


def test_the_configs_prices_are_used(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config={"prices": {"my-model": {"input": 1, "output": 4}}})
    both_ways(tap, upstream, samples.anthropic("my-model"))
    assert seamtap.calls(2)[0]["cost_usd"] == pytest.approx((140 + 30 * 4) / 1e6)


def test_response_time_runs_to_the_first_token_not_the_first_event(seamtap, tap, upstream):
    def thinks_first(call):
        call.begin_stream()
        for chunk in (ANTHROPIC.events[0], b"".join(ANTHROPIC.events[1:3])):
            call.chunk(chunk)
            time.sleep(0.4)
        call.chunk(b"".join(ANTHROPIC.events[3:]))
        call.chunk(b"")

    upstream.script = thinks_first
    ANTHROPIC.post(tap, stream=True)
    (call,) = seamtap.calls(1)
    assert 395 <= call["response_time_ms"] < call["duration_ms"]


def test_the_harness_and_its_session_are_named(seamtap, tap):
    ANTHROPIC.post(tap, headers={"user-agent": "claude-cli/2.1.0", "x-claude-code-session-id": "one"})
    samples.RESPONSES.post(tap, headers={"user-agent": "codex_exec/0.1.0", "session-id": "two"})
    for _ in range(2):
        CHAT.post(tap, headers={"user-agent": "my-agent/1.0 (x)"})
    claude, codex, other, again = ((call["client"], call["session"]) for call in seamtap.calls(4))
    assert (claude, codex, other[0], again) == (("claude-code", "one"), ("codex", "two"), "my-agent", other)


def test_other_paths_are_recorded_and_kept_out_of_the_sums(seamtap, tap, upstream):
    both_ways(tap, upstream, ANTHROPIC)
    seamtap.calls(2)
    upstream.script = lambda call: call.reply(encode({"input_tokens": 7777, "usage": {"prompt_tokens": 7777}}))
    for path in ("/v1/messages/count_tokens", "/v1/embeddings", "/v1beta/models/gemini-2.5-pro:countTokens"):
        tap.post(path, ANTHROPIC.request())
    tap.request("GET", "/v1/models")
    assert len(seamtap.calls(6)) == 6
    summary = json.loads(seamtap.run("summary", "--json").stdout)
    assert (summary["calls"], summary["input_tokens"], summary["output_tokens"]) == (2, 200, 60)


def test_with_nothing_recorded_each_command_says_how_to_record(seamtap):
    for command in ("log", "show", "summary"):
        assert "seamtap run" in seamtap.run(command).stderr
