"""Cloaking never rewrites a protocol's own words, and still hides the same words in text."""

import json
import typing
from collections.abc import Mapping
from enum import Enum

import pytest
import typing_extensions
from anthropic.types.beta.message_create_params import MessageCreateParamsBase
from google.genai import types as genai
from openai.types.chat.completion_create_params import CompletionCreateParamsBase
from openai.types.responses.response_create_params import ResponseCreateParamsBase
from pydantic.alias_generators import to_camel

from seamtap.demo.provider import Say, ToolCall
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.blocks import OpenPart
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.prompt.strings import map_strings
from seamtap.wire.string_maps import STRING_MAPS
from tests.agents import Anthropic, Chat, Gemini, Responses

from .planted import PLACEHOLDER, at_rest, vendor_token


def enum_samples(kind, inside=()):
    """Yields the smallest JSON that holds each fixed word of an SDK's type, with the `type`s that lead there."""
    origin, arguments = typing_extensions.get_origin(kind), typing_extensions.get_args(kind)
    if origin in (typing.Literal, typing_extensions.Literal):
        yield from (each for each in arguments if isinstance(each, str))
    elif origin not in (None, dict, Mapping):
        is_list = origin.__name__.lower() in ("list", "iterable", "sequence", "sequencenotstr")
        yield from ([each] if is_list else each for inner in arguments for each in enum_samples(inner, inside))
    elif isinstance(kind, type) and issubclass(kind, Enum):
        yield from (each.value for each in kind)
    elif typing_extensions.is_typeddict(kind) and kind not in inside:
        fields = typing_extensions.get_type_hints(kind)
        first = next(enum_samples(fields.get("type"), (*inside, kind)), None)
        tag = {"type": first} if isinstance(first, str) else {}
        for name, inner in fields.items():
            yield from (tag | {name: each} for each in enum_samples(inner, (*inside, kind)))


def gemini_samples():
    yield from ({"contents": [each]} for each in enum_samples(genai.ContentDict))
    for each in enum_samples(genai.GenerateContentConfigDict):
        if not each.keys() & {"http_options", "system_instruction"}:
            yield each if each.keys() & {"tools", "tool_config", "safety_settings"} else {"generation_config": each}


def in_camel_case(value):
    if isinstance(value, dict):
        return {to_camel(key): in_camel_case(each) for key, each in value.items()}
    return [*map(in_camel_case, value)] if isinstance(value, list) else value


SAMPLES = {
    "anthropic": lambda: enum_samples(MessageCreateParamsBase),
    "openai-chat": lambda: enum_samples(CompletionCreateParamsBase),
    "openai-responses": lambda: enum_samples(ResponseCreateParamsBase),
    "gemini": lambda: (form for each in gemini_samples() for form in (each, in_camel_case(each))),
}


@pytest.mark.parametrize("name", SAMPLES)
def test_no_fixed_word_of_the_sdks_is_taken_for_text(name):
    format, maps, samples, taken = FORMATS[name], STRING_MAPS[name], list(SAMPLES[name]()), []
    for sample in samples:
        request = Prompt.parse(format, json.dumps(sample).encode())
        blocks = [block for part in request.parts for block in OpenPart(format, part).blocks]
        fields = {key: json.loads(bytes(raw)) for key, raw in request.fields.items()}
        for value, where in ((fields, maps.fields), *((block.node, maps.block(block)) for block in blocks)):
            if map_strings(value, lambda text, _: "!", where, None, lambda text, _: text) is not value:
                taken.append(json.dumps(sample))
    assert len(samples) > 50 and taken == []


SCHEMA = {
    "type": "object",
    "properties": {"zebrafish": {"type": "string", "enum": ["xhigh", "adaptive"], "default": "xhigh"}},
    "required": ["zebrafish"],
    "additionalProperties": False,
}
TOOL = {"name": "zebrafish", "parameters": SCHEMA}
SETTINGS = {
    Anthropic: {
        "thinking": {"type": "adaptive"},
        "output_config": {"effort": "xhigh", "format": {"type": "json_schema", "schema": SCHEMA}},
        "tools": [{"name": "zebrafish", "input_schema": SCHEMA, "cache_control": {"type": "ephemeral"}}],
        "tool_choice": {"type": "tool", "name": "zebrafish"},
    },
    Chat: {
        "reasoning_effort": "xhigh",
        "tools": [{"type": "function", "function": TOOL}],
        "tool_choice": {"type": "function", "function": {"name": "zebrafish"}},
    },
    Responses: {
        "reasoning": {"effort": "xhigh"},
        "tools": [{"type": "function", **TOOL}],
        "tool_choice": {"type": "function", "name": "zebrafish"},
    },
    Gemini: {
        "generationConfig": {"thinkingConfig": {"thinkingLevel": "xhigh"}, "responseJsonSchema": SCHEMA},
        "tools": [{"functionDeclarations": [TOOL]}],
        "toolConfig": {"functionCallingConfig": {"mode": "ANY", "allowedFunctionNames": ["zebrafish"]}},
    },
}


def test_added_words_are_hidden_in_text_and_not_in_settings_or_names(seamtap, provider):
    words = ["xhigh", "adaptive", "zebrafish", "ephemeral", "json_schema", "additionalProperties", "assistant"]
    assert seamtap.run("cloak", "add", input="\n".join(words)).returncode == 0
    tap = seamtap.serve(provider.url, "--cloak")
    for kind, settings in SETTINGS.items():
        agent = kind()
        agent.extra = settings | {"novel": {"note": "xhigh"}}
        provider.script = lambda seen: Say(calls=[ToolCall("zebrafish", {"zebrafish": 1})])
        got = agent.ask(tap, "Hello")
        agent.history[0] = agent.user("It is zebrafish")  # so that the call counts as text from elsewhere
        agent.answer(tap, got, "xhigh")
        seen = provider.seen[-1]
        assert {key: seen.json[key] for key in settings} == settings
        assert [(call.name, call.input) for call in seen.blocks("tool_call")] == [("zebrafish", {"zebrafish": 1})]
        texts = (seen.json["novel"]["note"], seen.blocks("tool_result")[0].text, seen.blocks("text")[-1].text)
        assert [PLACEHOLDER.sub("#", text) for text in texts] == ["#", "#", "It is #"]


def test_a_secret_in_the_place_of_a_setting_is_hidden(tap, upstream):
    secret, agent = vendor_token(), Anthropic()
    agent.extra = {"thinking": {"type": secret}, "tools": [{"name": secret, "input_schema": {"enum": [secret]}}]}
    agent.ask(tap, "Hello")
    assert secret not in upstream.seen[0].plain.decode()


def test_what_the_provider_itself_must_use_passes_and_is_not_recorded(seamtap, provider):
    tap, token = seamtap.serve(provider.url, "--cloak"), vendor_token()
    transport = {"url": f"https://mcp.test/{token}", "headers": {"Authorization": f"Bearer {token}"}}
    auth = {"apiKeyConfig": {"apiKeyString": token}}
    policy = {"type": "allowlist", "domain_secrets": [{"domain": "a.test", "name": "KEY", "value": token}]}
    needed = {
        Gemini: {
            "continuationToken": token,
            "tools": [
                {"mcpServers": [{"name": "own", "streamableHttpTransport": transport}]},
                {"exaAiSearch": {"apiKey": token}, "parallelAiSearch": {"api_key": token}},
                {"retrieval": {"externalApi": {"authConfig": auth, "apiAuth": auth}}},
            ],
        },
        Responses: {
            "background_options": {"continuation_id": token},
            "storage_routing": {"routing_key": token},
            "tools": [
                {"type": "shell", "environment": {"type": "container_auto", "network_policy": policy}},
                {"type": "code_interpreter", "container": {"type": "auto", "network_policy": policy}},
                {"type": "mcp", "tunnel_id": token, "authorization": token},
            ],
        },
        Anthropic: {"diagnostics": {"previous_message_id": token}, "user_profile_id": token},
    }
    for kind, fields in needed.items():
        agent = kind()
        agent.extra = fields
        agent.ask(tap, f"Use {token}")
        assert {key: provider.seen[-1].json[key] for key in fields} == fields
        assert token not in provider.seen[-1].blocks("text")[-1].text
    tap.stop()
    assert token not in at_rest(seamtap.state)


def test_a_learnt_password_is_hidden_in_text_and_not_in_settings(tap, upstream, agent):
    agent.extra = SETTINGS[type(agent)]
    agent.ask(tap, "POSTGRES_PASSWORD: zebrafish\nMYSQL_PASSWORD: adaptive\n")
    (seen,) = upstream.seen
    assert {key: seen.json[key] for key in agent.extra} == agent.extra
    assert "zebrafish" not in seen.blocks("text")[-1].text
