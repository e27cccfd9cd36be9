"""Reading the tokens and web searches that a Gemini reply reports."""

from seamtap.wire.formats.common import special_tier
from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text
from seamtap.wire.model import Usage


def read_usage(body: Json) -> Usage | None:
    usage = as_object(body.get("usageMetadata"))
    if as_count(usage.get("promptTokenCount")) is None:
        return None

    def count(name: str) -> int:
        return as_count(usage.get(f"{name}TokenCount")) or 0  # Gemini leaves out a count of zero

    return Usage(
        input=max(0, count("prompt") + count("toolUsePrompt") - count("cachedContent")),
        output=count("candidates") + count("thoughts"),
        cache_read=count("cachedContent"),
        web_searches=_searches(body),
        tier=special_tier(usage.get("serviceTier"), as_text(usage.get("trafficType")).removeprefix("ON_DEMAND_")),
    )


def _searches(body: Json) -> int:
    """Counts the different queries of grounding. Sources from the web show that there was at least one."""
    groundings = [as_object(candidate.get("groundingMetadata")) for candidate in as_objects(body.get("candidates"))]
    lists = (as_list(each.get(name)) for each in groundings for name in ("webSearchQueries", "imageSearchQueries"))
    sources = (source for each in groundings for source in as_objects(each.get("groundingChunks")))
    queries = {as_text(query) for queries in lists for query in queries} - {""}
    # The tool that reads a given URL lists sources too, and is free.
    reads_urls = any("urlContextMetadata" in candidate for candidate in as_objects(body.get("candidates")))
    return len(queries) or int(not reads_urls and any("web" in source for source in sources))
