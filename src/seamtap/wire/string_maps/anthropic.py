"""Which strings of an Anthropic request are no text."""

from typing import Any

from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.model import Block
from seamtap.wire.prompt.strings import FILE, KEEP, NAME, StringMap, by_type, keep
from seamtap.wire.string_maps.common import schema, vocabulary


def block_strings(block: Block) -> StringMap:
    return _KNOWN if block.kind == "frame" else _content


def _content(node: Any) -> StringMap:
    kind = as_text(as_object(node).get("type"))
    return _CALL if kind.endswith("tool_use") else _RESULT if kind.endswith("tool_result") else _BLOCK(node)


_KNOWN = vocabulary(
    enums="""type role clear_at media_type oversized_image status error_code stop_reason file_type ttl scope effort
        display prefix_mismatch_behavior fallbacks speed service_tier inference_geo betas anthropic_beta
        anthropic_version bill_to keep mode allowed_callers response_inclusion model version""",
    objects="""cache_control output_config output_format format task_budget thinking block_binding billing_policy
        compaction context_management edits trigger clear_at_least tool_choice tools tool tool_changes definition
        tool_references tool_configuration url_sources client_tool_results server_tool_results user_input caching
        user_location from to transformations state_changes system messages safeguards""",
    names="""name tool_name toolset_name server_name mcp_server_name allowed_tools exclude_tools clear_tool_inputs
        configs allowed_domains blocked_domains""",
    content=_content,
    input_schema=schema,
    schema=schema,
)
_KNOWN["citations"] = _KNOWN | keep("encrypted_index", "file_id")
_KNOWN["caller"] = _KNOWN | keep("tool_id")
_CALL, _RESULT = _KNOWN | keep("id"), _KNOWN | keep("tool_use_id")
_SOURCE = by_type({"base64": {"data": FILE}, "url": {"url": FILE}, "file": keep("file_id")}, _KNOWN)
_BLOCK = by_type(
    {
        "image": {"source": _SOURCE},
        "document": {"source": _SOURCE},
        "thinking": keep("signature"),
        "redacted_thinking": keep("data"),
        "web_search_result": keep("encrypted_content"),
        "advisor_redacted_result": keep("encrypted_content"),
        "encrypted_code_execution_result": keep("encrypted_stdout"),
        "compaction": keep("encrypted_content", "signature"),
        **dict.fromkeys(("container_upload", "code_execution_output", "bash_code_execution_output"), keep("file_id")),
    },
    _KNOWN,
)
FIELDS: dict[str, StringMap] = {
    **_KNOWN,
    **keep("model", "container", "fallback_credit_token", "user_profile_id", "workspace_id"),
    **dict.fromkeys(("thread", "diagnostics"), _KNOWN | keep("previous_message_id")),
    "mcp_servers": _KNOWN | keep("url", "authorization_token"),
    "resumption": _KNOWN | {"token": KEEP},
    "metadata": {"user_id": NAME},
}
