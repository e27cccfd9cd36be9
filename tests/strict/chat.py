"""Chat Completions, as OpenAI serves it and as DeepSeek, Kimi and Mistral do."""

import json
import re
import secrets
from itertools import zip_longest

from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

from .openai import OpenAI, attachment, check_length, check_name, check_schema, refuse_parameter
from .provider import Fail, new_id, pieces, require

MODELS = {
    "openai": "gpt-5.4",
    "deepseek": "deepseek-reasoner",
    "kimi": "kimi-k2-thinking",
    "mistral": "devstral-latest",
}
OPENAI_ONLY = ("max_completion_tokens", "store", "metadata", "user", "verbosity")


class Chat(OpenAI):
    format = "chat"
    paths = ("/v1/chat/completions", "/chat/completions")

    def __init__(self, *, dialect="openai", max_output=128_000, **options):
        super().__init__(max_output=max_output, **options)
        self.dialect, self.model = dialect, MODELS[dialect]
        self.thinks = self.reasons and dialect in ("deepseek", "kimi")

    def check(self, request):
        body = known = request.body
        if self.dialect in ("deepseek", "kimi"):
            messages = [{k: v for k, v in m.items() if k != "reasoning_content"} for m in body.get("messages", [])]
            known = {name: value for name, value in body.items() if name != "thinking"} | {"messages": messages}
        self.check_fields(known, CompletionCreateParamsNonStreaming)
        request.model, request.stream = body["model"], body.get("stream", False)
        self._check_settings(body)
        self._check_tools(request)
        self._check_messages(request)
        request.history = [*body.get("tools", []), *body["messages"]]
        require(
            request.tokens <= self.window,
            f"This model's maximum context length is {self.window} tokens. However, your messages resulted in "
            f"{request.tokens} tokens. Please reduce the length of the messages.",
            code="context_length_exceeded",
            param="messages",
        )

    def _check_settings(self, body):
        limit = body.get("max_completion_tokens") or body.get("max_tokens") or 1
        if self.dialect == "openai" and self.reasons:
            refuse_parameter(body, "max_tokens", " Use 'max_completion_tokens' instead.")
            refuse_parameter(body, "top_p")
            refuse_parameter(body, "stop")
            require(
                body.get("temperature", 1) == 1,
                f"Unsupported value: 'temperature' does not support {body.get('temperature')} with this model. Only "
                "the default (1) value is supported.",
                code="unsupported_value",
                param="temperature",
            )
        elif self.dialect == "openai":
            refuse_parameter(body, "reasoning_effort")
        elif self.dialect == "mistral" and (extra := [name for name in OPENAI_ONLY if name in body]):
            raise Fail(422, f"body.{extra[0]}: Extra inputs are not permitted", code="extra_forbidden")
        require(
            limit <= self.max_output,
            f"Invalid max_tokens value, the valid range of max_tokens is [1, {self.max_output}]"
            if self.dialect == "deepseek"
            else f"max_tokens is too large: {limit}. This model supports at most {self.max_output} completion tokens, "
            f"whereas you provided {limit}.",
            param="max_tokens",
        )
        require(
            body.get("stream") or not body.get("stream_options"),
            "The 'stream_options' parameter is only allowed when 'stream' is enabled.",
        )
        stops = body.get("stop") or []
        require(isinstance(stops, str) or len(stops) <= 4, "Invalid 'stop': array too long. Expected at most 4.")
        check_length(body.get("prompt_cache_key") or "-", 64, "prompt_cache_key")

    def _check_tools(self, request):
        body = request.body
        require(body.get("tools") != [], "Invalid 'tools': empty array. Expected an array with minimum length 1.")
        require(len(body.get("tools", [])) <= 128, "Invalid 'tools': array too long. Expected at most 128.")
        for i, tool in enumerate(body.get("tools", [])):
            require(tool["type"] == "function", f"Invalid value for 'tools[{i}].type'. Expected 'function'.")
            function = tool["function"]
            check_name(name := function["name"], f"tools[{i}].function.name")
            require(name not in request.tools, "Tool names must be unique.")
            request.tools[name] = function.get("parameters")
            if function.get("parameters"):
                check_schema(f"function '{name}'", function["parameters"], function.get("strict"))
        for name in ("tool_choice", "parallel_tool_calls"):
            require(
                request.tools or name not in body,
                f"Invalid value for '{name}': '{name}' is only allowed when 'tools' are specified.",
            )
        if isinstance(choice := body.get("tool_choice"), dict) and "function" in choice:
            require(choice["function"]["name"] in request.tools, "Invalid value for 'tool_choice': no such function.")
        if output := body.get("response_format", {}).get("json_schema"):
            check_name(output["name"], "response_format.json_schema.name")
            check_schema(f"response_format '{output['name']}'", output["schema"], output.get("strict"))
            request.output_schema = output["schema"]

    def _check_messages(self, request):
        messages, waiting = request.body["messages"], []
        require(messages, "Invalid 'messages': empty array. Expected an array with minimum length 1.")
        for i, message in enumerate([*messages, {"role": "end"}]):
            role, content = message["role"], message.get("content")
            require(content != [], f"Invalid 'messages[{i}].content': empty array.")
            require(role != "developer" or self.dialect == "openai", f"messages[{i}].role: unknown variant `developer`")
            if role == "tool":
                require(
                    message["tool_call_id"] in waiting,
                    "Invalid parameter: messages with role 'tool' must be a response to a preceeding message with "
                    "'tool_calls'.",
                )
                waiting.remove(message["tool_call_id"])
                request.results.append(json.dumps(content, ensure_ascii=False))
                continue
            require(
                not waiting,
                "An assistant message with 'tool_calls' must be followed by tool messages responding to each "
                f"'tool_call_id'. The following tool_call_ids did not have response messages: {', '.join(waiting)}",
            )
            if self.dialect == "mistral" and role in ("user", "system"):
                require(not i or messages[i - 1]["role"] != "tool", f"Unexpected role '{role}' after role 'tool'")
            if role == "assistant":
                waiting = self._check_assistant(request, i, message)
            for part in content if isinstance(content, list) else []:
                require(part.get("text") != "", f"Invalid 'messages[{i}].content': text content is empty")
                if url := part.get("image_url", {}).get("url") or part.get("file", {}).get("file_data"):
                    request.images.append(attachment(url, f"messages[{i}].content"))

    def _check_assistant(self, request, i, message):
        calls = message.get("tool_calls")
        require(calls != [], f"Invalid 'messages[{i}].tool_calls': empty array.")
        require(calls or message.get("content"), "Invalid assistant message: content or tool_calls must be set")
        ids = [call["id"] for call in calls or []]
        require(len(set(ids)) == len(ids), f"Invalid 'messages[{i}].tool_calls': duplicate tool call id")
        for j, call in enumerate(calls or []):
            check_length(call["id"], 40, f"messages[{i}].tool_calls[{j}].id")
            check_name(call["function"]["name"], f"messages[{i}].tool_calls[{j}].function.name")
            require(
                self.dialect != "mistral" or re.fullmatch(r"[a-zA-Z0-9]{9}", call["id"]),
                f"Tool call id was {call['id']} but must be a-z, A-Z, 0-9, with a length of 9.",
            )
        thought = message.get("reasoning_content")
        if calls and self.thinks and request.body.get("thinking", {}).get("type") != "disabled":
            require(
                thought if self.dialect == "kimi" else thought is not None,
                f"thinking is enabled but reasoning_content is missing in assistant tool call message at index {i}"
                if self.dialect == "kimi"
                else f"Missing `reasoning_content` field in the assistant message at message index {i}.",
            )
        request.signatures += [signature for signature, text in self.signed.items() if f"{text} {signature}" == thought]
        return ids

    def compose(self, request, reply):
        message = {"role": "assistant", "content": reply.text or None}
        if self.thinks:
            # Nothing is signed here; the tag lets a test see that this very reasoning came back.
            message["reasoning_content"] = f"{reply.thought} {self.sign(reply.thought)}"
        if reply.calls:
            message["tool_calls"] = [
                {"id": self._id(i), "type": "function", "function": {"name": c.name, "arguments": json.dumps(c.input)}}
                for i, c in enumerate(reply.calls)
            ]
        finish = "length" if reply.truncated else "tool_calls" if reply.calls else "stop"
        tokens = reply.input_tokens or request.tokens
        return {
            "id": new_id("chatcmpl-"),
            "object": "chat.completion",
            "created": 1_800_000_000,
            "model": request.model,
            "choices": [{"index": 0, "message": message, "finish_reason": finish}],
            "usage": {
                "prompt_tokens": tokens,
                "completion_tokens": reply.output_tokens,
                "total_tokens": tokens + reply.output_tokens,
                "prompt_tokens_details": {"cached_tokens": reply.cached_tokens},
            },
        }

    def _id(self, index):
        if self.dialect == "kimi":
            return f"functions.tool:{index}"  # outside Anthropic's alphabet, and the same in every reply
        return secrets.token_hex(5)[:9] if self.dialect == "mistral" else new_id("call_")

    def events(self, request, completion):
        head = {name: completion[name] for name in ("id", "created", "model")} | {"object": "chat.completion.chunk"}
        choice = completion["choices"][0]
        message, calls = choice["message"], []
        deltas = [{"role": "assistant", "content": ""}]
        for name in ("reasoning_content", "content"):
            deltas += [{name: piece} for piece in pieces(message.get(name) or "")]
        for index, call in enumerate(message.get("tool_calls", [])):
            first = call | {"index": index, "function": call["function"] | {"arguments": ""}}
            rest = [{"index": index, "function": {"arguments": p}} for p in pieces(call["function"]["arguments"])]
            calls.append([first, *rest])
        deltas += [{"tool_calls": [delta]} for interleaved in zip_longest(*calls) for delta in interleaved if delta]
        yield from (head | {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas)
        yield head | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]}
        if (request.body.get("stream_options") or {}).get("include_usage"):
            yield head | {"choices": [], "usage": completion["usage"]}
        yield "[DONE]"
