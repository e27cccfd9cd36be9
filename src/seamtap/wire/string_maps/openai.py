"""Which strings are no text, in what OpenAI's two formats share."""

from collections.abc import Callable
from typing import Any

from seamtap.wire.prompt.strings import ENUM, FILE, KEEP, NAME, StringMap, by_type, keep
from seamtap.wire.string_maps.common import schema, vocabulary

KNOWN = vocabulary(
    enums="""type role status phase detail format syntax mode ttl model modalities voice verbosity service_tier include
        truncation tool_choice function_call effort reasoning_effort context generate_summary prompt_cache_retention
        search_context_size search_content_types cyber completion_window context_compression execution button
        allowed_callers ranker environment connector_id require_approval memory_limit action background complexity
        input_fidelity moderation output_format response_format quality size style media_type deadline
        moderation_stage encoding_format""",
    objects="""function functions custom grammar json_schema audio policy input output prediction prompt_cache_options
        prompt_cache_breakpoint cache_control web_search_options user_location access_programs context_management
        image text thinking filters ranking_options always never svg experimental persistent add replace remove
        reference actions operation outcome sources results outputs error moderation_details""",
    names="name namespace server_label tool_names allowed_domains keys",
    **keep("file_ids", "vector_store_ids"),
    **dict.fromkeys(("parameters", "schema", "input_schema", "output_schema"), schema),
    tools=lambda node: TOOL(node),
    definition=lambda node: TOOL(node) or NAME,  # of a tool, or a grammar
    content=lambda node: CONTENT(node),
)
MEDIA: dict[str, StringMap] = KNOWN | {"file_id": KEEP, "image_url": FILE, "audio_url": KEEP}
_FILE: dict[str, StringMap] = KNOWN | {"file_data": FILE, "file_id": KEEP, "file_url": FILE}
KNOWN["reasoning"] = KNOWN | {"summary": ENUM}
KNOWN["allowed_tools"] = lambda value: KNOWN if isinstance(value, dict) else NAME


def _image_url(url: Any) -> StringMap:
    return FILE if isinstance(url, str) else KNOWN | {"url": FILE}


CONTENT: Callable[[Any], StringMap] = by_type(
    {
        "output_text": {"annotations": KNOWN | keep("file_id", "container_id")},
        "image_url": {"image_url": _image_url},
        "input_image": MEDIA,
        "computer_screenshot": MEDIA,
        "input_audio": MEDIA | {"input_audio": KNOWN | keep("data")},
        "input_video_reference": keep("file_id", "video_id"),
        "input_file": _FILE,
        "file": {"file": _FILE},
        "encrypted_content": keep("encrypted_content"),
    },
    KNOWN,
)
_CONTAINER: dict[str, StringMap] = {
    **KNOWN,
    "container_id": KEEP,
    "network_policy": KNOWN | keep("domain_secrets"),
    "skills": KNOWN | keep("skill_id", "version") | {"source": KNOWN | {"data": FILE}},
}
TOOL: Callable[[Any], StringMap] = by_type(
    {
        "mcp": keep("server_url", "authorization", "headers", "tunnel_id"),
        "code_interpreter": {"container": lambda value: _CONTAINER if isinstance(value, dict) else KEEP},
        "shell": {"environment": _CONTAINER},
        "image_generation": {"input_image_mask": MEDIA},
    },
    KNOWN,
)
FIELDS: dict[str, StringMap] = KNOWN | keep("model", "prompt_cache_key")
