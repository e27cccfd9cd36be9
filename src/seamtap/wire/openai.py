"""What OpenAI's two formats share."""

from typing import Any

from seamtap.wire.format import Format, other, special_tier
from seamtap.wire.jsonio import Json, as_count, as_object, as_text
from seamtap.wire.view import Block, Role, Usage

_ROLES: dict[str, Role] = {"assistant": "assistant", "system": "system", "developer": "system"}


class OpenAI(Format):
    protocol = "openai"
    vendor = "https://api.openai.com"
    cache_lifetimes = (300, 12 * 3600)

    def error_body(self, status: int, message: str) -> Json:
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}


def role_of(message: Json) -> Role:
    return _ROLES.get(as_text(message.get("role")), "user")


def content_block(node: Any) -> Block:
    part = as_object(node)
    match part.get("type"):
        case "text" | "input_text" | "output_text":
            return Block("text", node, as_text(part.get("text")))
        case "image_url" | "input_image":
            url = part.get("image_url")
            return Block("media", node, url=as_text(as_object(url).get("url", url)) or None)
        case "input_audio" | "input_file" | "file":
            return Block("media", node)
    return other(node)


def read_usage(body: Json, input_name: str, output_name: str, web_searches: int = 0) -> Usage | None:
    usage = as_object(body.get("usage")) or as_object(as_object(body.get("x_groq")).get("usage"))
    prompt, output = as_count(usage.get(input_name)), as_count(usage.get(output_name))
    if prompt is None and output is None:
        return None
    details = as_object(usage.get(f"{input_name}_details"))
    read = as_count(details.get("cached_tokens")) or as_count(usage.get("prompt_cache_hit_tokens")) or 0
    written = as_count(details.get("cache_write_tokens")) or 0
    reasoning = as_count(as_object(usage.get(f"{output_name}_details")).get("reasoning_tokens")) or 0
    if prompt is not None and output is not None and usage.get("total_tokens") == prompt + output + reasoning:
        output += reasoning  # xAI counts reasoning apart, as its total shows
    return Usage(
        input=None if prompt is None else max(0, prompt - read - written),
        output=output,
        cache_read=read,
        cache_write=written,
        cache_write_1h=as_count(as_object(details.get("cache_write_tokens_details")).get("ttl_12h_tokens")) or 0,
        web_searches=web_searches,
        tier=special_tier(body.get("service_tier")),
    )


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
