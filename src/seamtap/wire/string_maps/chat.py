"""Which strings of a Chat Completions request are no text."""

from seamtap.wire.model import Block
from seamtap.wire.prompt.strings import JSON, KEEP, StringMap, keep
from seamtap.wire.string_maps.openai import CONTENT, KNOWN, TOOL

_FUNCTION = KNOWN | {"arguments": JSON}
_BLOCKS: dict[str, StringMap] = {
    "tool": TOOL,
    "tool_call": KNOWN | {"id": KEEP, "function": _FUNCTION, "extra_content": {"google": keep("thought_signature")}},
    "tool_result": KNOWN | keep("tool_call_id"),
    # A message's `name` is that of a person.
    "frame": KNOWN | {"name": None, "reasoning_details": KEEP, "audio": keep("id"), "function_call": _FUNCTION},
}


def block_strings(block: Block) -> StringMap:
    return _BLOCKS.get(block.kind, CONTENT)
