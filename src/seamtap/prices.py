"""Usage to dollars. A price that is not known gives None, never 0 or a guess.

The built-in prices are those of the installed genai-prices, which is imported on first use and never goes online.
"""

import re
from collections.abc import Mapping
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from msgspec.structs import replace

from seamtap.config.schema import Price
from seamtap.wire.http.urls import is_loopback, origin_of
from seamtap.wire.model import Usage, undated

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_LONGEST_NAME = 256  # a model's name comes from the wire, and is matched against patterns and remembered
_BILLED_BY_THE_PROMPT = re.compile(r"gemini-[12]\.")  # later ones are billed for each search
# What the names of downloaded weights hold: a tag, a size, a quantization, or the mark of a model made from another.
_DOWNLOADED = re.compile(
    r":(?!\d+$)|(?<![a-z\d])(\d+x|[ae])?\d+(\.\d+)?b\b|\b(i?q\d(_\w+)?|[a-z]*fp\d+|b?f16|int\d|\d-?bit|w\da\d+)\b"
    r"|gguf|mlx|awq|gptq|exl\d|distill|abliterated|uncensored|qwen|llama|\blora\b"
)

# Families whose weights are published, which a server on the user's machine gives the vendor's own name.
_OPEN_WEIGHTS = re.compile(r"deepseek-[rv]\d|kimi|minimax|glm|[sx]tral|command-|gemma|gpt-oss|\bphi")


class PriceList:
    def __init__(self, own: Mapping[str, Price]) -> None:
        self._own = {name.lower(): price for name, price in own.items()}

    def __contains__(self, model: str) -> bool:
        """Whether the user gave this model a price."""
        return self._own_price(model.lower()) is not None

    def cost(self, usage: Usage, model: str, url: str, at: float) -> float | None:
        """What a call to this URL cost, at the prices of its time (seconds since the epoch)."""
        model = (usage.model or model).lower()
        if usage.steps:
            costs = [self.cost(step, model, url, at) for step in usage.steps]
            return None if None in costs else sum(filter(None, costs), 0.0)
        if usage.input is None or usage.output is None or len(model) > _LONGEST_NAME:
            return None
        if usage.web_searches > 1 and _BILLED_BY_THE_PROMPT.search(model):
            usage = replace(usage, web_searches=1)
        if price := self._own_price(model):
            return _own_cost(usage, price)
        rates = _built_in_rates(model, _address(url), usage.tier, datetime.fromtimestamp(at, UTC))
        return _built_in_cost(usage, rates) if rates else None

    def _own_price(self, model: str) -> Price | None:
        matching = (price for glob, price in self._own.items() if fnmatchcase(model, glob))
        return self._own.get(model) or self._own.get(undated(model)) or next(matching, None)


def _address(url: str) -> str:
    """Without the user part, which would hide the host, and the query, which may hold a key."""
    return origin_of(url) + urlsplit(url).path


def _own_cost(usage: Usage, price: Price) -> float | None:
    if usage.file_searches or (usage.web_searches and price.web_search is None):
        return None
    read = price.input if price.cache_read is None else price.cache_read
    write = price.input if price.cache_write is None else price.cache_write
    write_1h = write if price.cache_write_1h is None else price.cache_write_1h
    lasting = min(usage.cache_write_1h, usage.cache_write)
    millionths = (
        (usage.input or 0) * price.input
        + (usage.output or 0) * price.output
        + usage.cache_read * read
        + (usage.cache_write - lasting) * write
        + lasting * write_1h
        + usage.web_searches * (price.web_search or 0) * 1000
    )
    return millionths / 1e6


def _built_in_cost(usage: Usage, rates: "ModelPrice") -> float | None:
    import genai_prices

    if usage.web_searches and rates.web_searches_kcount is None:
        return None
    if usage.file_searches and rates.storage_searches_kcount is None:
        return None
    if usage.cache_write_1h and rates.cache_write_mtok and rates.cache_write_1h_mtok is None:
        rates = _with_lasting_writes(rates)
    counts = genai_prices.Usage(
        input_tokens=(usage.input or 0) + usage.cache_read + usage.cache_write,  # its count includes the cache
        output_tokens=usage.output,
        cache_read_tokens=usage.cache_read,
        cache_write_tokens=usage.cache_write,
        cache_write_1h_tokens=min(usage.cache_write_1h, usage.cache_write),
        web_searches=usage.web_searches,
        storage_searches=usage.file_searches,
    )
    try:
        return float(rates.calc_price(counts)["total_price"])
    except ValueError:  # the model is priced by something that these counts do not tell
        return None


def _with_lasting_writes(rates: "ModelPrice") -> "ModelPrice":
    """Both Anthropic and OpenAI charge twice the price of input, which the list leaves out for OpenAI."""
    from genai_prices.types import ModelPrice, Tier, TieredPrices

    price = rates.input_mtok
    if isinstance(price, TieredPrices):
        price = TieredPrices(2 * price.base, [Tier(tier.start, 2 * tier.price) for tier in price.tiers])
    elif price:
        price *= 2
    return ModelPrice(**vars(rates) | {"cache_write_1h_mtok": price})


def _built_in_rates(model: str, url: str, tier: str | None, when: datetime) -> "ModelPrice | None":
    found = _find_model(model, url)
    if found is None:
        return None
    provider, info = found
    context = None
    if tier:
        # Asked for a tier that it lacks, genai-prices answers with the standard rate. A reseller's tiers are its own.
        variants = (info.price_variants or []) if any(info is each for each in provider.models) else []
        current = (each for each in variants if each.constraint is None or each.constraint.active(when))
        context = next((each.when for each in current if list(each.when.values()) == [tier]), None)
        if context is None:
            return None
    rates = info.get_prices(when, context)
    return rates if rates.input_mtok is not None or model.endswith(":free") else None


@lru_cache(maxsize=256)  # the library's own lookups remember every name for good
def _find_model(model: str, url: str) -> "tuple[Provider, ModelInfo] | None":
    from genai_prices.data_snapshot import get_snapshot

    providers = get_snapshot().providers
    candidates = [each for each in providers if re.match(each.api_pattern, url)]
    # The list matches names by their start, and `deepseek-r1-distill-qwen-7b` on the user's machine is not R1.
    is_doubtful = not candidates and (_DOWNLOADED.search(model) or (is_loopback(url) and _OPEN_WEIGHTS.search(model)))
    for name in dict.fromkeys([model, model.rpartition("/")[2]]):  # gateways put the vendor first: `openai/gpt-5`
        for provider in candidates or [
            each for each in providers if each.model_match and each.model_match.is_match(name)
        ]:
            info = provider.find_model(name, all_providers=providers)
            if info and (not is_doubtful or (name == info.id.lower() and not is_loopback(url))):
                return provider, info
    return None
