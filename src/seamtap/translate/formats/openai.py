"""What OpenAI's two formats share."""

from typing import Any

from seamtap.translate import schemas
from seamtap.translate.formats import base
from seamtap.translate.neutral import Call, Content, Settings, Text, Tool
from seamtap.translate.tools import BROKEN_ARGUMENT, as_input
from seamtap.wire import jsonio
from seamtap.wire.content import content_nodes
from seamtap.wire.jsonio import Json, as_object, as_objects, as_text

_CIPHERTEXT = "gAAAA"  # how OpenAI's encrypted text begins


def read_content(content: Any) -> list[Content]:
    return [_content(node) for node in as_objects(content_nodes(content))]


def _content(node: Json) -> Content:
    kind = as_text(node.get("type"))
    if kind.endswith("text") or kind == "refusal":
        return Text(as_text(node.get("text") or node.get("refusal")))
    if kind in ("image_url", "input_image"):
        url = node.get("image_url")
        return base.media_at(as_text(as_object(url).get("url", url)), "image/jpeg")
    if kind in ("file", "input_file"):
        file = as_object(node.get("file")) or node
        data, name = as_text(file.get("file_data")), as_text(file.get("filename"))
        if data and not data.startswith("data:"):
            return base.inline_media("application/pdf", data, name)
        return base.media_at(data or as_text(file.get("file_url")), "application/pdf", name)
    if kind == "input_audio":
        audio = as_object(node.get("input_audio"))
        return base.inline_media(f"audio/{audio.get('format')}", as_text(audio.get("data")))
    if kind == "encrypted_content":  # Codex puts a subagent's task here, also when nobody encrypted it
        if (text := as_text(node.get(kind))).startswith(_CIPHERTEXT):
            base.cannot_cross("a message between agents that OpenAI encrypted")
        return Text(text)
    return base.cannot_cross(f"content of type {kind[:60] or 'unknown'}")


def function_call(call_id: Any, function: Json, extra: Json | None = None) -> Call:
    """Reads a call. Its arguments keep their spelling only if they are a valid JSON object."""
    given = function.get("arguments")
    parsed = jsonio.loads_or_text(given.encode(errors="backslashreplace")) if isinstance(given, str) else given
    input = parsed if isinstance(parsed, dict) else as_input(given)
    arguments = as_text(given) if parsed is input and BROKEN_ARGUMENT not in input else ""
    name, namespace = as_text(function.get("name")), as_text(function.get("namespace"))
    return Call(as_text(call_id), name, input, namespace, arguments or None, extra=extra or {})


def write_function(tool: Tool) -> Json:
    return base.present(name=tool.name, description=tool.description, parameters=schemas.portable(tool.schema))


def read_choices(fields: base.Fields, settings: Settings, reply_format: Json) -> Settings:
    choice = fields.take("tool_choice")
    named = as_object(choice)
    if named.get("type") == "allowed_tools":
        choice = as_object(named.get("allowed_tools") or named).get("mode")
    elif named:
        tool = as_object(named.get("function") or named.get("custom")) or named
        settings.chosen_tool = as_text(tool.get("namespace")), as_text(tool.get("name") or tool.get("type"))
        choice = "required"
    settings.tool_choice = "required" if choice == "required" else "none" if choice == "none" else None
    settings.parallel_calls = fields.take("parallel_tool_calls") is not False
    settings.cache_key = as_text(fields.take("prompt_cache_key"))
    if reply_format.get("type") in ("json_schema", "json_object"):
        settings.schema = as_object(as_object(reply_format.get("json_schema") or reply_format).get("schema"))
    return settings
