"""Which strings of an Anthropic request are no text."""

from typing import Any

from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.strings import KEEP, StringMap, by_type, keep
from seamtap.wire.view import Block

_SOURCE = by_type(
    {
        "base64": keep("data", "media_type"),
        "url": keep("url"),
        "file": keep("file_id"),
        "content": {"content": lambda node: _strings(node)},
    }
)
_BLOCK_STRINGS = by_type(
    {
        "text": {"text": None, "citations": keep("encrypted_index", "file_id")},
        "image": {"source": _SOURCE},
        "document": {"source": _SOURCE},
        "web_search_result": keep("encrypted_content"),
        "web_fetch_result": {"content": lambda node: _strings(node)},
        "advisor_redacted_result": keep("encrypted_content"),
        "encrypted_code_execution_result": keep("encrypted_stdout"),
        "compaction": keep("encrypted_content", "signature"),
        "container_upload": keep("file_id"),
    }
)
FIELDS = keep("model", "container", "fallback_credit_token") | {
    "mcp_servers": keep("url", "authorization_token"),
    "resumption": keep("token"),
    "thread": keep("previous_message_id"),
}


def block_strings(block: Block) -> StringMap:
    return _strings


def _strings(node: Any) -> StringMap:
    kind = as_text(as_object(node).get("type"))
    if kind.endswith("tool_use"):
        return {"type": KEEP, "id": KEEP, "caller": keep("tool_id"), "name": None, "input": None}
    if kind.endswith("tool_result"):
        return {"type": KEEP, "tool_use_id": KEEP, "caller": keep("tool_id"), "content": _strings}
    return _BLOCK_STRINGS(node)
