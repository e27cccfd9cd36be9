"""What OpenAI's two formats share."""

from typing import Any

from seamtap.wire.format import Format
from seamtap.wire.formats.common import other, special_tier
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text, json_text
from seamtap.wire.model import Block, Role, ToolCall, Usage
from seamtap.wire.origins import OPENAI

_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system", "developer": "system"}
# OpenAI's name first, then those of DeepSeek, Mistral, and gateways in front of Anthropic.
_CACHE_READS = ("cached_tokens", "prompt_cache_hit_tokens", "num_cached_tokens", "cache_read_input_tokens")
_CACHE_WRITES = ("cache_write_tokens", "cache_creation_input_tokens")


class OpenAI(Format):
    protocol = "openai"
    vendor = OPENAI

    def with_text(self, block: Block, text: str) -> Block:
        key = "refusal" if block.node.get("type", "refusal") == "refusal" else "text"
        return Block("text", block.node | {key: text}, text)

    def error_body(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def role_of(message: Json) -> Role:
    return _ROLES.get(as_text(message.get("role")), "user")


def function_of(call: ToolCall) -> Json:
    return {"name": call.name, "arguments": json_text(call.input)}


def content_block(node: Any) -> Block:
    part = as_object(node)
    match part.get("type"):
        case "text" | "input_text" | "output_text":
            return Block("text", node, as_text(part.get("text")))
        case "refusal":
            return Block("text", node, as_text(part.get("refusal")))
        case "image_url" | "input_image":
            url = part.get("image_url")
            return Block("media", node, url=as_text(as_object(url).get("url", url)) or None)
        case "input_audio" | "input_file" | "file":
            return Block("media", node)
    return other(node)


def read_usage(body: Json, input_name: str, output_name: str) -> Usage | None:
    # Groq and Moonshot have places of their own, and the usual one may hold the zeros that opened the stream.
    holders = (body, as_object(body.get("x_groq")), *as_objects(body.get("choices"))[:1])
    usage = max(
        (as_object(holder.get("usage")) for holder in holders),
        key=lambda counts: _count(counts, input_name) + _count(counts, output_name),
    )
    prompt, output = as_count(usage.get(input_name)), as_count(usage.get(output_name))
    if prompt is None and output is None:
        return None
    details = as_object(usage.get(f"{input_name}_details") or usage.get("prompt_token_details"))
    read = _count(details, *_CACHE_READS) or _count(usage, *_CACHE_READS)
    written = _count(details, *_CACHE_WRITES) or _count(usage, *_CACHE_WRITES)
    reasoning = _count(as_object(usage.get(f"{output_name}_details")) or usage, "reasoning_tokens")
    if prompt is not None and output is not None and usage.get("total_tokens") == prompt + output + reasoning:
        output += reasoning  # xAI counts reasoning apart, as its total shows
    if prompt is not None and read <= prompt:  # else the count plainly leaves the cache out already
        prompt = max(0, prompt - read - written)
    searches = _count(as_object(usage.get("server_tool_use")), "web_search_requests")
    return Usage(
        input=prompt,
        output=output,
        cache_read=read,
        cache_write=written,
        cache_write_1h=_count(as_object(details.get("cache_write_tokens_details")), "ttl_12h_tokens"),
        web_searches=searches or _count(usage, "num_search_queries"),
        tier=special_tier(body.get("service_tier")),
    )


def _count(counts: Json, *names: str) -> int:
    return next(filter(None, (as_count(counts.get(name)) for name in names)), 0)


def write_usage(usage: Usage, input_name: str, output_name: str) -> Json:
    prompt = (usage.input or 0) + usage.cache_read + usage.cache_write
    written = {"cache_write_tokens": usage.cache_write} if usage.cache_write else {}
    return {
        input_name: prompt,
        output_name: usage.output or 0,
        "total_tokens": prompt + (usage.output or 0),
        f"{input_name}_details": {"cached_tokens": usage.cache_read, **written},
        f"{output_name}_details": {"reasoning_tokens": 0},
    }
