"""What is known of models by their names."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from seamtap.config.providers import Limits, Provider, overlay
from seamtap.translate.target import WIRE_FORMATS, Target
from seamtap.wire.http.urls import is_loopback

# Every row that matches counts, the later over the earlier. A family's first row describes its newest models.
_MODELS: list[tuple[str, Limits]] = [
    (
        r"claude",
        Limits("anthropic", None, 128_000, "effort", ("low", "medium", "high", "xhigh", "max"), sampling="none"),
    ),
    (r"claude-(opus-5[-.][5-9]|(fable|mythos)-5[-.][1-9])\b", Limits(forced_tools=False)),
    (r"claude-(3|\w+-4)", Limits(system_messages=False)),
    (r"claude-opus-4[-.][78]", Limits(efforts=("none", "low", "medium", "high", "xhigh", "max"))),
    (r"claude-\w+-4[-.]6", Limits(efforts=("none", "low", "medium", "high", "max"), sampling="one")),
    (r"claude-sonnet-4|claude-haiku", Limits(max_output=64_000)),
    (r"claude-(3|\w+-4([-.][015]\b|-20|$))", Limits(max_output=64_000, reasoning="budget", sampling="one")),
    (r"claude-(3|\w+-4([-.][01]\b|-20|$))", Limits(json_schema=False)),
    (r"claude-opus-4([-.][01]\b|-20|$)", Limits(max_output=32_000)),
    (r"claude-3[-.]5", Limits(max_output=8192, reasoning="none")),
    (r"claude-3-[a-z]", Limits(max_output=4096, reasoning="none")),
    (r"^(gpt-\d|o\d|codex-)", Limits("openai", None, 128_000, "effort", ("low", "medium", "high"), sampling="none")),
    (r"^gpt-([6-9]|5\.[2-9])", Limits(efforts=("low", "medium", "high", "xhigh"))),
    (r"^gpt-5\.[2-9](?!.*(codex|pro))", Limits(efforts=("none", "low", "medium", "high", "xhigh"))),
    (r"^gpt-5\.1(?!.*codex)", Limits(efforts=("none", "low", "medium", "high"))),
    (r"^gpt-5(-mini|-nano)?(-20|$)", Limits(efforts=("minimal", "low", "medium", "high"))),
    (r"^gpt-.*-pro", Limits(efforts=("high",))),
    (r"^(o\d|codex-)", Limits(max_output=100_000)),
    (r"^gpt-[34]", Limits(max_output=4096, reasoning="none", sampling="all")),
    (r"^gpt-4o|^gpt-.*-chat", Limits(max_output=16_384, reasoning="none")),
    (r"^gpt-4\.1", Limits(max_output=32_768)),
    (r"^gpt-oss", Limits(reasoning="effort", images=False)),
    (r"^gemini", Limits("google", None, 65_536, "effort", ("low", "high"))),
    (r"^gemini-3(\.1)?-flash", Limits(efforts=("minimal", "low", "medium", "high"))),
    (r"^gemini-3\.(1-pro|[2-9])", Limits(efforts=("low", "medium", "high"))),
    (r"^gemini-2\.5", Limits(reasoning="budget", efforts=("low", "medium", "high"), min_budget=0, max_budget=24_576)),
    (r"^gemini-2\.5-pro", Limits(min_budget=128, max_budget=32_768)),
    (r"^gemini-(1|2\.0)", Limits(max_output=8192, reasoning="none")),
    (r"deepseek|kimi", Limits(reasoning_content=True)),
    (r"^deepseek-(chat|reasoner|r1|v3)", Limits(images=False)),
    (r"^kimi-k2\.[5-9]", Limits(sampling="none")),
    (r"^kimi-k2(-0|-instruct|-turbo|:|$)", Limits(reasoning="none", reasoning_content=False)),
    (r"qwen[\d.]*-coder|llama-?[34]", Limits(reasoning="none")),
    (r"(mi[sx]|minis|magis|codes|devs|pix)tral", Limits(reasoning="none", mistral_history=True)),
]
_GEMINI_WINDOW = 1_048_576  # genai-prices has none for the Pro models


def target_for(provider: Provider, model: str) -> Target:
    """Describes a model at a provider. The first call imports genai-prices, which takes about 0.2 s."""
    assert provider.url and provider.format, "as `config.providers.resolve` gives it"
    name = model.lower()
    own = [limits for glob, limits in provider.models.items() if fnmatchcase(name, glob.lower())]
    exact = [limits for glob, limits in provider.models.items() if glob.lower() == name]
    limits = overlay(_built_in_limits(name, provider.url), *own, *exact)
    return Target(WIRE_FORMATS[provider.format], model, provider.url, provider.quirks, limits)


@lru_cache(256)
def _built_in_limits(model: str, url: str) -> Limits:
    name = model.rpartition("/")[2][:256]
    limits = overlay(Limits(), *(row for pattern, row in _MODELS if re.search(pattern, name)))
    # An open model on the user's own machine has whatever window its server was started with.
    window = None if is_loopback(url) and not limits.vendor else _listed_window(model[:256], name, url)
    return overlay(limits, Limits(context_window=window or (_GEMINI_WINDOW if limits.vendor == "google" else None)))


def _listed_window(model: str, name: str, url: str) -> int | None:
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    asked = [(each, model) for each in providers if re.match(each.api_pattern, url)]
    asked += [(each, name) for each in providers if each.model_match and each.model_match.is_match(name)]
    found = (provider.find_model(its_name, all_providers=providers) for provider, its_name in asked)
    return next((info.context_window for info in found if info and info.context_window), None)
