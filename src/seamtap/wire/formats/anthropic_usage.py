"""The tokens of an Anthropic reply, which may have taken several runs of several models."""

from msgspec.structs import replace

from seamtap.wire.formats.common import special_tier
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text
from seamtap.wire.model import Usage

_INPUT_COUNTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
# A refusal before any output is free but in these categories, by Anthropic's page "Refusals and fallback pricing".
_BILLED_REFUSALS = ("bio", "frontier_llm", "reasoning_extraction")


def updated_usage(usage: Json, update: Json) -> Json:
    """Applies a `message_delta`'s counts, which are totals. No prompt is empty, so zeros alone mean "as before"."""
    counts_input = any(update.get(name) for name in _INPUT_COUNTS)
    return usage | {
        name: count
        for name, count in update.items()
        if count or usage.get(name) is None or (count == 0 and counts_input and name in _INPUT_COUNTS)
    }


def serving_model(body: Json) -> str | None:
    fallbacks = _iterations(body, "fallback_message")
    return as_text((fallbacks[-1] if fallbacks else body).get("model")) or None


def read_usage(body: Json) -> Usage | None:
    if not (usage := as_object(body.get("usage"))):
        return None
    tier = special_tier(usage.get("speed"), usage.get("service_tier"))
    searches = as_count(as_object(usage.get("server_tool_use")).get("web_search_requests")) or 0
    own = replace(_counts(usage, tier), web_searches=searches)
    # The top-level counts leave out compaction, advisors and the attempts of other models, which are billed on top.
    compactions = [_counts(step, tier) for step in _iterations(body, "compaction")]
    advisors = [_counts(step, None) for step in _iterations(body, "advisor_message")]
    declined = [_counts(step, tier) for step in _billed_declined_attempts(body)]
    details = as_object(body.get("stop_details"))
    is_free = details.get("type") == "refusal" and own.output == 0 and details.get("category") not in _BILLED_REFUSALS
    steps = (Usage(0, 0) if is_free else own, *compactions, *advisors, *declined)
    if steps == (own,):
        return own
    names = ("input", "output", "cache_read", "cache_write", "cache_write_1h")
    sums = {name: sum(getattr(step, name) or 0 for step in (own, *compactions)) for name in names}
    return replace(own, steps=steps, **sums)


def _billed_declined_attempts(body: Json) -> list[Json]:
    attempts = _iterations(body, "message", "fallback_message")
    declined = [step for step in attempts if step.get("model") not in (None, attempts[-1].get("model"))]
    models = [step.get("model") for step in declined]
    models = [model for place, model in enumerate(models) if model not in models[:place]]
    # Each model that declined has one block, in order. Its name there may be an alias.
    handovers = (node for node in as_objects(body.get("content")) if node.get("type") == "fallback")
    categories = (as_object(node.get("trigger")).get("category") for node in handovers)
    billed = [model for model, category in zip(models, categories, strict=False) if category in _BILLED_REFUSALS]
    billed += [step["model"] for step in declined if step.get("output_tokens")]
    return [step for step in declined if step["model"] in billed]


def _iterations(body: Json, *kinds: str) -> list[Json]:
    return [step for step in as_objects(as_object(body.get("usage")).get("iterations")) if step.get("type") in kinds]


def _counts(usage: Json, tier: str | None) -> Usage:
    return Usage(
        input=as_count(usage.get("input_tokens")),
        output=as_count(usage.get("output_tokens")),
        cache_read=as_count(usage.get("cache_read_input_tokens")) or 0,
        cache_write=as_count(usage.get("cache_creation_input_tokens")) or 0,
        cache_write_1h=as_count(as_object(usage.get("cache_creation")).get("ephemeral_1h_input_tokens")) or 0,
        tier=tier,
        model=as_text(usage.get("model")) or None,
    )
