"""Which strings of a Chat Completions request are no text."""

from seamtap.wire.string_maps.openai import CONTENT_STRINGS
from seamtap.wire.strings import JSON, KEEP, StringMap, keep
from seamtap.wire.view import Block

_FUNCTION: StringMap = {"name": None, "arguments": JSON}
_STRINGS: dict[str, StringMap] = {
    "tool_call": keep("id", "type") | {"function": _FUNCTION, "extra_content": {"google": keep("thought_signature")}},
    "tool_result": keep("role", "tool_call_id") | {"content": CONTENT_STRINGS},
    "frame": {"role": KEEP, "reasoning_details": KEEP, "audio": keep("id"), "function_call": _FUNCTION},
}
FIELDS = keep("model", "prompt_cache_key")


def block_strings(block: Block) -> StringMap:
    return _STRINGS.get(block.kind, CONTENT_STRINGS)
