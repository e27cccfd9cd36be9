"""Reads and writes requests in OpenAI Responses."""

from typing import Any

from msgspec.structs import replace

from seamtap.translate import compaction
from seamtap.translate.formats import base
from seamtap.translate.formats.base import Fields, present, without
from seamtap.translate.formats.openai import function_call, read_choices, read_content, write_function
from seamtap.translate.neutral import Call, Content, Media, Opaque, Result, Said, Settings, Text, Tool, Turn
from seamtap.translate.target import Target
from seamtap.translate.tools import TEXT_ARGUMENT, as_input, flat_name, free_text_tool
from seamtap.wire.formats.openai import role_of
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text, json_text
from seamtap.wire.prompt.prompt import Prompt

SEARCH_TOOL = "tool_search"
# The tools that a harness runs, but whose schemas only OpenAI's models know, and the field of each call's input.
BUILT_IN_CALLS = {"local_shell": "action", "shell": "action", "apply_patch": "operation", "computer": "action"}


class ResponsesRequests(base.Requests):
    system_field = "instructions"
    limit_paths = ("max_output_tokens",)
    sampling_paths = ("temperature", "top_p")
    reasoning_paths = ("reasoning", "include")
    vendor_fields = (
        "client_metadata",
        "service_tier",
        "safety_identifier",
        "context_management",
        "prompt_cache_retention",
        "prompt_cache_options",
        "text.verbosity",
    )

    def read_part(self, field: str, value: Any) -> Turn:
        if field == "tools":
            return Turn("system", tools=_tools(value))
        if not isinstance(value, dict):
            return Turn("system" if field == "instructions" else "user", [*read_content(value)])
        kind = as_text(value.get("type") or ("message" if "role" in value else "item_reference"))
        call_id = as_text(value.get("call_id"))
        if kind in ("message", "agent_message"):
            return Turn(role_of(value), [*read_content(value.get("content"))])
        if call := read_call(value):
            return Turn("assistant", [call], found=[] if call.namespace else [call.name])
        if kind == "reasoning":
            return Turn("assistant", dropped=["another model's reasoning"])
        if kind == "additional_tools":
            return Turn("system", tools=_tools(value.get("tools")))
        if kind == "tool_search_output":
            tools = [replace(tool, deferred=False) for tool in _tools(value.get("tools"))]
            names = ", ".join(flat_name(tool.namespace, tool.name) for tool in tools)
            text = Text(f"These tools are now available: {names}" if tools else "No tools were found.")
            return Turn("user", [Result(call_id, [text])] if value.get("execution") != "server" else [], tools)
        if kind in ("function_call_output", "custom_tool_call_output"):
            return Turn("user", [Result(call_id, read_content(value.get("output")), as_text(value.get("name")))])
        if kind.removesuffix("_call_output") in BUILT_IN_CALLS and kind != "computer_call_output":
            output = value.get("output")
            return Turn(
                "user", [Result(call_id or as_text(value.get("id")), [Text(as_text(output) or json_text(output))])]
            )
        if kind in compaction.ITEM_TYPES:
            return Turn("user", [Text(compaction.summary_in(value))])
        if kind == "compaction_trigger":
            return Turn("user", compacts=True)
        if kind == "configuration_update":
            return Turn("system", effort=base.effort_named(as_object(value.get("reasoning")).get("effort")))
        if kind == "item_reference":
            base.held_by_vendor(kind)
        if kind == "image_generation_call" or not (kind.endswith("_call") or kind == "mcp_list_tools"):
            base.cannot_cross(f"an item of type {kind[:60]}")
        run = {key: each for key, each in value.items() if not key.startswith(("encrypted", "internal"))}
        return Turn("assistant", [Text(json_text(without(run, "id", "status")))])

    def read_settings(self, fields: Fields, path: str) -> Settings:
        for name in ("previous_response_id", "conversation", "prompt"):
            if fields.take(name):
                base.held_by_vendor(name)
        fields.take("include", "store")
        reasoning = fields.inside("reasoning")
        settings = Settings(
            stream=bool(fields.take("stream")),
            max_tokens=as_count(fields.take("max_output_tokens")),
            sampling=fields.numbers(temperature="temperature", top_p="top_p"),
            effort=base.effort_named(reasoning.take("effort")),
        )
        return read_choices(fields, settings, as_object(fields.inside("text").take("format")))

    def write_settings(self, settings: Settings, target: Target) -> Json:
        reply_format: Json = {} if settings.schema is None else {"type": "json_object"}
        if settings.schema:
            reply_format = {"type": "json_schema", "name": "reply", "schema": settings.schema, "strict": False}
        chosen = settings.chosen_tool and {"type": "function", "name": settings.chosen_tool[1]}
        summary = "auto" if settings.show_reasoning and settings.reasons else None
        return present(
            model=target.model,
            max_output_tokens=settings.max_tokens,
            stream=settings.stream or None,
            store=False,
            include=None if target.limits.reasoning == "none" else ["reasoning.encrypted_content"],
            **settings.sampling,
            reasoning=present(effort=settings.effort, summary=summary),
            tool_choice=chosen or settings.tool_choice,
            parallel_tool_calls=None if settings.parallel_calls else False,
            text=present(format=reply_format),
            prompt_cache_key=None if target.quirks.cache_key is False else settings.cache_key,
        )

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        # Left out, `strict` is on, and the model fills in every optional parameter.
        return [{"type": "function", **write_function(tool), "strict": False} for tool in tools]

    def write_system(self, texts: list[str], target: Target) -> Any:
        return "\n\n".join(texts)

    def write_step(self, said: list[Said], target: Target) -> list[Json]:
        items: list[Json] = []
        for each in said:
            if isinstance(each, Opaque):
                items.append(each.node)
            elif isinstance(each, Call):
                call = {"call_id": each.id, "name": each.name, "arguments": base.arguments_of(each)}
                items.append({"type": "function_call"} | each.extra | call)
            else:
                content = [{"type": "output_text", "text": each.text, "annotations": []}]
                items.append({"type": "message", "role": "assistant", "content": content} | each.extra)
        while items and items[-1].get("type") == "reasoning":  # refused without the item that followed it
            items.pop()
        return items

    def write_input(self, results: list[tuple[Call, Result]], turns: list[Turn], target: Target) -> list[Json]:
        items: list[Json] = []
        for call, result in results:
            output = [_node(each, target) for each in result.content] if result.media else base.result_text(result)
            items.append({"type": "function_call_output", "call_id": call.id, "output": output})
        takes_system = target.limits.system_messages is not False
        for turn in turns:
            is_system = turn.role == "system" and takes_system
            blocks = [each for each in turn.blocks if isinstance(each, Text | Media)]
            content = [_node(each, target) for each in (blocks if is_system else base.as_user_content([turn]))]
            items.append({"type": "message", "role": "developer" if is_system else "user", "content": content})
        return items

    def path(self, model: str, stream: bool) -> str:
        return "/responses"

    def web_search(self) -> Json:
        return {"type": "web_search"}

    def count_body(self, tokens: int) -> Json:
        return {"object": "response.input_tokens", "input_tokens": tokens}

    def needs_rebuilding(self, prompt: Prompt, target: Target) -> bool:
        """Other vendors know only plain functions, and not Codex's namespaces, free-text tools or compaction."""
        if target.has_vendors_model and target.limits.reasoning != "none":
            return False
        first = next((part for part in prompt.parts if part.listed), None)
        has_tools_item = first is not None and b'"additional_tools"' in bytes(first.raw[:200])
        return has_tools_item or any(tool.get("type") != "function" for tool in as_objects(prompt.head("tools")))


def read_call(item: Json) -> Call | None:
    """Reads an item that the harness must run."""
    kind, call_id = as_text(item.get("type")), as_text(item.get("call_id"))
    if kind == "function_call":
        return function_call(call_id, item)
    if kind == "custom_tool_call":
        input = {TEXT_ARGUMENT: as_text(item.get("input"))}
        return Call(call_id, as_text(item.get("name")), input, as_text(item.get("namespace")))
    if kind == "tool_search_call" and item.get("execution") != "server":
        return Call(call_id, SEARCH_TOOL, as_input(item.get("arguments")))
    if kind.endswith("_call") and (name := kind.removesuffix("_call")) in BUILT_IN_CALLS:
        return Call(call_id, name, as_input(item.get(BUILT_IN_CALLS[name])))
    return None


def _tools(nodes: Any, namespace: str = "") -> list[Tool]:
    tools = []
    for node in as_objects(nodes):
        kind, name, description = (as_text(node.get(key)) for key in ("type", "name", "description"))
        schema, deferred = as_object(node.get("parameters")), bool(node.get("defer_loading"))
        if kind == "namespace":
            tools += _tools(node.get("tools"), name)
        elif kind == "function":
            tools.append(Tool(name, description, schema, namespace, deferred=deferred))
        elif kind == "custom":
            tool = free_text_tool(name, description, as_object(node.get("format")), namespace)
            tools.append(replace(tool, deferred=deferred))
        elif kind == SEARCH_TOOL and node.get("execution") == "client":
            tools.append(Tool(SEARCH_TOOL, description, schema, kind="search"))
        elif kind.removesuffix("_use_preview") in BUILT_IN_CALLS:
            base.cannot_cross(f"the tool type {kind}, whose schema only OpenAI's models know")
        else:
            tools.append(Tool(kind, kind="web" if kind.startswith("web_search") else "server"))
    return tools


def _node(block: Content, target: Target) -> Json:
    if isinstance(block, Text):
        return {"type": "input_text", "text": block.text}
    base.check_media(block, target)
    if block.is_image:
        return {"type": "input_image", "image_url": block.as_url, "detail": "auto"}
    if block.url:
        return {"type": "input_file", "file_url": block.url}
    return {"type": "input_file", "filename": block.name or "document.pdf", "file_data": block.as_url}
