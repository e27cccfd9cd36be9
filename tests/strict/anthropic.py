"""Anthropic's Messages API, for a model of Claude Sonnet 4.5's generation."""

import json
import re
from itertools import groupby

from anthropic.types.message_count_tokens_params import MessageCountTokensParams
from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

from .provider import Fail, Provider, is_base64, new_id, object_schemas, pieces, require, schema_fault
from .shapes import dotted, mismatch

ERRORS = {
    400: "invalid_request_error",
    401: "authentication_error",
    404: "not_found_error",
    429: "rate_limit_error",
    529: "overloaded_error",
}
PROBLEMS = {"unknown": "Extra inputs are not permitted", "missing": "Field required", "invalid": "Input is not valid"}
THINKING = ("thinking", "redacted_thinking")


class Anthropic(Provider):
    format, model = "anthropic", "claude-sonnet-4-5"

    def authorize(self, request):
        if request.path.partition("?")[0] not in ("/v1/messages", "/v1/messages/count_tokens"):
            raise Fail(404, "Not Found")
        headers = request.headers
        if headers.get("x-api-key", headers.get("authorization", "").removeprefix("Bearer ")) != self.key:
            raise Fail(401, "invalid x-api-key")
        require("anthropic-version" in headers, "anthropic-version: header is required")

    def error(self, fail):
        error = {"type": ERRORS.get(fail.status, "api_error"), "message": fail.message}
        return {"type": "error", "error": error}, {"retry-after": fail.wait} if fail.wait else {}

    def count(self, request):
        if "/count_tokens" not in request.path:
            return None
        self._check_fields(request.body, MessageCountTokensParams)
        return {"input_tokens": request.tokens}

    def check(self, request):
        body = request.body
        sampling = ("temperature", "top_p", "top_k")  # the SDK has dropped them, and this generation takes them
        self._check_fields(
            {name: value for name, value in body.items() if name not in ("stream", *sampling)},
            MessageCreateParamsNonStreaming,
        )
        request.model, request.stream = body["model"], body.get("stream", False)
        request.output_schema = (body.get("output_config", {}).get("format") or {}).get("schema")
        self._check_settings(body)
        self._check_tools(request)
        self._check_messages(request)
        require(request.tokens <= self.window, f"prompt is too long: {request.tokens} tokens > {self.window} maximum")

    def _check_fields(self, body, shape):
        # A tool's schema takes any keyword, and the SDK lists only three.
        tools = [t | {"input_schema": {"type": "object"}} if "input_schema" in t else t for t in body.get("tools", [])]
        if not self.native and (problem := mismatch(body | {"tools": tools}, shape)):
            raise Fail(400, f"{dotted(problem.path)}: {PROBLEMS[problem.kind]}")

    def _check_settings(self, body):
        limit, thinking = body["max_tokens"], body.get("thinking", {})
        require(limit >= 1, "max_tokens: Input should be greater than or equal to 1")
        require(
            self.native or limit <= self.max_output,
            f"max_tokens: {limit} > {self.max_output}, which is the maximum allowed number of output tokens for "
            f"{body['model']}",
        )
        require(0 <= body.get("temperature", 1) <= 1, "temperature: range: 0..1")
        require(
            "temperature" not in body or "top_p" not in body,
            "`temperature` and `top_p` cannot both be specified for this model. Please use only one.",
        )
        require(
            all(stop.strip() for stop in body.get("stop_sequences", [])),
            "stop_sequences: each stop sequence must contain non-whitespace",
        )
        if not self.native and "-4-5" in body["model"]:
            require(thinking.get("type") != "adaptive", "adaptive thinking is not supported on this model")
            require(
                "opus" in body["model"] or not body.get("output_config", {}).get("effort"),
                "This model does not support the effort parameter.",
            )
        if not _thinks(body):
            return
        require(self.reasons, f"'{body['model']}' does not support thinking.")
        require(body.get("temperature", 1) == 1, "`temperature` may only be set to 1 when thinking is enabled.")
        require("top_k" not in body, "`top_k` must be unset when thinking is enabled.")
        require(
            body.get("top_p", 1) >= 0.95,
            "`top_p` must be greater than or equal to 0.95 or unset when thinking is enabled.",
        )
        require(
            body.get("tool_choice", {}).get("type") not in ("any", "tool"),
            "Thinking may not be enabled when tool_choice forces tool use.",
        )
        if thinking["type"] == "enabled":
            budget = thinking["budget_tokens"]
            require(budget >= 1024, "thinking.enabled.budget_tokens: Input should be greater than or equal to 1024")
            require(budget < limit, "`max_tokens` must be greater than `thinking.budget_tokens`.")

    def _check_tools(self, request):
        for i, tool in enumerate(request.body.get("tools", [])):
            name, schema = tool["name"], tool.get("input_schema")
            require(
                re.fullmatch(r"[a-zA-Z0-9_-]{1,128}", name),
                f"tools.{i}.custom.name: String should match pattern '^[a-zA-Z0-9_-]{{1,128}}$'",
            )
            require(name not in request.tools, "tools: Tool names must be unique.")
            request.tools[name] = schema
            if schema is not None:
                where = f"tools.{i}.custom.input_schema"
                require(schema.get("type") == "object", f"{where}.type: Input should be 'object'")
                require(
                    not {"oneOf", "allOf", "anyOf"} & schema.keys(),
                    f"{where}: input_schema does not support oneOf, allOf, or anyOf at the top level",
                )
                require(
                    not schema_fault(schema),
                    f"{where}: JSON schema is invalid. It must match JSON Schema draft 2020-12",
                )
        if choice := request.body.get("tool_choice"):
            require(
                request.tools or choice["type"] == "none", "tool_choice may only be specified while providing tools"
            )
            require(
                choice["type"] != "tool" or choice["name"] in request.tools,
                f"Tool '{choice.get('name')}' not found in provided tools",
            )
        for schema in object_schemas(request.output_schema):
            require(
                schema.get("additionalProperties") is False,
                "output_config.format.schema: For 'object' type, 'additionalProperties' must be explicitly set "
                "to false",
            )
        require(not schema_fault(request.output_schema or {}), "output_config.format.schema: Invalid schema")

    def _check_messages(self, request):
        body = request.body
        require(body["messages"], "messages: at least one message is required")
        for i, message in enumerate(body["messages"]):
            require(
                self.native or message["role"] != "system",
                'messages: Unexpected role "system". The Messages API accepts a top-level `system` parameter, not '
                '"system" as an input message role.',
            )
            require(
                message["content"] or message["role"] == "system",
                f"messages.{i}: all messages must have non-empty content except for the optional final assistant "
                "message",
            )
        # The API joins neighbours of one role.
        spoken = groupby((m for m in body["messages"] if m["role"] != "system"), lambda m: m["role"])
        turns = [(role, [block for m in group for block in _blocks(m["content"])]) for role, group in spoken]
        system, waiting, ids = _blocks(body.get("system") or []), [], set()
        for i, (role, blocks) in enumerate(turns):
            self._check_results(i, blocks, waiting)
            for j, block in enumerate(blocks):
                self._check_block(request, f"messages.{i}.content.{j}", role, block, ids)
            waiting = [block["id"] for block in blocks if block["type"] == "tool_use"]
        self._check_results(len(turns), [], waiting)
        for block in system:
            require(block["text"].strip(), "system: text content blocks must be non-empty")
        if body.get("thinking", {}).get("type") == "enabled":
            self._check_loop_thinks(turns)

        parts = [*body.get("tools", []), *system, *({"role": role} | b for role, blocks in turns for b in blocks)]
        inner = [b for part in parts if isinstance(part.get("content"), list) for b in part["content"]]
        markers = sum(bool(part.get("cache_control")) for part in [body, *parts, *inner])
        require(markers <= 4, f"A maximum of 4 blocks with cache_control may be provided. Found {markers}.")
        request.history = [{name: value for name, value in part.items() if name != "cache_control"} for part in parts]

    def _check_results(self, i, blocks, waiting):
        results = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
        for id in results:
            require(
                id in waiting,
                f"messages.{i}.content.0: unexpected `tool_use_id` found in `tool_result` blocks: {id}. Each "
                "`tool_result` block must have a corresponding `tool_use` block in the previous message.",
            )
            require(
                results.count(id) == 1, f"messages.{i}: each tool_use must have a single result. Found multiple: {id}"
            )
        unanswered = set(waiting) - {block.get("tool_use_id") for block in blocks[: len(waiting)]}
        require(
            not unanswered,
            f"messages.{i - 1}: `tool_use` ids were found without `tool_result` blocks immediately after: "
            f"{', '.join(sorted(unanswered))}. Each `tool_use` block must have a corresponding `tool_result` block in "
            "the next message.",
        )

    def _check_block(self, request, where, role, block, ids):
        match block["type"]:
            case "text":
                require(block["text"], "messages: text content blocks must be non-empty")
                require(block["text"].strip(), "messages: text content blocks must contain non-whitespace text")
            case "thinking" | "redacted_thinking":
                signature = block.get("signature", block.get("data"))
                require(
                    signature in self.signed and self.signed[signature] == block.get("thinking"),
                    f"{where}: Invalid `signature` in `thinking` block",
                )
                require("cache_control" not in block, f"{where}.thinking.cache_control: Extra inputs are not permitted")
                request.signatures.append(signature)
            case "tool_use":
                require(role == "assistant", f"{where}: `tool_use` blocks can only be in `assistant` messages")
                require(
                    re.fullmatch(r"[a-zA-Z0-9_-]+", block["id"]),
                    f"{where}.tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'",
                )
                require(block["id"] not in ids, f"{where}: `tool_use` ids must be unique")
                ids.add(block["id"])
            case "tool_result":
                content = block.get("content")
                require(
                    content or not block.get("is_error"),
                    f"{where}.tool_result: content cannot be empty if `is_error` is true",
                )
                request.results.append(json.dumps(content, ensure_ascii=False))
                for inner in content if isinstance(content, list) else []:
                    self._check_block(request, where, role, inner, ids)
            case "image" | "document":
                source = block["source"]
                require(role == "user", f"{where}: '{block['type']}' blocks are not permitted within assistant turns.")
                require(source["type"] != "base64" or is_base64(source["data"]), f"{where}: invalid base64 data")
                require(source.get("url", "https:").startswith("https:"), "Only HTTPS URLs are supported.")
                request.images.append(source.get("data") or source.get("url"))

    def _check_loop_thinks(self, turns):
        start = len(turns)
        while start > 1 and turns[start - 1][1][0]["type"] == "tool_result":
            start -= 2
        if start < len(turns):
            found = turns[start][1][0]["type"]
            require(
                found in THINKING,
                f"messages.{start}.content.0.type: Expected `thinking` or `redacted_thinking`, but found "
                f"`{found}`. When "
                "`thinking` is enabled, a final `assistant` message must start with a thinking block (preceeding the "
                "lastmost set of `tool_use` and `tool_result` blocks).",
            )

    def compose(self, request, reply):
        content = [{"type": "text", "text": reply.text}] if reply.text else []
        if _thinks(request.body):
            content.insert(0, {"type": "thinking", "thinking": reply.thought, "signature": self.sign(reply.thought)})
        content += [{"type": "tool_use", "id": new_id("toolu_"), "name": c.name, "input": c.input} for c in reply.calls]
        return {
            "id": new_id("msg_"),
            "type": "message",
            "role": "assistant",
            "model": request.model,
            "content": content,
            "stop_reason": "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn",
            "stop_sequence": None,
            "usage": {
                "input_tokens": (reply.input_tokens or request.tokens) - reply.cached_tokens,
                "cache_read_input_tokens": reply.cached_tokens,
                "cache_creation_input_tokens": 0,
                "output_tokens": reply.output_tokens,
            },
        }

    def events(self, request, message):
        usage = message["usage"]
        start = message | {"content": [], "stop_reason": None, "usage": usage | {"output_tokens": 1}}
        yield {"type": "message_start", "message": start}
        yield {"type": "ping"}
        for index, block in enumerate(message["content"]):
            kind = block["type"]
            if kind == "tool_use":
                empty = block | {"input": {}}
                text = json.dumps(block["input"]) if block["input"] else ""
                deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in ["", *pieces(text)]]
            else:
                empty = dict.fromkeys(block, "") | {"type": kind}
                deltas = [{"type": f"{kind}_delta", kind: piece} for piece in pieces(block[kind])]
            if kind == "thinking":
                deltas.append({"type": "signature_delta", "signature": block["signature"]})
            yield {"type": "content_block_start", "index": index, "content_block": empty}
            yield from ({"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas)
            yield {"type": "content_block_stop", "index": index}
        ending = {"stop_reason": message["stop_reason"], "stop_sequence": None}
        yield {"type": "message_delta", "delta": ending, "usage": {"output_tokens": usage["output_tokens"]}}
        yield {"type": "message_stop"}


def _thinks(body):
    return body.get("thinking", {}).get("type") in ("enabled", "adaptive")


def _blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content
