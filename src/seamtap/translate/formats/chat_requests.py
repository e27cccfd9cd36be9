"""Reads and writes requests in Chat Completions."""

from typing import Any

from seamtap.translate.formats import base
from seamtap.translate.formats.base import Fields, present
from seamtap.translate.formats.openai import function_call, read_choices, read_content, write_function
from seamtap.translate.neutral import Call, Content, Opaque, Result, Said, Settings, Text, Tool, Turn
from seamtap.translate.target import Target
from seamtap.translate.tools import TEXT_ARGUMENT, free_text_tool
from seamtap.wire.content import content_nodes
from seamtap.wire.formats.gemini import NO_SIGNATURE
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text
from seamtap.wire.prompt.prompt import Prompt

REASONING_FIELDS = ("reasoning_content", "reasoning", "reasoning_details", "reasoning_opaque", "thinking_blocks")
_SAMPLING = ("temperature", "top_p", "top_k", "seed", "presence_penalty", "frequency_penalty")
_NO_REASONING = " "  # Kimi takes an empty one for a missing one
_AUDIO = {"audio/wav": "wav", "audio/mp3": "mp3", "audio/mpeg": "mp3"}


class ChatRequests(base.Requests):
    longest_id = 40
    system_field = None
    limit_paths = ("max_tokens", "max_completion_tokens")
    sampling_paths = (*_SAMPLING, "stop")
    reasoning_paths = ("reasoning_effort", "reasoning", "thinking")
    vendor_fields = (
        "store",
        "metadata",
        "service_tier",
        "verbosity",
        "safety_identifier",
        "prompt_cache_key",
        "prompt_cache_retention",
        "prompt_cache_options",
    )

    def read_part(self, field: str, value: Any) -> Turn:
        if field == "tools":
            return Turn("system", tools=[_tool(node) for node in as_objects(value)])
        message = as_object(value)
        role, nodes = message.get("role"), as_objects(content_nodes(message.get("content")))
        shown = [node for node in nodes if node.get("type") != "thinking"]
        content = read_content(shown)
        if role in ("tool", "function"):
            return Turn("user", [Result(as_text(message.get("tool_call_id")), content, as_text(message.get("name")))])
        if role != "assistant":
            return Turn("system" if role in ("system", "developer") else "user", [*content])
        turn = Turn("assistant", [*content, Text(as_text(message.get("refusal"))), *read_calls(message)])
        if len(shown) < len(nodes) or any(message.get(name) for name in REASONING_FIELDS):
            turn.dropped.append("another model's reasoning")
        return turn

    def read_settings(self, fields: Fields, path: str) -> Settings:
        base.one_reply_only(fields.take("n"))
        if fields.take("functions"):
            base.cannot_cross("tools in the retired `functions` field")
        reasoning, thinking = as_object(fields.take("reasoning")), as_object(fields.take("thinking"))
        switch = {"enabled": "high", "disabled": "none"}.get(as_text(thinking.get("type")))
        settings = Settings(
            stream=bool(fields.take("stream")),
            max_tokens=as_count(fields.take("max_completion_tokens", "max_tokens")),
            sampling=fields.numbers(**{name: name for name in _SAMPLING}),
            stop=base.strings(fields.take("stop")),
            effort=base.effort_named(fields.take("reasoning_effort") or reasoning.get("effort")) or switch,
            budget=as_count(reasoning.get("max_tokens")),
            show_reasoning=True,
            reports_usage=bool(as_object(fields.take("stream_options")).get("include_usage")),
        )
        return read_choices(fields, settings, as_object(fields.take("response_format")))

    def write_settings(self, settings: Settings, target: Target) -> Json:
        quirks, is_openai = target.quirks, target.has_vendors_model
        limit_field = quirks.max_tokens_field or ("max_completion_tokens" if is_openai else "max_tokens")
        reasoning: Json = {}
        if settings.effort and quirks.reasoning_field == "reasoning":
            reasoning = {"reasoning": {"effort": settings.effort}}
        elif settings.effort and quirks.reasoning_field == "thinking":
            reasoning = {"thinking": {"type": "enabled" if settings.reasons else "disabled"}}
        elif settings.effort:
            reasoning = {"reasoning_effort": settings.effort}
        reply_format: Json = {} if settings.schema is None else {"type": "json_object"}
        if settings.schema:
            reply_format = {"type": "json_schema", "json_schema": {"name": "reply", "schema": settings.schema}}
        chosen = settings.chosen_tool and {"type": "function", "function": {"name": settings.chosen_tool[1]}}
        takes_key = is_openai if quirks.cache_key is None else quirks.cache_key
        return present(
            model=target.model,
            **{limit_field: settings.max_tokens},
            stream=settings.stream or None,
            stream_options={"include_usage": True} if settings.stream and quirks.stream_options is not False else None,
            **settings.sampling,
            stop=settings.stop,
            **reasoning,
            tool_choice=chosen or settings.tool_choice,
            parallel_tool_calls=None if settings.parallel_calls else False,
            response_format=reply_format,
            prompt_cache_key=settings.cache_key if takes_key else None,
        )

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        return [{"type": "function", "function": write_function(tool)} for tool in tools]

    def write_system(self, texts: list[str], target: Target) -> Any:
        return {"role": "system", "content": self._content([Text("\n\n".join(texts))], target)}

    def write_step(self, said: list[Said], target: Target) -> list[Json]:
        text = "\n\n".join(each.text for each in said if isinstance(each, Text))
        message: Json = {"role": "assistant", "content": text}  # several servers refuse a null
        for each in said:
            if isinstance(each, Opaque) and "type" in each.node:  # Mistral's reasoning is a block of the content
                message["content"] = [each.node, *content_nodes(message["content"])]
            elif isinstance(each, Opaque):
                message |= each.node
        calls = [each for each in said if isinstance(each, Call)]
        if calls:
            functions = [(call, {"name": call.name, "arguments": base.arguments_of(call)}) for call in calls]
            nodes = [{"id": call.id, "type": "function", "function": each} | call.extra for call, each in functions]
            if target.limits.vendor == "google" and not target.quirks.reasoning_field and calls[0].own_id is None:
                nodes[0]["extra_content"] = {"google": {"thought_signature": NO_SIGNATURE}}
            message["tool_calls"] = nodes
        return [_with_reasoning_content(message, target)]

    def write_input(self, results: list[tuple[Call, Result]], turns: list[Turn], target: Target) -> list[Json]:
        messages: list[Json] = [
            {"role": "tool", "tool_call_id": call.id, "content": self._content([Text(base.result_text(each))], target)}
            for call, each in results
        ]
        # The templates of many models take a system message only at the start.
        if content := base.media_of_results(results) + base.as_user_content(turns):
            if messages and target.limits.mistral_history:  # it refuses a user's message straight after a result
                messages.append({"role": "assistant", "content": "I have the results."})
            messages.append({"role": "user", "content": self._content(content, target)})
        return messages

    def path(self, model: str, stream: bool) -> str:
        return "/chat/completions"

    def marks_cache(self, target: Target) -> bool:
        return bool(target.quirks.cache_markers) and target.limits.vendor == "anthropic"

    def fit_part(self, field: str, value: Any, target: Target) -> Any:
        message = as_object(value)
        if message.get("role") == "developer" and not target.has_vendors_model:
            return message | {"role": "system"}
        return _with_reasoning_content(message, target) if message else value

    def needs_rebuilding(self, prompt: Prompt, target: Target) -> bool:
        return bool(target.limits.mistral_history)

    def _content(self, blocks: list[Content], target: Target) -> str | list[Json]:
        """Text alone is a string, which every server takes, unless a cache marker may have to stand on it."""
        texts = [block.text for block in blocks if isinstance(block, Text)]
        if len(texts) == len(blocks) and not self.marks_cache(target):
            return "\n\n".join(texts)
        return [_node(block, target) for block in blocks]


def read_calls(message: Json) -> list[Call]:
    calls = []
    for node in as_objects(message.get("tool_calls")):
        if custom := as_object(node.get("custom")):
            input = {TEXT_ARGUMENT: as_text(custom.get("input"))}
            calls.append(Call(as_text(node.get("id")), as_text(custom.get("name")), input))
        else:
            extra = present(extra_content=node.get("extra_content"))
            calls.append(function_call(node.get("id"), as_object(node.get("function")), extra))
    return calls + [function_call("", each) for each in as_objects([message.get("function_call")]) if each]


def _with_reasoning_content(message: Json, target: Target) -> Json:
    is_needed = target.limits.reasoning_content and message.get("tool_calls")
    if is_needed and not message.get("reasoning_content"):
        return message | {"reasoning_content": as_text(message.get("reasoning")) or _NO_REASONING}
    return message


def _tool(node: Json) -> Tool:
    tool = as_object(node.get("function") or node.get("custom"))
    name, description = as_text(tool.get("name")), as_text(tool.get("description"))
    if "custom" in node:
        return free_text_tool(name, description, as_object(as_object(tool.get("format")).get("grammar")))
    if not tool:
        return Tool(kind := as_text(node.get("type")), kind="web" if "web_search" in kind else "server")
    return Tool(name, description, as_object(tool.get("parameters")))


def _node(block: Content, target: Target) -> Json:
    if isinstance(block, Text):
        return {"type": "text", "text": block.text}
    base.check_media(block, target, also_takes=block.mime in _AUDIO)
    if block.is_image:
        return {"type": "image_url", "image_url": {"url": block.as_url}}
    if block.url:
        base.cannot_cross("a link to a file")
    if block.is_pdf:
        return {"type": "file", "file": {"filename": block.name or "document.pdf", "file_data": block.as_url}}
    return {"type": "input_audio", "input_audio": {"data": block.data, "format": _AUDIO[block.mime]}}
