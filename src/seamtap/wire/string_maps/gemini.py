"""Which strings of a Gemini request are no text."""

import re
from typing import Any

from seamtap.wire.model import Block
from seamtap.wire.prompt.strings import DATA, FILE, KEEP, NAME, StringMap, keep
from seamtap.wire.string_maps.common import schema, vocabulary


def _in_both_cases(fields: dict[str, StringMap]) -> dict[str, StringMap]:
    """The API takes each name in snake case and in camel case."""
    return fields | {re.sub("_(.)", lambda found: found[1].upper(), name): each for name, each in fields.items()}


def _known_and(*kept: str, **own: StringMap) -> StringMap:
    fields = _in_both_cases(keep(*kept) | own)
    return lambda _: _KNOWN | fields


def _response(value: Any) -> StringMap:
    """Harnesses put a tool's result under a key that the API suggests."""
    is_wrapped = isinstance(value, dict) and value.keys() <= {"output", "error"}
    return {"output": DATA, "error": DATA} if is_wrapped else DATA


_KNOWN = vocabulary(
    enums="""role mime_type level media_resolution outcome language null_value scheduling media_processing
        content_layers tool_type reference_type language_code language_codes response_mime_type response_modalities
        service_tier model model_name model_routing_preference feature_selection_preference category method threshold
        api_spec environment disabled_safety_policies blocking_confidence behavior mode voice voice_name
        text_normalization thinking_level aspect_ratio image_size person_generation prominent_people output_mime_type
        background task task_type ide_type platform plugin_type tier_id enabled_credit_types""",
    objects="""contents content parts requests system_instruction tools function_declarations partial_args
        video_metadata document_metadata spreadsheet_metadata image_metadata audio_transcription generation_config
        routing_config auto_mode manual_mode model_selection_config model_config safety_settings retrieval
        vertex_ai_search data_store_specs vertex_rag_store rag_resources computer_use file_search google_search
        enterprise_web_search google_search_retrieval dynamic_retrieval_config tool_config retrieval_config
        function_calling_config speech_config voice_config prebuilt_voice_config multi_speaker_voice_config
        speaker_voice_configs thinking_config image_config image_output_options audio_transcription_config
        language_hints cache_control metadata""",
    names="name tool_name allowed_function_names excluded_predefined_functions exclude_domains",
    **keep("thought_signature", "continuation_token", "cached_content", "file_search_store_names", "datastore"),
    **keep("data_store", "engine", "rag_corpora", "rag_corpus", "rag_file_ids", "replicated_voice_config"),
    **keep("model_armor_config", "generation_output_config", "cloudaicompanion_project", "duet_project"),
    **dict.fromkeys(("parameters", "parameters_json_schema", "response_schema", "response_json_schema"), schema),
    **dict.fromkeys(("function_call", "tool_call", "executable_code", "code_execution_result"), _known_and("id")),
    **dict.fromkeys(("function_response", "tool_response"), _known_and("id", response=_response)),
    **dict.fromkeys(("parallel_ai_search", "exa_ai_search"), _known_and("api_key")),
    google_maps=_known_and("auth_config"),
    response=schema,
    inline_data=_known_and(data=FILE),
    file_data=_known_and(file_uri=FILE),
    external_api=_known_and("endpoint", "api_auth", "auth_config"),
    mcp_servers=_known_and("url", "headers", streamable_http_transport=KEEP),
)
_KNOWN |= _in_both_cases(_KNOWN)
FIELDS: dict[str, StringMap] = {
    **_KNOWN,
    **keep("model", "project"),
    **_in_both_cases({"generate_content_request": lambda _: FIELDS, "session_id": NAME, "user_prompt_id": NAME}),
}


def block_strings(block: Block) -> StringMap:
    return _KNOWN
