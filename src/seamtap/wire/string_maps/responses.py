"""Which strings of a Responses request are no text."""

from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.model import Block
from seamtap.wire.prompt.strings import ENUM, JSON, KEEP, NAME, ByName, StringMap, keep
from seamtap.wire.string_maps import openai
from seamtap.wire.string_maps.openai import CONTENT, KNOWN, MEDIA, TOOL

_ITEM: dict[str, StringMap] = {
    **KNOWN,
    **keep("id", "call_id", "approval_request_id", "container_id", "file_id", "video_id"),
    **dict.fromkeys(("pending_safety_checks", "acknowledged_safety_checks"), keep("id", "code")),
    **dict.fromkeys(("output", "summary"), CONTENT),
    "caller": KNOWN | keep("caller_id"),
}
_ITEMS_WITH_IDS = ("_call", "_output", "_request", "_response", "item_reference", "_tools")
_OWN: dict[str, dict[str, StringMap]] = {
    **{kind: {"arguments": JSON} for kind in ("function_call", "mcp_call", "mcp_approval_request")},
    **dict.fromkeys(("reasoning", "compaction", "compaction_summary"), keep("encrypted_content")),
    **{kind: {} for kind in ("agent_message", "configuration_update", "compaction_trigger", "current_time_reminder")},
    "reasoning_deadline": {"reason": ENUM},
    "image_generation_call": keep("result"),
    "video_read_call_output": {"output": KNOWN | {"audio": MEDIA, "frames": MEDIA}},
    "program": keep("fingerprint"),
}
_ITEMS = {kind: _ITEM | own for kind, own in _OWN.items()}
FIELDS: dict[str, StringMap] = {
    **openai.FIELDS,
    **keep("previous_response_id", "conversation"),
    "background_options": KNOWN | keep("continuation_id"),
    "prompt_cache_options": KNOWN | keep("comparison_response_id"),
    "storage_routing": keep("routing_key"),
    "prompt": {"id": KEEP, "version": KEEP, "variables": ByName(CONTENT)},
    "client_metadata": NAME,  # Codex's copy of its headers, settings included
}


def block_strings(block: Block) -> StringMap:
    if block.kind == "tool":
        return TOOL if isinstance(block.node, list) else _ITEM
    kind = as_text(as_object(block.node).get("type"))
    # Where nobody knows an item, what it calls `id` may be anything.
    return _ITEMS.get(kind) or (_ITEM if block.kind == "frame" or kind.endswith(_ITEMS_WITH_IDS) else CONTENT)
