"""JSON schemas, made acceptable to every provider."""

import re
from collections.abc import Callable
from typing import Any

from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text, json_text

_CHOICES = ("anyOf", "oneOf", "allOf")
_HOLD_SCHEMAS = (
    "items",
    "prefixItems",
    "additionalProperties",
    "propertyNames",
    "not",
    "if",
    "then",
    "else",
    "contains",
    *_CHOICES,
)
_NAME_SCHEMAS = ("properties", "patternProperties", "$defs", "definitions")
_COUNTS = ("minItems", "maxItems", "minLength", "maxLength", "minProperties", "maxProperties")
_BOUNDS = (*_COUNTS, "minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems")
# Anchored, with no lookaround, no class such as \d or \p{L}, and no long repetition.
_PORTABLE_PATTERN = re.compile(r"(?!.*(\(\?|\\\w|\d{4}\}))\^.*\$", re.DOTALL)
_LONGEST_REPETITION = 999


def _walk(schema: Any, change: Callable[[Json], Json]) -> Any:
    """Changes each schema within one. A property that is named like a keyword, or an example, is no schema."""
    if isinstance(schema, list):
        return [_walk(each, change) for each in schema]
    if not isinstance(schema, dict):
        return schema
    node = change(dict(schema))
    for key, value in node.items():
        if key in _HOLD_SCHEMAS:
            node[key] = _walk(value, change)
        elif key in _NAME_SCHEMAS:
            node[key] = {name: _walk(each, change) for name, each in as_object(value).items()}
    return node


def from_gemini(schema: Any) -> Json:
    """Turns Gemini's dialect, with its types in capitals and its counts as strings, into JSON Schema."""

    def change(node: Json) -> Json:
        for key in ("propertyOrdering", "property_ordering"):
            node.pop(key, None)
        for key in (*_COUNTS, "anyOf"):
            if (snake := "".join(f"_{c.lower()}" if c.isupper() else c for c in key)) in node:
                node[key] = node.pop(snake)
            if as_text(node.get(key)).isdecimal():
                node[key] = int(node[key][:18])
        nullable = node.pop("nullable", None)
        if kind := as_text(node.get("type")).lower():
            node["type"] = [kind, "null"] if nullable and kind != "null" else kind
        return {key: value for key, value in node.items() if (key, value) != ("type", "type_unspecified")}

    return as_object(_walk(schema, change))


def for_tool(schema: Json) -> Json:
    """Makes a tool's schema a plain object at the top, which Anthropic and OpenAI both demand."""

    def change(node: Json) -> Json:
        node.pop("$schema", None)
        node.pop("encrypted", None)  # Codex's request that OpenAI encrypt an argument
        if node.get("required", []) is None:
            del node["required"]
        if "array" in (node.get("type"), *as_list(node.get("type"))):
            node.setdefault("items", {})  # OpenAI refuses an array without
        return node

    top: Json = _walk(schema, change)
    properties, required = as_object(top.get("properties")), as_list(top.get("required"))
    for key in (*_CHOICES, "$ref"):
        if key not in top:
            continue
        given = top.pop(key)
        branches = [_resolved(each, top) for each in ([{key: given}] if key == "$ref" else as_objects(given))]
        for branch in branches:
            for name, each in as_object(branch.get("properties")).items():
                old = properties.get(name, each)
                properties = properties | {name: each if old == each else {"anyOf": [old, each]}}
        needs = [as_list(branch.get("required")) for branch in branches]
        is_choice = key in ("anyOf", "oneOf")
        named = dict.fromkeys(as_text(name) for need in needs for name in need if name not in required)
        required = required + [name for name in named if not is_choice or all(name in need for need in needs)]
        if is_choice and any(needs):
            _describe(top, f"Give one of these sets of properties: {json_text(needs)}")
    return top | {"type": "object", "properties": properties} | ({"required": required} if required else {})


def portable(schema: Json) -> Json:
    """Moves into the description what OpenAI cannot compile, or llama.cpp cannot make a grammar of.

    One such constraint in one tool makes them refuse every request. The harness still checks the arguments.
    """

    def change(node: Json) -> Json:
        hard = [key for key in _COUNTS if (as_count(node.get(key)) or 0) > _LONGEST_REPETITION]
        if "pattern" in node and not _PORTABLE_PATTERN.fullmatch(as_text(node["pattern"])):
            hard.append("pattern")
        if not all(map(_PORTABLE_PATTERN.fullmatch, as_object(node.get("patternProperties")))):
            hard += [key for key in ("patternProperties", "additionalProperties") if key in node]
        if hard:
            _describe(node, json_text({key: node.pop(key) for key in hard}))
        return node

    return as_object(_walk(schema, change))


def closed(schema: Json) -> Json:
    """Fits a schema to Anthropic's structured output, which takes closed objects and no bounds."""

    def change(node: Json) -> Json:
        node.pop("$schema", None)
        if bounds := {key: node.pop(key) for key in _BOUNDS if key in node}:
            _describe(node, json_text(bounds))
        if "oneOf" in node:
            node["anyOf"] = node.pop("oneOf")
        is_object = "properties" in node or "object" in (node.get("type"), *as_list(node.get("type")))
        return node | {"additionalProperties": False} if is_object else node

    return as_object(_walk(schema, change))


def _describe(node: Json, text: str) -> None:
    node["description"] = f"{as_text(node.get('description'))} {text}".strip()


def _resolved(schema: Json, top: Json) -> Json:
    if not as_text(schema.get("$ref")).startswith("#/"):
        return schema
    for step in schema["$ref"].split("/")[1:]:
        top = as_object(top.get(step))
    return top
