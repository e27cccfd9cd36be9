"""Reads and writes requests in Anthropic Messages."""

from typing import Any

from seamtap.translate import schemas
from seamtap.translate.formats import base
from seamtap.translate.formats.base import Fields, present, without
from seamtap.translate.neutral import Call, Content, Opaque, Result, Said, Settings, Text, Tool, Turn
from seamtap.translate.target import Target
from seamtap.translate.tools import as_input, flat_name
from seamtap.wire.content import content_nodes, text_of
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text, json_text
from seamtap.wire.prompt.prompt import Prompt

_BILLING_LINE = "x-anthropic-billing-header:"
_SERVER_TOOLS = ("web_fetch", "code_execution", "tool_search", "advisor", "mcp_toolset")
_TOOL_FIELDS = ("name", "description", "input_schema", "cache_control")


class AnthropicRequests(base.Requests):
    system_field = "system"
    limit_paths = ("max_tokens",)
    sampling_paths = ("temperature", "top_p", "top_k")
    reasoning_paths = ("thinking", "output_config.effort")
    vendor_fields = ("context_management", "metadata", "speed", "service_tier", "inference_geo", "diagnostics")

    def read_part(self, field: str, value: Any) -> Turn:
        if field == "tools":
            return Turn("system", tools=[_tool(node) for node in as_objects(value)])
        message = {"role": "system", "content": value} if field == "system" else as_object(value)
        role = message.get("role")
        turn = Turn("assistant" if role == "assistant" else "system" if role == "system" else "user")
        turn.effort = base.effort_named(as_object(message.get("output_config")).get("effort"))
        for node in as_objects(content_nodes(message.get("content"))):
            _read_block(node, turn)
        return turn

    def read_settings(self, fields: Fields, path: str) -> Settings:
        if as_object(fields.take("thread")).get("previous_message_id"):
            base.held_by_vendor("thread")
        thinking, choice = as_object(fields.take("thinking")), as_object(fields.take("tool_choice"))
        output = fields.inside("output_config")
        effort, kind = base.effort_named(output.take("effort")), thinking.get("type")
        reply_format = as_object(output.take("format") or fields.take("output_format"))
        mode = choice.get("type")
        return Settings(
            stream=bool(fields.take("stream")),
            max_tokens=as_count(fields.take("max_tokens")),
            sampling=fields.numbers(temperature="temperature", top_p="top_p", top_k="top_k"),
            stop=base.strings(fields.take("stop_sequences")),
            effort="none" if kind == "disabled" else effort or ("high" if kind == "adaptive" else None),
            budget=as_count(thinking.get("budget_tokens")),
            tool_choice="required" if mode in ("any", "tool") else "none" if mode == "none" else None,
            chosen_tool=("", as_text(choice.get("name"))) if mode == "tool" else None,
            parallel_calls=not choice.get("disable_parallel_tool_use"),
            schema=as_object(reply_format.get("schema")) if reply_format else None,
        )

    def write_settings(self, settings: Settings, target: Target) -> Json:
        thinking: Json = {}
        if settings.budget:
            thinking = {"type": "enabled", "budget_tokens": settings.budget}
        elif settings.effort:
            thinking = {"type": "adaptive" if settings.reasons else "disabled"}
            thinking |= {"display": "summarized"} if settings.reasons and settings.show_reasoning else {}
        choice: Json = {}
        if settings.chosen_tool:
            choice = {"type": "tool", "name": settings.chosen_tool[1]}
        elif settings.tool_choice or not settings.parallel_calls:
            choice = {"type": (settings.tool_choice or "auto").replace("required", "any")}
        if not settings.parallel_calls and settings.tool_choice != "none":
            choice["disable_parallel_tool_use"] = True
        reply_format = settings.schema and {"type": "json_schema", "schema": schemas.closed(settings.schema)}
        return present(
            model=target.model,
            max_tokens=settings.max_tokens,
            stream=settings.stream or None,
            **settings.sampling,
            stop_sequences=settings.stop,
            thinking=thinking,
            output_config=present(effort=settings.effort if settings.reasons else None, format=reply_format),
            tool_choice=choice,
        )

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        return [present(name=tool.name, description=tool.description, input_schema=tool.schema) for tool in tools]

    def write_system(self, texts: list[str], target: Target) -> Any:
        return [{"type": "text", "text": text} for text in texts]

    def write_step(self, said: list[Said], target: Target) -> list[Json]:
        nodes: list[Json] = []
        for each in said:
            if isinstance(each, Opaque):
                nodes.append(each.node)
            elif isinstance(each, Call):
                nodes.append({"type": "tool_use", "id": each.id, "name": each.name, "input": each.input} | each.extra)
            elif each.text.strip():
                nodes.append({"type": "text", "text": each.text} | each.extra)
        return [{"role": "assistant", "content": nodes}]

    def write_input(self, results: list[tuple[Call, Result]], turns: list[Turn], target: Target) -> list[Json]:
        nodes: list[Json] = []
        for call, result in results:
            content = [_node(each, target) for each in result.content or [Text(base.NO_OUTPUT)]]
            failed = result.failed or None
            nodes.append(present(type="tool_result", tool_use_id=call.id, content=content, is_error=failed))
        return [{"role": "user", "content": nodes + [_node(each, target) for each in base.as_user_content(turns)]}]

    def path(self, model: str, stream: bool) -> str:
        return "/messages"

    def web_search(self) -> Json:
        return {"type": "web_search_20250305", "name": "web_search"}

    def marks_cache(self, target: Target) -> bool:
        return target.quirks.cache_markers is not False

    def fit_part(self, field: str, value: Any, target: Target) -> Any:
        is_claude = target.has_vendors_model
        if field == "tools":
            own = [node for node in as_objects(value) if "input_schema" in node]
            return value if is_claude or not own else [{k: node[k] for k in _TOOL_FIELDS if k in node} for node in own]
        if field == "system":
            kept = [node for node in content_nodes(value) if not text_of([node]).startswith(_BILLING_LINE)]
            return value if is_claude or kept == content_nodes(value) else kept or None
        message = as_object(value)
        takes_system = is_claude if target.limits.system_messages is None else target.limits.system_messages
        if message.get("role") == "system" and not takes_system:
            nodes = [node for node in as_objects(content_nodes(message.get("content"))) if text_of([node]).strip()]
            content = [node | {"text": base.marked_as_system(node["text"]).text} for node in nodes]
            return {"role": "user", "content": content} if content else None
        if is_claude or not isinstance(message.get("content"), list):
            return value
        return message | {"content": [_without_references(node) for node in message["content"]]}

    def needs_rebuilding(self, prompt: Prompt, target: Target) -> bool:
        """A call that exists only to search must fail where there is no search."""
        if target.has_vendors_model or target.quirks.web_search:
            return False
        tools = as_objects(prompt.head("tools"))
        return bool(tools) and not any("input_schema" in tool for tool in tools)


def _without_references(node: Any) -> Any:
    block = as_object(node)
    if block.get("type") == "tool_reference":
        return {"type": "text", "text": _now_available(as_text(block.get("tool_name")))}
    if block.get("type") == "tool_result" and isinstance(block.get("content"), list):
        return block | {"content": [_without_references(each) for each in block["content"]]}
    return node


def _now_available(name: str) -> str:
    return f"The tool {name} is now available."


def _tool(node: Json) -> Tool:
    name, kind = as_text(node.get("name")), as_text(node.get("type"))
    if kind.startswith("web_search"):
        return Tool(name, kind="web")
    if kind.startswith(_SERVER_TOOLS):
        return Tool(name or kind, kind="server")
    if kind not in ("", "custom") and "input_schema" not in node:
        base.cannot_cross(f"the tool type {kind[:60]}, whose schema only Claude knows")
    schema, deferred = as_object(node.get("input_schema")), bool(node.get("defer_loading"))
    return Tool(name, as_text(node.get("description")), schema, deferred=deferred)


def _read_block(node: Json, turn: Turn) -> None:
    kind = as_text(node.get("type"))
    if kind in ("thinking", "redacted_thinking"):
        turn.dropped.append("another model's reasoning")
    elif kind == "tool_use":
        turn.blocks.append(Call(as_text(node.get("id")), as_text(node.get("name")), as_input(node.get("input"))))
        turn.found.append(as_text(node.get("name")))
    elif kind == "tool_result":
        content = [block for each in as_objects(content_nodes(node.get("content"))) for block in _content(each, turn)]
        turn.blocks.append(Result(as_text(node.get("tool_use_id")), content, failed=bool(node.get("is_error"))))
    elif kind in ("tool_addition", "tool_removal"):
        tool = as_object(node.get("tool"))
        turn.tools += [_tool(each) for each in as_objects([tool.get("definition")])]
        name = as_text(as_object(tool.get("definition") or tool).get("name"))
        (turn.found if kind == "tool_addition" else turn.removed).append(name)
    elif kind.endswith(("_tool_use", "_tool_result")):
        turn.blocks.append(Text(json_text(_readable(without(node, "cache_control")))))
    elif kind == "fallback":
        turn.dropped.append("fallback block")
    else:
        turn.blocks += _content(node, turn)


def _readable(value: Any) -> Any:
    """Keeps of a server tool's run what another model can read."""
    if isinstance(value, dict):
        return {
            key: _readable(each) for key, each in value.items() if not key.startswith("encrypted") and key != "data"
        }
    return [_readable(each) for each in value] if isinstance(value, list) else value


def _content(node: Json, turn: Turn) -> list[Content]:
    kind, source, title = as_text(node.get("type")), as_object(node.get("source")), as_text(node.get("title"))
    if kind == "text":
        if turn.role == "system" and as_text(node.get("text")).startswith(_BILLING_LINE):
            turn.dropped.append("billing line")
            return [Text(as_text(node.get("text")).partition("\n")[2])]
        return [Text(as_text(node.get("text")))]
    if kind == "tool_reference":
        turn.found.append(name := as_text(node.get("tool_name")))
        return [Text(_now_available(flat_name("", name)))]
    if kind == "search_result":
        return [Text(f"{title} ({node.get('source')})\n{text_of(node.get('content'))}")]
    if kind == "compaction" and (summary := as_text(node.get("content"))):
        return [Text(summary)]
    if kind not in ("image", "document"):
        base.cannot_cross(f"a block of type {kind[:60] or 'unknown'}")
    match source.get("type"):
        case "base64":
            return [base.inline_media(as_text(source.get("media_type")), as_text(source.get("data")), title)]
        case "text":
            return [base.document_text(as_text(source.get("data")), title)]
        case "content":
            return [
                block for each in as_objects(content_nodes(source.get("content"))) for block in _content(each, turn)
            ]
    return [base.media_at(as_text(source.get("url")), "image/jpeg" if kind == "image" else "application/pdf", title)]


def _node(block: Content, target: Target) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    base.check_media(block, target)
    inline = {"type": "base64", "media_type": block.mime, "data": block.data}
    source = {"type": "url", "url": block.url} if block.url else inline
    if block.is_image:
        return {"type": "image", "source": source}
    return present(type="document", source=source, title=block.name)
