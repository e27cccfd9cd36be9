"""The Gemini API, for a Gemini 3 model: it signs each step's first call, and gives calls no ids."""

import base64
import json
import re

from google.genai import types
from pydantic import ValidationError

from .provider import Fail, Provider, is_base64, new_id, objects, pieces, require, schema_fault
from .shapes import indexed

STATUSES = {400: "INVALID_ARGUMENT", 404: "NOT_FOUND", 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE"}
PATH = re.compile(r"/v1(?:beta)?/models/([^/:]+):(generateContent|streamGenerateContent\?alt=sse|countTokens)")
FIELDS = {
    "contents": types.Content,
    "systemInstruction": types.Content,
    "tools": types.Tool,
    "toolConfig": types.ToolConfig,
    "generationConfig": types.GenerationConfig,
    "safetySettings": types.SafetySetting,
}
# `parameters` and `responseSchema` take these keywords alone.
SCHEMA_KEYWORDS = {
    *("type", "format", "title", "description", "nullable", "enum", "default", "example", "anyOf", "pattern"),
    *("items", "minItems", "maxItems", "properties", "required", "propertyOrdering", "minProperties", "maxProperties"),
    *("minLength", "maxLength", "minimum", "maximum"),
}
STAND_IN = "skip_thought_signature_validator"
STAND_INS = (STAND_IN, base64.b64encode(STAND_IN.encode()).decode())
DATA = {"text", "inlineData", "fileData", "functionCall", "functionResponse", "executableCode", "codeExecutionResult"}


class Gemini(Provider):
    format, model = "gemini", "gemini-3-pro-preview"
    newline = "\r\n"

    def __init__(self, *, max_output=65_536, **options):
        super().__init__(max_output=max_output, **options)

    def authorize(self, request):
        if not (found := PATH.fullmatch(request.path)):
            raise Fail(404, f"The requested URL {request.path} was not found on this server.")
        request.model, request.stream = found[1], found[2].startswith("stream")
        require(request.headers.get("x-goog-api-key") == self.key, "API key not valid. Please pass a valid API key.")

    def error(self, fail):
        error = {"code": fail.status, "message": fail.message, "status": STATUSES.get(fail.status, "INTERNAL")}
        if fail.wait:
            error["details"] = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{fail.wait}s"}]
        return {"error": error}, {}

    def count(self, request):
        if not request.path.endswith(":countTokens"):
            return None
        for name in request.body:
            require(name in ("contents", "generateContentRequest"), _unknown(name))
        if whole := request.body.get("generateContentRequest"):
            require(whole.get("model"), "* CountTokensRequest.generate_content_request.model: model is not specified")
        self._check_fields({name: value for name, value in (whole or request.body).items() if name != "model"})
        return {"totalTokens": request.tokens}

    def check(self, request):
        body = request.body
        self._check_fields(body)
        self._check_settings(request)
        self._check_tools(request)
        self._check_contents(request)
        parts = [{"role": content.get("role")} | part for content in body["contents"] for part in content["parts"]]
        request.history = [body.get("tools"), body.get("systemInstruction"), *parts]
        require(
            request.tokens <= self.window,
            f"The input token count ({request.tokens}) exceeds the maximum number of tokens allowed ({self.window}).",
        )

    def _check_fields(self, body):
        for name, value in {} if self.native else body.items():
            require(name in FIELDS, _unknown(name))
            for item in value if isinstance(value, list) else [value]:
                try:
                    FIELDS[name].model_validate_json(json.dumps(item))
                except ValidationError as error:
                    first = error.errors()[0]
                    where = indexed((name, *first["loc"]))
                    unknown = first["type"] == "extra_forbidden"
                    message = _unknown(first["loc"][-1], where) if unknown else f"Invalid value at '{where}'"
                    raise Fail(400, message) from None

    def _check_settings(self, request):
        config = request.body.get("generationConfig", {})
        limit, thinking = config.get("maxOutputTokens", 1), config.get("thinkingConfig", {})
        require(
            1 <= limit <= self.max_output,
            f"Unable to submit request because it has a maxOutputTokens value of {limit} but the supported range is "
            f"from 1 (inclusive) to {self.max_output + 1} (exclusive). Update the value and try again.",
        )
        require(self.reasons or not thinking, "Thinking is not supported by this model.")
        require(
            not {"thinkingBudget", "thinkingLevel"} <= thinking.keys(),
            "You can only set only one of thinking budget and thinking level.",
        )
        require(
            "thinkingLevel" not in thinking or "gemini-2" not in request.model,
            "Thinking level is not supported for this model.",
        )
        budget = thinking.get("thinkingBudget", -1)
        require(budget or "pro" not in request.model, "Budget 0 is invalid. This model only works in thinking mode.")
        require(
            budget <= 32_768, f"The thinking budget {budget} is invalid. Please choose a value between 128 and 32768."
        )
        require(len(config.get("stopSequences", [])) <= 5, "The number of stop_sequences must not exceed 5.")
        _check_subset(config.get("responseSchema", {}), "generation_config.response_schema")
        request.output_schema = config.get("responseJsonSchema") or config.get("responseSchema")
        require(
            not request.output_schema or config.get("responseMimeType") == "application/json",
            "Response schema with a response mime type 'text/plain' is unsupported.",
        )

    def _check_tools(self, request):
        for tool in request.body.get("tools", []):
            for i, function in enumerate(tool.get("functionDeclarations", [])):
                name, where = function["name"], f"tools[0].function_declarations[{i}]"
                require(
                    re.fullmatch(r"[a-zA-Z_][a-zA-Z0-9_.:-]{0,63}", name),
                    f"* GenerateContentRequest.{where}.name: Invalid function name. Must start with a letter or an "
                    "underscore. Must be alphameric (a-z, A-Z, 0-9), underscores (_), dots (.), colons (:), or dashes "
                    "(-), with a maximum length of 64.",
                )
                require(name not in request.tools, f"Duplicate function declaration found: {name}")
                require(
                    not {"parameters", "parametersJsonSchema"} <= function.keys(),
                    f"{where}: parameters_json_schema must not be set when parameters is set.",
                )
                _check_subset(function.get("parameters", {}), f"{where}.parameters")
                require(not schema_fault(function.get("parametersJsonSchema", {})), f"{where}: invalid JSON schema")
                request.tools[name] = function.get("parametersJsonSchema") or function.get("parameters")
        if calling := request.body.get("toolConfig", {}).get("functionCallingConfig"):
            require(request.tools, "Function calling config is set without function_declarations.")
            require(
                set(calling.get("allowedFunctionNames", [])) <= request.tools.keys(),
                "`allowed_function_names` should be a subset of the provided `function_declarations` names.",
            )

    def _check_contents(self, request):
        contents, waiting, previous = request.body.get("contents"), [], None
        require(contents, "* GenerateContentRequest.contents: contents is not specified")
        for i, content in enumerate(contents):
            role, parts = content.get("role", "user"), content.get("parts")
            require(role in ("user", "model"), "Please use a valid role: user, model.")
            require(parts, f"* GenerateContentRequest.contents[{i}].parts: contents.parts must not be empty.")
            for j, part in enumerate(parts):
                self._check_part(request, f"contents[{i}].parts[{j}]", part)
            results = [part["functionResponse"].get("name") for part in parts if "functionResponse" in part]
            require(
                waiting or not results,
                "Please ensure that function response turn comes immediately after a function call turn.",
            )
            require(
                results == waiting,
                "Please ensure that the number of function response parts is equal to the number of function call "
                "parts of the function call turn.",
            )
            waiting = [part["functionCall"]["name"] for part in parts if "functionCall" in part]
            require(
                not waiting or (role, previous) == ("model", "user"),
                "Please ensure that function call turn comes immediately after a user turn or after a function "
                "response turn.",
            )
            previous = role
        require(previous == "user", "Please ensure that single turn requests end with a user role.")
        if self.reasons and "gemini-2" not in request.model:
            _check_turn_is_signed(contents)

    def _check_part(self, request, where, part):
        require(
            len(DATA & part.keys()) == 1 and (part.get("text") != "" or "thoughtSignature" in part),
            f"* GenerateContentRequest.{where}.data: required oneof field 'data' must have one initialized field",
        )
        if (signature := part.get("thoughtSignature", STAND_IN)) not in STAND_INS:
            # The Python SDK sends bytes back in the URL-safe alphabet.
            signature = signature.replace("-", "+").replace("_", "/")
            name = part.get("functionCall", {}).get("name")
            require(self.signed.get(signature, False) == name, "Corrupted thought signature.")
            request.signatures.append(signature)
        attached = [part]
        if result := part.get("functionResponse"):
            require(
                result.get("name"), f"* GenerateContentRequest.{where}.function_response.name: Name cannot be empty."
            )
            require(
                not any(isinstance(inner.get("$ref"), str) for inner in objects(result.get("response"))),
                "The referenced name in function_response.response does not match to a display_name in the "
                "function_response.parts.",
            )
            request.results.append(json.dumps(result.get("response"), ensure_ascii=False))
            attached = result.get("parts", [])
        for blob in filter(None, (inner.get("inlineData") or inner.get("fileData") for inner in attached)):
            require(
                "fileUri" in blob or (blob.get("mimeType") and is_base64(blob["data"])), f"Invalid value at '{where}'"
            )
            request.images.append(blob.get("data") or blob["fileUri"])

    def compose(self, request, reply):
        parts = [{"text": reply.text}] if reply.text else []
        parts += [{"functionCall": {"name": call.name, "args": call.input}} for call in reply.calls]
        if self.reasons and parts:
            signed = parts[-len(reply.calls) or -1]
            signed["thoughtSignature"] = self.sign(signed.get("functionCall", {}).get("name"))
        if request.body.get("generationConfig", {}).get("thinkingConfig", {}).get("includeThoughts"):
            parts.insert(0, {"text": reply.thought, "thought": True})
        tokens, thoughts = reply.input_tokens or request.tokens, reply.output_tokens // 3 if self.reasons else 0
        finish = "MAX_TOKENS" if reply.truncated else "STOP"
        return {
            "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish, "index": 0}],
            "usageMetadata": {
                "promptTokenCount": tokens,
                "cachedContentTokenCount": reply.cached_tokens,
                "candidatesTokenCount": reply.output_tokens - thoughts,
                "thoughtsTokenCount": thoughts,
                "totalTokenCount": tokens + reply.output_tokens,
            },
            "modelVersion": request.model,
            "responseId": new_id(""),
        }

    def events(self, request, response):
        candidate, last = response["candidates"][0], {"text": ""}
        early = response | {"usageMetadata": {"promptTokenCount": response["usageMetadata"]["promptTokenCount"]}}
        for part in candidate["content"]["parts"]:
            if "text" in part and "thoughtSignature" in part:  # in a stream, it comes on an empty part at the end
                part, last = {"text": part["text"]}, part | last
            for piece in [part | {"text": text} for text in pieces(part["text"])] if "text" in part else [part]:
                yield early | {"candidates": [{"content": {"role": "model", "parts": [piece]}, "index": 0}]}
        yield response | {"candidates": [candidate | {"content": {"role": "model", "parts": [last]}}]}


def _unknown(name, where=""):
    return f'Invalid JSON payload received. Unknown name "{name}"{where and f" at {where!r}"}: Cannot find field.'


def _check_subset(schema, where):
    for keyword in schema:
        require(keyword in SCHEMA_KEYWORDS, _unknown(keyword, where))
    for inner in [
        *schema.get("properties", {}).values(),
        *schema.get("anyOf", []),
        *filter(None, [schema.get("items")]),
    ]:
        _check_subset(inner, where)


def _check_turn_is_signed(contents):
    """Each step since the user last spoke needs a signature on its first call."""
    for position, content in reversed(list(enumerate(contents, 1))):
        if content.get("role") != "model" and not any("functionResponse" in part for part in content["parts"]):
            return
        if first := next((part for part in content["parts"] if "functionCall" in part), None):
            require(
                first.get("thoughtSignature"),
                "Function call is missing a thought_signature in functionCall parts. This is required for tools to "
                f"work correctly. Additional data, function call `default_api:{first['functionCall']['name']}` , "
                f"position {position}.",
            )
