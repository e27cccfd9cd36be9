"""Which strings of a Responses request are no text."""

from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.string_maps.openai import CONTENT_STRINGS
from seamtap.wire.strings import JSON, StringMap, by_type, keep
from seamtap.wire.view import Block

_IDS = keep("type", "role", "id", "call_id", "approval_request_id", "container_id")
_ITEMS_WITH_IDS = ("_call", "_output", "_request", "_response", "_reference", "_tools")
_TOOL_STRINGS = by_type({"mcp": keep("server_url", "authorization", "headers")})
_ITEM_STRINGS: dict[str, dict[str, StringMap]] = {
    "function_call": {"arguments": JSON},
    "image_generation_call": keep("result"),
    "program": keep("fingerprint"),
    "compaction": keep("encrypted_content"),
    "compaction_summary": keep("encrypted_content"),
    "agent_message": {"content": by_type({"encrypted_content": keep("encrypted_content")})},
    "additional_tools": {"tools": _TOOL_STRINGS},
}
FIELDS = keep("model", "prompt_cache_key", "previous_response_id", "conversation")


def block_strings(block: Block) -> StringMap:
    if isinstance(block.node, list):
        return _TOOL_STRINGS
    own = _ITEM_STRINGS.get(kind := as_text(as_object(block.node).get("type")), {})
    if block.kind == "other" and not own and not kind.endswith(_ITEMS_WITH_IDS):
        return CONTENT_STRINGS  # nobody knows it, so what it calls `id` may be anything
    return CONTENT_STRINGS(block.node) or _IDS | {"output": CONTENT_STRINGS} | own
