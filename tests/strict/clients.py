"""The official SDKs behind one interface. Each keeps its history as its documentation says: replies go back whole."""

import base64
import json
from dataclasses import dataclass

import anthropic
import openai
from google import genai
from google.genai import errors
from openai.lib.streaming.chat import ChatCompletionStreamState

API_ERRORS = (anthropic.APIStatusError, openai.APIStatusError, errors.APIError)
SYSTEM = "You are a careful assistant."


@dataclass
class Heard:
    text: str
    calls: list  # of (id, name, input)
    stop: str
    input_tokens: int  # cached ones included
    cached_tokens: int
    output_tokens: int  # reasoning included


class Client:
    """`say` and `give` add to the history, and `ask` sends it.

    `tools` gives each tool's schema by name. A file, in a message or as a tool's result, is (media type, base64).
    """

    def __init__(self, url, key, *, stream=False, tools=None, thinking=True, max_output=4000, model=None):
        self.stream, self.tools, self.thinking, self.max_output = stream, tools or {}, thinking, max_output
        self.model, self.key, self.history = model or self.model, key, []
        self.sdk = self.connect(url, key)

    def output(self, result):
        return result if isinstance(result, str) else [self.file(result)]

    def give(self, heard, *results):
        self.history += self.results(list(zip(heard.calls, results, strict=True)))


class AnthropicClient(Client):
    format, model = "anthropic", "claude-sonnet-4-5"
    stops = ("end_turn", "tool_use", "max_tokens")

    def connect(self, url, key):
        return anthropic.Anthropic(base_url=url, api_key=key, max_retries=0, timeout=120)

    def say(self, text, *files):
        self.history.append({"role": "user", "content": [{"type": "text", "text": text}, *map(self.file, files)]})

    def file(self, file):
        source = {"type": "base64", "media_type": file[0], "data": file[1]}
        return {"type": "image" if file[0].startswith("image/") else "document", "source": source}

    def count(self):
        return self.sdk.messages.count_tokens(model=self.model, messages=self.history).input_tokens

    def results(self, pairs):
        blocks = [
            {"type": "tool_result", "tool_use_id": call[0], "content": self.output(result)} for call, result in pairs
        ]
        return [{"role": "user", "content": blocks[::-1]}]  # Claude Code's come in any order

    def ask(self, **extra):
        request = {"model": self.model, "max_tokens": self.max_output, "system": SYSTEM, "messages": self.history}
        if self.tools:
            request["tools"] = [{"name": name, "input_schema": schema} for name, schema in self.tools.items()]
        if self.thinking:
            request["thinking"] = {"type": "enabled", "budget_tokens": 2000}
        if self.stream:
            with self.sdk.messages.stream(**request, extra_body=extra) as stream:
                message = stream.get_final_message()
        else:
            message = self.sdk.messages.create(**request, extra_body=extra)
        blocks, usage = message.content, message.usage
        self.history.append({"role": "assistant", "content": [block.to_dict(exclude_none=True) for block in blocks]})
        cached = usage.cache_read_input_tokens or 0
        return Heard(
            "".join(block.text for block in blocks if block.type == "text"),
            [(block.id, block.name, block.input) for block in blocks if block.type == "tool_use"],
            message.stop_reason,
            usage.input_tokens + cached + (usage.cache_creation_input_tokens or 0),
            cached,
            usage.output_tokens,
        )


class OpenAIClient(Client):
    model = "gpt-5.4"

    def connect(self, url, key):
        return openai.OpenAI(base_url=f"{url}/v1", api_key=key, max_retries=0, timeout=120)


class ChatClient(OpenAIClient):
    format = "chat"
    stops = ("stop", "tool_calls", "length")

    def say(self, text, *files):
        content = [{"type": "text", "text": text}, *map(self.file, files)] if files else text
        self.history.append({"role": "user", "content": content})

    def file(self, file):
        url = "data:{};base64,{}".format(*file)
        if file[0].startswith("image/"):
            return {"type": "image_url", "image_url": {"url": url}}
        return {"type": "file", "file": {"filename": "paper.pdf", "file_data": url}}

    def results(self, pairs):
        return [{"role": "tool", "tool_call_id": call[0], "content": text} for call, text in pairs]

    def ask(self, **extra):
        messages = [{"role": "system", "content": SYSTEM}, *self.history]
        request = {"model": self.model, "max_completion_tokens": self.max_output, "messages": messages}
        if self.tools:
            request["tools"] = [
                {"type": "function", "function": {"name": name, "parameters": schema}}
                for name, schema in self.tools.items()
            ]
        if self.thinking:
            request["reasoning_effort"] = "low"
        if self.stream:
            state = ChatCompletionStreamState()
            usage = {"include_usage": True}
            for chunk in self.sdk.chat.completions.create(
                **request, stream=True, stream_options=usage, extra_body=extra
            ):
                state.handle_chunk(chunk)
            completion = state.current_completion_snapshot
        else:
            completion = self.sdk.chat.completions.create(**request, extra_body=extra)
        choice, usage = completion.choices[0], completion.usage
        calls = [(call.id, call.function.name, call.function.arguments) for call in choice.message.tool_calls or []]
        self.history.append({"role": "assistant", "content": choice.message.content or None})
        if calls:
            self.history[-1]["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": text}}
                for id, name, text in calls
            ]
        return Heard(
            choice.message.content or "",
            [(id, name, json.loads(text)) for id, name, text in calls],
            choice.finish_reason,
            usage.prompt_tokens,
            usage.prompt_tokens_details.cached_tokens if usage.prompt_tokens_details else 0,
            usage.completion_tokens,
        )


class ResponsesClient(OpenAIClient):
    format = "responses"
    stops = ("completed", "completed", "incomplete")

    def say(self, text, *files):
        self.history.append({"role": "user", "content": [{"type": "input_text", "text": text}, *map(self.file, files)]})

    def file(self, file):
        url = "data:{};base64,{}".format(*file)
        if file[0].startswith("image/"):
            return {"type": "input_image", "image_url": url, "detail": "auto"}
        return {"type": "input_file", "filename": "paper.pdf", "file_data": url}

    def count(self):
        return self.sdk.responses.input_tokens.count(model=self.model, input=self.history).input_tokens

    def results(self, pairs):
        return [
            {"type": "function_call_output", "call_id": call[0], "output": self.output(result)}
            for call, result in pairs
        ]

    def ask(self, **extra):
        request = {"model": self.model, "max_output_tokens": self.max_output, "instructions": SYSTEM}
        request |= {"input": self.history, "store": False, "include": ["reasoning.encrypted_content"]}
        if self.tools:
            request["tools"] = [
                {"type": "function", "name": name, "parameters": schema, "strict": False}
                for name, schema in self.tools.items()
            ]
        if self.thinking:
            request["reasoning"] = {"effort": "low", "summary": "auto"}
        if self.stream:
            with self.sdk.responses.stream(**request, extra_body=extra) as stream:
                events = list(stream)
            response = events[-1].response
            items = [event.item for event in events if event.type == "response.output_item.done"]  # as Codex does
            assert "".join(e.delta for e in events if e.type == "response.output_text.delta") == response.output_text
        else:
            response = self.sdk.responses.create(**request, extra_body=extra)
            items = response.output
        self.history += [item.to_dict(exclude_none=True) for item in items]
        usage = response.usage
        return Heard(
            response.output_text,
            [(item.call_id, item.name, json.loads(item.arguments)) for item in items if item.type == "function_call"],
            response.status,
            usage.input_tokens,
            usage.input_tokens_details.cached_tokens,
            usage.output_tokens,
        )


class GeminiClient(Client):
    format, model = "gemini", "gemini-3-pro-preview"
    stops = ("STOP", "STOP", "MAX_TOKENS")

    def connect(self, url, key):
        options = {"base_url": url, "retry_options": {"attempts": 1}}
        return genai.Client(vertexai=False, api_key=key, http_options=options)

    def say(self, text, *files):
        self.history.append({"role": "user", "parts": [{"text": text}, *map(self.file, files)]})

    def file(self, file):
        return {"inline_data": {"mime_type": file[0], "data": base64.b64decode(file[1])}}

    def count(self):
        return self.sdk.models.count_tokens(model=self.model, contents=self.history).total_tokens

    def results(self, pairs):
        parts = []
        for (id, name, _), result in pairs:
            fields = (
                {"response": {"output": result}}
                if isinstance(result, str)
                else {"response": {}, "parts": self.output(result)}
            )
            parts.append({"function_response": {"id": id, "name": name, **fields}})
        return [{"role": "user", "parts": parts}]

    def ask(self, **extra):
        config = {"system_instruction": SYSTEM, "max_output_tokens": self.max_output, **extra}
        if self.tools:
            functions = [{"name": name, "parameters_json_schema": schema} for name, schema in self.tools.items()]
            config["tools"] = [{"function_declarations": functions}]
        if self.thinking:
            config["thinking_config"] = {"include_thoughts": True, "thinking_budget": 2000}
        request, models = {"model": self.model, "contents": self.history, "config": config}, self.sdk.models
        chunks = (
            list(models.generate_content_stream(**request)) if self.stream else [models.generate_content(**request)]
        )
        parts = [part for chunk in chunks for part in chunk.parts or []]
        parts = [part for part in parts if not part.thought and (part.text != "" or part.thought_signature)]
        self.history.append({"role": "model", "parts": parts})
        usage = chunks[-1].usage_metadata
        return Heard(
            "".join(part.text or "" for part in parts),
            [(call.id, call.name, call.args) for part in parts if (call := part.function_call)],
            chunks[-1].candidates[0].finish_reason.value,
            usage.prompt_token_count,
            usage.cached_content_token_count or 0,
            usage.candidates_token_count + (usage.thoughts_token_count or 0),
        )


CLIENTS = {client.format: client for client in (AnthropicClient, ChatClient, ResponsesClient, GeminiClient)}
