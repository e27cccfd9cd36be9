"""What OpenAI's two APIs share: keys, errors, and the rules for names and schemas."""

import re

from .provider import Fail, Provider, is_base64, object_schemas, objects, require, schema_fault
from .shapes import indexed, mismatch

TYPES = {429: "rate_limit_error", 500: "server_error", 503: "server_error"}
PROBLEMS = {
    "unknown": ("Unknown parameter: '{}'.", "unknown_parameter"),
    "missing": ("Missing required parameter: '{}'.", "missing_required_parameter"),
    "invalid": ("Invalid value for '{}'.", "invalid_value"),
}


class OpenAI(Provider):
    model = "gpt-5.4"
    paths: tuple

    def authorize(self, request):
        if request.path not in self.paths:
            raise Fail(404, f"Invalid URL (POST {request.path})")
        if request.headers.get("authorization") != f"Bearer {self.key}":
            raise Fail(401, "Incorrect API key provided.", code="invalid_api_key")

    def error(self, fail):
        code = fail.code or ("rate_limit_exceeded" if fail.status == 429 else None)
        kind = TYPES.get(fail.status, "invalid_request_error")
        error = {"message": fail.message, "type": kind, "param": fail.param, "code": code}
        return {"error": error}, {"retry-after": fail.wait} if fail.wait else {}

    def check_fields(self, body, shape):
        if not self.native and (problem := mismatch({k: v for k, v in body.items() if k != "stream"}, shape)):
            message, code = PROBLEMS[problem.kind]
            raise Fail(400, message.format(indexed(problem.path)), code, indexed(problem.path))


def refuse_parameter(body, name, advice=""):
    require(
        body.get(name) is None,
        f"Unsupported parameter: '{name}' is not supported with this model.{advice}",
        code="unsupported_parameter",
        param=name,
    )


def check_length(text, limit, where):
    require(text, f"Invalid '{where}': empty string. Expected a string with minimum length 1.", param=where)
    require(
        len(text) <= limit,
        f"Invalid '{where}': string too long. Expected a string with maximum length {limit}, but got a string with "
        f"length {len(text)} instead.",
        code="string_above_max_length",
        param=where,
    )


def check_name(name, where):
    check_length(name, 64, where)
    require(
        re.fullmatch(r"[a-zA-Z0-9_-]+", name),
        f"Invalid '{where}': string does not match pattern. Expected a string that matches the pattern "
        "'^[a-zA-Z0-9_-]+$'.",
        code="invalid_value",
        param=where,
    )


def check_schema(what, schema, strict):
    start = f"Invalid schema for {what}:"
    require(not schema_fault(schema), f"{start} {schema_fault(schema)}.")
    require(
        schema.get("type") == "object" and not {"oneOf", "anyOf", "allOf", "enum", "not"} & schema.keys(),
        f"{start} schema must have type 'object' and not have 'oneOf'/'anyOf'/'allOf'/'enum'/'not' at the top level.",
    )
    for part in objects(schema):
        require(part.get("type") != "array" or "items" in part, f"{start} array schema missing items.")
    for part in object_schemas(schema) if strict else []:
        require(
            part.get("additionalProperties") is False,
            f"{start} 'additionalProperties' is required to be supplied and to be false.",
        )
        require(
            set(part.get("required", [])) == set(part.get("properties", {})),
            f"{start} 'required' is required to be supplied and to be an array including every key in properties.",
        )


def attachment(url, where):
    """The base64 in a data URL, or any other URL whole."""
    if url.startswith(("http://", "https://")):
        return url
    found = re.fullmatch(r"data:[\w.+-]+/[\w.+-]+;base64,(.*)", url)
    require(found and is_base64(found[1]), f"Invalid '{where}'. Expected a base64-encoded data URL with a MIME type.")
    return found[1]
