"""OpenAI's Responses API, for a reasoning model. It stores nothing, so an item's id alone finds nothing."""

import json

from openai.types.responses.input_token_count_params import InputTokenCountParams
from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

from .openai import OpenAI, attachment, check_length, check_name, check_schema, refuse_parameter
from .provider import Fail, new_id, pieces, require

PREFIXES = {"message": "msg", "reasoning": "rs", "function_call": "fc", "custom_tool_call": "ctc"}
CALLS = {"function_call": "arguments", "custom_tool_call": "input"}


class Responses(OpenAI):
    format = "responses"
    paths = ("/v1/responses", "/v1/responses/input_tokens")

    def __init__(self, *, max_output=128_000, **options):
        super().__init__(max_output=max_output, **options)
        self._reasoning_before = {}  # by an item's id, the id of the reasoning that led to it

    def count(self, request):
        if not request.path.endswith("/input_tokens"):
            return None
        self.check_fields(request.body, InputTokenCountParams)
        return {"object": "response.input_tokens", "input_tokens": request.tokens}

    def check(self, request):
        body = request.body
        self.check_fields(body, ResponseCreateParamsNonStreaming)
        require(body.get("model"), "Missing required parameter: 'model'.")
        require(body.get("input"), "One of 'input' or 'previous_response_id' must be provided.")
        request.model, request.stream = body["model"], body.get("stream", False)
        items = [{"role": "user", "content": body["input"]}] if isinstance(body["input"], str) else body["input"]
        self._check_settings(request)
        added = [tool for item in items if item.get("type") == "additional_tools" for tool in item["tools"]]
        self._check_tools(request, [*body.get("tools", []), *added])
        if isinstance(choice := body.get("tool_choice"), dict) and "name" in choice:
            require(choice["name"] in request.tools, f"Tool choice '{choice['name']}' not found in 'tools' parameter.")
        require(choice != "required" or body.get("tools"), "Tool choice 'required' must be specified with 'tools'.")
        self._check_items(request, items)
        request.history = [*body.get("tools", []), body.get("instructions"), *items]
        require(
            request.tokens <= self.window,
            "Your input exceeds the context window of this model. Please adjust your input and try again.",
            code="context_length_exceeded",
            param="input",
        )

    def _check_settings(self, request):
        body = request.body
        require(
            not body.get("previous_response_id"), "Previous response not found.", code="previous_response_not_found"
        )
        for name in ("temperature", "top_p") if self.reasons else ("reasoning",):
            refuse_parameter(body, name)
        limit = body.get("max_output_tokens") or 16
        require(
            limit >= 16,
            "Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got "
            f"{limit} instead.",
            code="integer_below_min_value",
            param="max_output_tokens",
        )
        require(
            limit <= self.max_output,
            f"Invalid 'max_output_tokens': integer above maximum value. Expected a value <= {self.max_output}, but got "
            f"{limit} instead.",
            code="integer_above_max_value",
            param="max_output_tokens",
        )
        check_length(body.get("prompt_cache_key") or "-", 64, "prompt_cache_key")
        output = (body.get("text") or {}).get("format") or {}
        if output.get("type") == "json_schema":
            check_schema(f"response_format '{output['name']}'", output["schema"], output.get("strict"))
            request.output_schema = output["schema"]

    def _check_tools(self, request, tools):
        for i, tool in enumerate(tools):
            if tool["type"] == "namespace":
                self._check_tools(request, tool["tools"])
            elif "name" in tool:
                check_name(tool["name"], f"tools[{i}].name")
                request.tools[tool["name"]] = tool.get("parameters")
                if tool.get("parameters"):
                    check_schema(f"function '{tool['name']}'", tool["parameters"], tool.get("strict"))

    def _check_items(self, request, items):
        waiting, ids = [], []
        for i, item in enumerate(items):
            kind, id = item.get("type", "message"), item.get("id")
            if id is not None:
                self._check_id(i, kind, id, ids)
            if kind in ("reasoning", "compaction"):
                self._check_reasoning(request, item, items[i + 1 : i + 2])
            elif kind in CALLS:
                check_length(item["call_id"], 64, f"input[{i}].call_id")
                check_name(item["name"], f"input[{i}].name")
                require(item["call_id"] not in waiting, f"Duplicate call_id {item['call_id']}.")
                waiting.append(item["call_id"])
            elif kind.removesuffix("_output") in CALLS:
                require(
                    item["call_id"] in waiting,
                    f"No tool call found for function call output with call_id {item['call_id']}.",
                )
                waiting.remove(item["call_id"])
                request.results.append(json.dumps(item["output"], ensure_ascii=False))
            parts = item.get("content") or item.get("output")
            for part in parts if isinstance(parts, list) and kind != "reasoning" else []:
                require(
                    (part["type"] in ("output_text", "refusal")) == (item.get("role") == "assistant"),
                    f"Invalid value: '{part['type']}'. Supported values are: "
                    + ("'output_text' and 'refusal'." if item.get("role") == "assistant" else "'input_text', …"),
                    param=f"input[{i}].content[0]",
                )
                require("file_data" not in part or part.get("filename"), f"Missing 'input[{i}].content.filename'.")
                if url := part.get("image_url") or part.get("file_data") or part.get("file_url"):
                    request.images.append(attachment(url, f"input[{i}].content"))
        require(not waiting, f"No tool output found for function call {''.join(waiting[:1])}.")

    def _check_id(self, i, kind, id, ids):
        check_length(id, 64, f"input[{i}].id")
        prefix = PREFIXES.get(kind, "")
        require(id.startswith(prefix), f"Invalid 'input[{i}].id': '{id}'. Expected an ID that begins with '{prefix}'.")
        require(id not in ids, f"Duplicate item found with id {id}. Remove duplicate items from your input.")
        reasoning = self._reasoning_before.get(id)
        require(
            reasoning is None or reasoning in ids,
            f"Item '{id}' of type '{kind}' was provided without its required 'reasoning' item: '{reasoning}'.",
        )
        ids.append(id)

    def _check_reasoning(self, request, item, following):
        id, encrypted = item.get("id"), item.get("encrypted_content")
        require(not item.get("content"), "Invalid 'input.content': array too long. Expected maximum length 0.")
        if not encrypted and id:
            raise Fail(
                404,
                f"Item with id '{id}' not found. Items are not persisted when `store` is set to false. Try again with "
                "`store` set to true, or remove this item from your input.",
            )
        if encrypted:
            require(
                encrypted in self.signed and id in (None, self.signed[encrypted]),
                f"The encrypted content for item {id} could not be verified.",
                code="invalid_encrypted_content",
            )
            request.signatures.append(encrypted)
        require(
            item["type"] == "compaction" or (following and following[0].get("role", "assistant") == "assistant"),
            f"Item '{id}' of type 'reasoning' was provided without its required following item.",
        )

    def compose(self, request, reply):
        tokens = reply.input_tokens or request.tokens
        return {
            "id": new_id("resp_"),
            "object": "response",
            "created_at": 1_800_000_000,
            "model": request.model,
            "status": "incomplete" if reply.truncated else "completed",
            "incomplete_details": {"reason": "max_output_tokens"} if reply.truncated else None,
            "error": None,
            "output": self._output(request.body, reply),
            "parallel_tool_calls": True,
            "tool_choice": "auto",
            "tools": [],
            "usage": {
                "input_tokens": tokens,
                "input_tokens_details": {"cached_tokens": reply.cached_tokens},
                "output_tokens": reply.output_tokens,
                "output_tokens_details": {"reasoning_tokens": reply.output_tokens // 3 if self.reasons else 0},
                "total_tokens": tokens + reply.output_tokens,
            },
        }

    def _output(self, body, reply):
        if isinstance(body["input"], list) and body["input"][-1].get("type") == "compaction_trigger":
            return [{"type": "compaction", "id": (id := new_id("cmp_")), "encrypted_content": self.sign(id)}]
        text = {"type": "output_text", "text": reply.text, "annotations": []}
        items = [{"type": "message", "role": "assistant", "content": [text]}] if reply.text else []
        for call in reply.calls:
            kind = "custom_tool_call" if isinstance(call.input, str) else "function_call"
            value = call.input if isinstance(call.input, str) else json.dumps(call.input)
            items.append({"type": kind, "call_id": new_id("call_"), "name": call.name, CALLS[kind]: value})
            items[-1] |= {"namespace": call.namespace} if call.namespace else {}
        items = [item | {"id": new_id(PREFIXES[item["type"]] + "_"), "status": "completed"} for item in items]
        if not self.reasons:
            return items
        reasoning = {"type": "reasoning", "id": new_id("rs_"), "summary": []}
        if (body.get("reasoning") or {}).get("summary"):
            reasoning["summary"] = [{"type": "summary_text", "text": reply.thought}]
        if "reasoning.encrypted_content" in (body.get("include") or []):
            reasoning["encrypted_content"] = self.sign(reasoning["id"])
        self._reasoning_before |= {item["id"]: reasoning["id"] for item in items}
        return [reasoning, *items]

    def events(self, request, response):
        start = response | {"status": "in_progress", "output": [], "usage": None, "incomplete_details": None}
        events = [("created", {"response": start}), ("in_progress", {"response": start})]
        for index, item in enumerate(response["output"]):
            events += [(name, fields | {"output_index": index}) for name, fields in _item_events(item)]
        events.append((response["status"], {"response": response}))
        return [{"type": f"response.{name}", "sequence_number": i} | fields for i, (name, fields) in enumerate(events)]


def _item_events(item):
    kind, at = item["type"], {"item_id": item["id"]}
    # Encrypted content is whole only in the last event.
    empty = {name: value for name, value in item.items() if name != "encrypted_content" or kind == "compaction"}
    empty |= {name: type(item[name])() for name in ("content", "summary", "arguments", "input") if name in item}
    yield "output_item.added", {"item": empty | ({"status": "in_progress"} if "status" in item else {})}
    if kind in CALLS:
        name, value = f"{kind}_{CALLS[kind]}", item[CALLS[kind]]
        yield from ((f"{name}.delta", at | {"delta": piece}) for piece in pieces(value))
        yield f"{name}.done", at | {CALLS[kind]: value}
    for part in item.get("content") or item.get("summary") or []:
        if kind == "message":
            part_name, text_name, at = "content_part", "output_text", at | {"content_index": 0, "logprobs": []}
        else:
            part_name, text_name, at = "reasoning_summary_part", "reasoning_summary_text", at | {"summary_index": 0}
        yield f"{part_name}.added", at | {"part": part | {"text": ""}}
        yield from ((f"{text_name}.delta", at | {"delta": piece}) for piece in pieces(part["text"]))
        yield f"{text_name}.done", at | {"text": part["text"]}
        yield f"{part_name}.done", at | {"part": part}
    yield "output_item.done", {"item": item}
