"""Expected costs are worked out here from the vendors' list prices."""

from datetime import UTC, datetime

import pytest
from genai_prices import Usage as Counts
from genai_prices.data_snapshot import get_snapshot

from seamtap.config.schema import Price
from seamtap.prices import PriceList
from seamtap.wire.model import Usage

ANTHROPIC, OPENAI, GOOGLE = (
    "https://api.anthropic.com",
    "https://api.openai.com",
    "https://generativelanguage.googleapis.com",
)
LOOPBACK = "http://127.0.0.1:9000"
SMALL = Usage(input=1000, output=100)
SONNET = 1000 * 3 + 100 * 15
GPT = 1000 * 1.25 + 100 * 10


def millionths(usage, model, origin, own=None, on=(2026, 11, 1)):
    cost = PriceList(own or {}).cost(usage, model, origin, datetime(*on, tzinfo=UTC).timestamp())
    return None if cost is None else pytest.approx(cost * 1e6)


@pytest.mark.parametrize(
    ("model", "origin", "expected"),
    [
        ("claude-sonnet-4-5-20250929", ANTHROPIC, SONNET),
        ("claude-sonnet-4-5", LOOPBACK, SONNET),
        ("anthropic/claude-sonnet-4-5", "https://gateway.example", SONNET),
        ("anthropic/claude-sonnet-4.5", "https://openrouter.ai", SONNET),
        ("GPT-5", OPENAI, GPT),
        ("gpt-5-codex", "https://chatgpt.com", GPT),
        ("models/gemini-2.5-pro", GOOGLE, GPT),
        ("my-model", ANTHROPIC, None),
        ("my-model", LOOPBACK, None),
        ("deepseek-r1:8b", LOOPBACK, None),
        *((name, LOOPBACK, None) for name in ("deepseek-r1", "kimi-k2", "mistral-nemo", "command-r", "minimax-m2")),
        ("deepseek-r1-distill-qwen-7b", LOOPBACK, None),
        ("deepseek-ai/DeepSeek-R1-0528-Qwen3-8B", "http://gpu-box:8000", None),
        ("kimi-k2.5-UD-Q4_K_XL.gguf", LOOPBACK, None),
        ("mlx-community/deepseek-v4-flash-4bit", LOOPBACK, None),
        ("mixtral-8x7b-instruct-v0.1", LOOPBACK, None),
        ("openai/gpt-oss-20b", LOOPBACK, None),
        ("ministral-8b", "https://gateway.example", 1100 * 0.1),
        ("claude-sonnet-4-5", OPENAI, None),
        ("", LOOPBACK, None),
        ("\ud83d", LOOPBACK, None),
        ("gpt-5" * 100, LOOPBACK, None),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_model_is_found_by_origin_or_by_name(model, origin, expected):
    assert millionths(SMALL, model, origin) == expected


def test_cache_reads_both_writes_and_searches():
    usage = Usage(input=10, output=20, cache_read=3000, cache_write=500, cache_write_1h=200, web_searches=2)
    expected = 10 * 3 + 20 * 15 + 3000 * 0.3 + 300 * 3.75 + 200 * 6 + 2 * 10_000
    assert millionths(usage, "claude-sonnet-4-5", ANTHROPIC) == expected


def test_cached_tokens_count_toward_the_long_context_tier():
    at_limit, past_limit = (Usage(input=count, output=10, cache_read=199_000) for count in (1000, 1001))
    assert millionths(at_limit, "gemini-2.5-pro", GOOGLE) == 1000 * 1.25 + 10 * 10 + 199_000 * 0.125
    assert millionths(past_limit, "gemini-2.5-pro", GOOGLE) == 1001 * 2.5 + 10 * 15 + 199_000 * 0.25


def test_the_price_is_that_of_the_day():
    usage = Usage(input=300_000, output=0)
    assert millionths(usage, "claude-opus-4-6", ANTHROPIC, on=(2026, 3, 1)) == 300_000 * 10
    assert millionths(usage, "claude-opus-4-6", ANTHROPIC, on=(2026, 4, 1)) == 300_000 * 5


@pytest.mark.parametrize(
    ("model", "tier", "expected"),
    [
        ("gpt-5", "priority", GPT * 2),
        ("gpt-5", "flex", GPT / 2),
        ("claude-sonnet-4-5", "batch", SONNET / 2),
        ("claude-sonnet-4-5", "fast", None),
        ("claude-sonnet-4-5", "priority", None),
        ("gpt-5", "invented", None),
    ],
)
def test_a_tier_is_priced_as_served_or_not_at_all(model, tier, expected):
    assert millionths(Usage(input=1000, output=100, tier=tier), model, LOOPBACK) == expected


def test_each_step_is_priced_by_its_own_model():
    def with_advisor(name):
        return Usage(input=1000, output=100, steps=(SMALL, Usage(input=10, output=2, model=name)))

    assert millionths(with_advisor("claude-opus-4-6"), "claude-sonnet-4-5", ANTHROPIC) == SONNET + 10 * 5 + 2 * 25
    assert millionths(with_advisor("unheard-of"), "claude-sonnet-4-5", ANTHROPIC) is None


@pytest.mark.parametrize("usage", [Usage(), Usage(input=5), Usage(output=5)])
def test_unknown_counts_have_no_cost(usage):
    assert millionths(usage, "gpt-5", OPENAI) is None


def test_own_prices_win_by_name_then_by_glob():
    own = {"gpt-*": Price(2, 2), "GPT-5": Price(1, 4), "qwen*": Price(0, 0)}
    assert millionths(SMALL, "gpt-5", OPENAI, own) == 1400
    assert millionths(SMALL, "gpt-5-2025-08-07", OPENAI, own) == 1400
    assert millionths(SMALL, "gpt-4o", OPENAI, own) == 2200
    assert millionths(SMALL, "qwen3:8b", LOOPBACK, own) == 0


def test_own_cache_and_search_prices():
    usage = Usage(input=0, output=0, cache_read=1, cache_write=110, cache_write_1h=100)
    assert millionths(usage, "m", LOOPBACK, {"m": Price(2, 9)}) == 222
    assert millionths(usage, "m", LOOPBACK, {"m": Price(2, 9, 0, 3)}) == 330
    assert millionths(usage, "m", LOOPBACK, {"m": Price(2, 9, 1, 3, 5)}) == 531
    searching = Usage(input=0, output=0, web_searches=3)
    assert millionths(searching, "m", LOOPBACK, {"m": Price(2, 9)}) is None
    assert millionths(searching, "m", LOOPBACK, {"m": Price(2, 9, web_search=10)}) == 30_000


def test_the_price_list_gets_the_path_of_the_url():
    routed = [each for each in get_snapshot().providers if each.id.startswith("huggingface_")]
    for provider in routed:
        url = f"https://me:key@router.huggingface.co/{provider.id.partition('_')[2]}/v1/chat/completions"
        for model in (each for each in provider.models if each.get_prices(datetime.now(UTC)).input_mtok):
            listed = get_snapshot().calc(
                Counts(input_tokens=1000, output_tokens=100), model.id, provider.id, None, None
            )
            assert PriceList({}).cost(Usage(1000, 100), model.id, url, 2e9) == pytest.approx(float(listed.total_price))
    assert len(routed) > 5
