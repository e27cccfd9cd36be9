"""The less usual ways in which providers tell what a call used."""

from datetime import UTC, datetime

import pytest

from seamtap.prices import PriceList
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.sse import Event


def test_openais_12_hour_cache_writes_cost_twice_the_input():
    details = {"cache_write_tokens": 300, "cache_write_tokens_details": {"ttl_12h_tokens": 200, "ttl_30m_tokens": 100}}
    body = {"usage": {"input_tokens": 310, "output_tokens": 0, "input_tokens_details": details}}
    usage, at = FORMATS["openai-responses"].reply(body).usage, datetime(2026, 12, 1, tzinfo=UTC).timestamp()
    cost = PriceList({}).cost(usage, "gpt-6.2-astra", "https://api.openai.com", at)
    assert cost * 1e6 == pytest.approx(10 * 8 + 100 * 10 + 200 * 16)


def test_reading_a_page_is_no_web_search():
    items = [{"type": "web_search_call", "action": {"type": kind}} for kind in ("search", "open_page", "find_in_page")]
    body = {"output": items, "usage": {"input_tokens": 1, "output_tokens": 1}}
    assert FORMATS["openai-responses"].reply(body).usage.web_searches == 1


def test_an_unspecified_tier_is_the_standard_one():
    usage = {"promptTokenCount": 1, "serviceTier": "unspecified", "trafficType": "TRAFFIC_TYPE_UNSPECIFIED"}
    assert FORMATS["gemini"].reply({"usageMetadata": usage}).usage.tier is None


def test_a_streamed_summary_of_reasoning_is_kept_whole():
    deltas = [{"reasoning_details": [{"type": "reasoning.summary", "index": 0, "summary": text}]} for text in "ab"]
    body = FORMATS["openai-chat"].assemble([Event.of({"choices": [{"delta": delta}]}) for delta in deltas])
    assert body["choices"][0]["message"]["reasoning_details"][0]["summary"] == "ab"
