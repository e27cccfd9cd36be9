"""Which strings are no text in a request that is no model call, such as Bedrock's count of tokens."""

from seamtap.wire.prompt.strings import FILE, InFile, InJson, StringMap, keep
from seamtap.wire.string_maps import anthropic, gemini, openai
from seamtap.wire.string_maps.common import schema, vocabulary

_CONVERSE = vocabulary(
    enums="role format status type",
    objects="""messages system content document image video source toolUse toolResult toolConfig tools toolSpec
        toolChoice tool cachePoint reasoningContent reasoningText""",
    names="name",
    **keep("toolUseId", "signature", "redactedContent"),
    bytes=FILE,
    inputSchema={"json": schema},
)
_BEDROCK_COUNT: StringMap = {
    "input": {"invokeModel": {"body": InFile(InJson(anthropic.FIELDS))}, "converse": _CONVERSE}
}
_OTHER: StringMap = gemini.FIELDS | openai.FIELDS | {"content": gemini.FIELDS, "images": openai.MEDIA}


def body_strings(path: str) -> StringMap:
    if "count-tokens" in path:
        return _BEDROCK_COUNT if path.endswith("/count-tokens") else anthropic.FIELDS
    return _OTHER
