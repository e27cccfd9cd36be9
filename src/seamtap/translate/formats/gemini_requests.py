"""Reads and writes requests in Gemini's format."""

import re
from typing import Any
from urllib.parse import quote

from seamtap.translate import schemas
from seamtap.translate.formats import base
from seamtap.translate.formats.base import Fields, present
from seamtap.translate.neutral import Call, Content, Opaque, Result, Said, Settings, Text, Tool, Turn
from seamtap.translate.target import Target
from seamtap.translate.tools import as_input
from seamtap.wire.formats.gemini import NO_SIGNATURE
from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text, json_text

_SAMPLING = {
    "temperature": "temperature",
    "top_p": "topP",
    "top_k": "topK",
    "seed": "seed",
    "presence_penalty": "presencePenalty",
    "frequency_penalty": "frequencyPenalty",
}
_MODES = {"required": "ANY", "none": "NONE", "auto": "AUTO"}


def camel_case(value: Any) -> Json:
    """Google takes each field under two spellings. This changes one level, since deeper keys may be the user's."""
    return {re.sub(r"_([a-z])", lambda found: found[1].upper(), key): each for key, each in as_object(value).items()}


class GeminiRequests(base.Requests):
    system_field = "systemInstruction"
    limit_paths = ("generationConfig.maxOutputTokens",)
    sampling_paths = tuple(f"generationConfig.{name}" for name in _SAMPLING.values())
    reasoning_paths = ("generationConfig.thinkingConfig",)

    def read_part(self, field: str, value: Any) -> Turn:
        if field == "tools":
            return Turn("system", tools=[tool for node in as_objects(value) for tool in _tools(camel_case(node))])
        is_model = as_object(value).get("role") == "model"
        turn = Turn("system" if field != "contents" else "assistant" if is_model else "user")
        parts = [{"text": value}] if isinstance(value, str) else as_objects(as_object(value).get("parts"))
        for part in map(camel_case, parts):
            if part.get("thought") or part.get("thoughtSignature") not in (None, NO_SIGNATURE):
                turn.dropped.append("another model's reasoning")
            if call := as_object(part.get("functionCall")):
                turn.blocks.append(Call(as_text(call.get("id")), as_text(call.get("name")), as_input(call.get("args"))))
            elif result := as_object(part.get("functionResponse")):
                turn.blocks.append(_result(result))
            elif not part.get("thought") and part.keys() - {"thoughtSignature", "thought"}:
                block, last = _content(part), turn.blocks[-1] if turn.blocks else None
                if is_model and isinstance(block, Text) and isinstance(last, Text):  # the pieces of a stream
                    turn.blocks[-1] = Text(last.text + block.text)
                else:
                    turn.blocks.append(block)
        return turn

    def read_settings(self, fields: Fields, path: str) -> Settings:
        if fields.take("cachedContent", "cached_content"):
            base.held_by_vendor("cachedContent")
        config = fields.inside("generationConfig", "generation_config", spelling=camel_case)
        base.one_reply_only(config.take("candidateCount"))
        thinking = camel_case(config.take("thinkingConfig"))
        calling = camel_case(camel_case(fields.take("toolConfig", "tool_config")).get("functionCallingConfig"))
        mode, allowed = as_text(calling.get("mode")).upper(), base.strings(calling.get("allowedFunctionNames"))
        schema = schemas.from_gemini(config.take("responseJsonSchema", "responseSchema"))
        budget = thinking.get("thinkingBudget")
        by_budget = "none" if budget == 0 else "medium" if budget == -1 else None
        return Settings(
            stream=":streamGenerateContent" in path and "alt=sse" in path,
            max_tokens=as_count(config.take("maxOutputTokens")),
            sampling=config.numbers(**_SAMPLING),
            stop=base.strings(config.take("stopSequences")),
            effort=base.effort_named(thinking.get("thinkingLevel")) or by_budget,
            budget=as_count(budget) or None,
            show_reasoning=bool(thinking.get("includeThoughts")),
            tool_choice="required" if mode == "ANY" else "none" if mode == "NONE" else None,
            chosen_tool=("", allowed[0]) if mode == "ANY" and len(allowed) == 1 else None,
            schema=schema if config.take("responseMimeType") == "application/json" or schema else None,
        )

    def write_settings(self, settings: Settings, target: Target) -> Json:
        shows = settings.show_reasoning and target.limits.reasoning != "none" and settings.budget != 0
        level = settings.effort and settings.effort.upper()
        config = present(
            maxOutputTokens=settings.max_tokens,
            **{_SAMPLING[name]: int(each) if name == "top_k" else each for name, each in settings.sampling.items()},
            stopSequences=settings.stop,
            thinkingConfig=present(thinkingBudget=settings.budget, thinkingLevel=level, includeThoughts=shows or None),
            responseMimeType=None if settings.schema is None else "application/json",
            responseJsonSchema=settings.schema and base.without(settings.schema, "$schema"),
        )
        allowed = settings.chosen_tool and [settings.chosen_tool[1]]
        calling = present(mode=_MODES.get(settings.tool_choice or ""), allowedFunctionNames=allowed)
        return present(generationConfig=config, toolConfig=present(functionCallingConfig=calling))

    def write_tools(self, tools: list[Tool]) -> list[Json]:
        # `parameters` takes only a subset of JSON Schema.
        declared = [present(name=t.name, description=t.description, parametersJsonSchema=t.schema) for t in tools]
        return [{"functionDeclarations": declared}]

    def write_system(self, texts: list[str], target: Target) -> Any:
        return {"parts": [{"text": text} for text in texts]}

    def write_step(self, said: list[Said], target: Target) -> list[Json]:
        parts: list[Json] = []
        first = next((each for each in said if isinstance(each, Call)), None)
        for each in said:
            if isinstance(each, Opaque):
                parts.append(each.node)
            elif isinstance(each, Call):
                stand_in = {"thoughtSignature": NO_SIGNATURE} if each is first and each.own_id is None else {}
                parts.append({"functionCall": _naming(each) | {"args": each.input}} | stand_in | each.extra)
            else:
                parts.append({"text": each.text} | each.extra)
        return [{"role": "model", "parts": parts}]

    def write_input(self, results: list[tuple[Call, Result]], turns: list[Turn], target: Target) -> list[Json]:
        parts: list[Json] = []
        for call, result in results:
            response = {"error" if result.failed else "output": base.result_text(result, flags_errors=True)}
            parts.append({"functionResponse": _naming(call) | {"response": response}})
        # Files stand beside the results, since only the newer models take them inside.
        content = base.media_of_results(results) + base.as_user_content(turns)
        return [{"role": "user", "parts": parts + [_part(block, target) for block in content]}]

    def path(self, model: str, stream: bool) -> str:
        method = "streamGenerateContent?alt=sse" if stream else "generateContent"
        return f"/models/{quote(model.removeprefix('models/'), safe='')}:{method}"

    def web_search(self) -> Json:
        return {"googleSearch": {}}

    def count_body(self, tokens: int) -> Json:
        return {"totalTokens": tokens}


def _naming(call: Call) -> Json:
    """Gemini pairs calls and results by name and order, and gets back only the ids that it gave."""
    return present(id=call.own_id, name=call.name)


def _tools(node: Json) -> list[Tool]:
    tools = [
        Tool(
            as_text(each.get("name")),
            as_text(each.get("description")),
            schemas.from_gemini(each.get("parametersJsonSchema") or each.get("parameters")),
        )
        for each in map(camel_case, as_objects(node.get("functionDeclarations")))
    ]
    others = (name for name, value in node.items() if name != "functionDeclarations" and value is not None)
    return tools + [Tool(name, kind="web" if name.startswith("googleSearch") else "server") for name in others]


def _result(node: Json) -> Result:
    response = as_object(node.get("response"))
    values = list(response.values())
    is_text = len(values) == 1 and isinstance(values[0], str)
    files = [_content(camel_case(part)) for part in as_objects(node.get("parts"))]
    content = [Text(values[0] if is_text else json_text(response)), *files]
    return Result(as_text(node.get("id")), content, as_text(node.get("name")), failed=bool(response.get("error")))


def _content(part: Json) -> Content:
    if "text" in part:
        return Text(as_text(part["text"]))
    if inline := camel_case(part.get("inlineData")):
        return base.inline_media(as_text(inline.get("mimeType")), as_text(inline.get("data")))
    if file := camel_case(part.get("fileData")):
        return base.media_at(as_text(file.get("fileUri")), as_text(file.get("mimeType")))
    if "executableCode" in part or "codeExecutionResult" in part:
        return Text(json_text(base.without(part, "thoughtSignature")))
    return base.cannot_cross(f"a part of type {next(iter(part), 'unknown')[:60]}")


def _part(block: Content, target: Target) -> Json:
    if isinstance(block, Text):
        return {"text": block.text}
    base.check_media(block, target, also_takes=block.mime.startswith(("audio/", "video/", "image/hei")))
    if block.url:
        return {"fileData": {"mimeType": block.mime, "fileUri": block.url}}
    return {"inlineData": {"mimeType": block.mime, "data": block.data}}
