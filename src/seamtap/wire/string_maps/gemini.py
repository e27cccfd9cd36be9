"""Which strings of a Gemini request are no text."""

from seamtap.wire.strings import DATA, StringMap, keep
from seamtap.wire.view import Block

# The API takes each name in camel case and in snake case.
_MEDIA_STRINGS: dict[str, StringMap] = {
    **dict.fromkeys(("inlineData", "inline_data"), keep("data")),
    **dict.fromkeys(("fileData", "file_data"), keep("fileUri", "file_uri")),
}
_RESULT_STRINGS: StringMap = keep("id") | {"parts": _MEDIA_STRINGS, "response": DATA}
_PART_STRINGS: StringMap = {
    **keep("role", "thoughtSignature", "thought_signature"),
    **_MEDIA_STRINGS,
    **dict.fromkeys(("functionCall", "function_call"), keep("id")),
    **dict.fromkeys(("functionResponse", "function_response"), _RESULT_STRINGS),
    "text": None,
}
FIELDS = keep("model", "project", "cachedContent", "cached_content") | {
    "generateContentRequest": keep("model", "cachedContent", "cached_content") | {"contents": {"parts": _PART_STRINGS}}
}


def block_strings(block: Block) -> StringMap:
    return _PART_STRINGS
