"""Tokens, stop reasons and errors, as the SDKs, pi and opencode find them."""

import json
from typing import get_args

import pytest
from anthropic.types import ErrorType, StopReason
from anthropic.types.beta import BetaStopReason
from google.genai.types import FinishReason
from openai.types.chat.chat_completion import Choice
from openai.types.responses import ResponseError, ResponseStatus
from openai.types.responses.response import IncompleteDetails

from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS, Endpoint
from seamtap.wire.http.captured import read_chunks
from seamtap.wire.model import Usage
from seamtap.wire.prompt.prompt import Prompt
from tests.samples import encode, named

ANTHROPIC, CHAT, RESPONSES, GEMINI = (FORMATS[n] for n in ("anthropic", "openai-chat", "openai-responses", "gemini"))


def read(format, *events):
    stream = b"".join(each if isinstance(each, bytes) else b"data: %b\n\n" % encode(each) for each in events)
    return read_chunks(Endpoint(format, True, True), "text/event-stream", "", [(0, stream)])


def literals(kind):
    return {kind} if isinstance(kind, str) else {each for inner in get_args(kind) for each in literals(inner)}


def meanings(names, body_with, format):
    found = {}
    for name in sorted(names):
        found.setdefault(format.reply(body_with(name)).stop_reason, []).append(name)
    return found


def test_every_stop_reason_of_anthropics_sdk_has_its_meaning():
    assert meanings(literals(StopReason | BetaStopReason), lambda name: {"stop_reason": name}, ANTHROPIC) == {
        "stop": ["compaction", "end_turn", "pause_turn", "stop_sequence"],
        "length": ["max_tokens", "model_context_window_exceeded"],
        "error": ["refusal", "schema_enforcement_failed", "server_timeout"],
        "toolUse": ["tool_use"],
    }


def test_every_stop_reason_of_openais_sdk_has_its_meaning():
    reasons = literals(Choice.model_fields["finish_reason"].annotation)
    assert meanings(reasons, lambda name: {"choices": [{"finish_reason": name}]}, CHAT) == {
        "stop": ["stop"],
        "length": ["length"],
        "error": ["content_filter"],
        "toolUse": ["function_call", "tool_calls"],
    }
    assert meanings(literals(ResponseStatus), lambda name: {"status": name}, RESPONSES) == {
        "stop": ["completed"],
        "length": ["incomplete"],
        "error": ["failed"],
        "aborted": ["cancelled"],
        None: ["in_progress", "queued"],
    }
    reasons = literals(IncompleteDetails.model_fields["reason"].annotation)
    assert meanings(
        reasons, lambda name: {"status": "incomplete", "incomplete_details": {"reason": name}}, RESPONSES
    ) == {
        "length": ["max_messages", "max_output_tokens", "reasoning_deadline_exceeded"],
        "error": ["content_filter"],
        "aborted": ["steered"],
    }


def test_every_stop_reason_of_googles_sdk_has_its_meaning():
    found = meanings(
        [each.value for each in FinishReason], lambda name: {"candidates": [{"finishReason": name}]}, GEMINI
    )
    assert " ".join(found.pop("error")) == (
        "BLOCKLIST ESCALATION IMAGE_OTHER IMAGE_PROHIBITED_CONTENT IMAGE_RECITATION IMAGE_SAFETY LANGUAGE "
        "MALFORMED_FUNCTION_CALL MALFORMED_RESPONSE MISSING_THOUGHT_SIGNATURE MODEL_ARMOR NO_IMAGE OTHER "
        "PROHIBITED_CONTENT PUP_LIMITED_DISABLED RECITATION SAFETY SPII TOO_MANY_TOOL_CALLS UNEXPECTED_TOOL_CALL"
    )
    assert found == {"stop": ["STOP"], "length": ["CONTINUATION", "MAX_TOKENS"], None: ["FINISH_REASON_UNSPECIFIED"]}


def test_of_the_sdks_error_codes_only_these_are_worth_another_try():
    def passing(codes, format, event_with):
        statuses = {code: read(format, event_with(code)).failure.status for code in codes}
        return {code: status for code, status in statuses.items() if status in (408, 429) or status >= 500}

    codes = literals(ResponseError.model_fields["code"].annotation)
    found = passing(codes, RESPONSES, lambda code: named("response.failed", response={"error": {"code": code}}))
    assert found == {"server_error": 500, "rate_limit_exceeded": 429, "vector_store_timeout": 504}
    found = passing(literals(ErrorType), ANTHROPIC, lambda code: named("error", error={"type": code}))
    assert found == {"api_error": 500, "rate_limit_error": 429, "timeout_error": 504, "overloaded_error": 529}


@pytest.mark.parametrize(
    ("format", "event", "status", "is_final"),
    [
        (CHAT, {"error": {"message": "No.", "code": "400", "type": "None"}}, 400, False),
        (CHAT, {"object": "error", "message": "No.", "type": "BadRequestError"}, 400, False),
        (CHAT, {"choices": [{"finish_reason": "error", "error": {"code": 502, "message": "No."}}]}, 502, False),
        (CHAT, {"error": {"message": "No.", "code": "insufficient_quota"}}, 429, True),
        (RESPONSES, {"type": "error", "code": "cyber_policy", "message": "No."}, 400, False),
        (RESPONSES, {"type": "error", "error": {"code": "project_spend_limit_exceeded", "message": "No."}}, 429, True),
        (ANTHROPIC, named("ping") + b"event: error\ndata: No.\n\n", 500, False),
        (GEMINI, b'data: {}\n\n{\n "error": {\n  "status": "UNAVAILABLE", "message": "No."}}', 503, False),
    ],
)
def test_a_gateways_error_in_a_stream_has_its_status(format, event, status, is_final):
    failure = read(format, event).failure
    assert (failure.message, failure.status, failure.is_final) == ("No.", status, is_final)


COUNTS = {"prompt_tokens": 5000, "completion_tokens": 70}


def test_usage_inside_a_choice_is_read():
    opening = {"choices": [{"delta": {"content": "Hi."}}], "usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    assert read(CHAT, opening, {"choices": [{"finish_reason": "stop", "usage": COUNTS}]}).reply.usage == Usage(5000, 70)


@pytest.mark.parametrize(
    ("more", "usage"),
    [
        ({"cached_tokens": 4000}, Usage(1000, 70, cache_read=4000)),
        ({"num_cached_tokens": 4000}, Usage(1000, 70, cache_read=4000)),
        ({"prompt_token_details": {"cached_tokens": 4000}}, Usage(1000, 70, cache_read=4000)),
        ({"prompt_tokens_details": {"cache_creation_input_tokens": 4000}}, Usage(1000, 70, cache_write=4000)),
        ({"prompt_tokens_details": {"cached_tokens": 9000}}, Usage(5000, 70, cache_read=9000)),
        ({"reasoning_tokens": 30, "total_tokens": 5100}, Usage(5000, 100)),
        ({"server_tool_use": {"web_search_requests": 2}}, Usage(5000, 70, web_searches=2)),
    ],
)
def test_other_providers_names_for_counts_are_read(more, usage):
    assert read(CHAT, {"choices": [], "usage": COUNTS | more}).reply.usage == usage


@pytest.mark.parametrize(
    ("update", "usage"),
    [
        ({"input_tokens": 0, "cache_read_input_tokens": 5000}, Usage(0, 70, cache_read=5000)),
        ({"input_tokens": 0, "cache_read_input_tokens": 0}, Usage(5000, 70)),
        ({"input_tokens": None}, Usage(5000, 70)),
    ],
)
def test_anthropics_later_counts_replace_the_first_unless_they_are_all_zero(update, usage):
    opening = named("message_start", message={"usage": {"input_tokens": 5000, "output_tokens": 1}})
    closing = named("message_delta", delta={"stop_reason": "end_turn"}, usage=update | {"output_tokens": 70})
    assert read(ANTHROPIC, opening, closing).reply.usage == usage


@pytest.mark.parametrize(
    ("output", "category", "is_billed"), [(20, "cyber", True), (0, "bio", True), (0, "cyber", False)]
)
def test_an_attempt_that_a_model_declined_is_a_step_where_it_is_billed(output, category, is_billed):
    served = {"input_tokens": 100, "output_tokens": 5}
    declined = {"type": "message", "model": "first", "input_tokens": 90, "output_tokens": output}
    usage = served | {"iterations": [declined, served | {"type": "fallback_message", "model": "second"}]}
    reply = ANTHROPIC.reply({"content": [{"type": "fallback", "trigger": {"category": category}}], "usage": usage})
    assert reply.model == "second"
    assert reply.usage.steps == ((Usage(100, 5), Usage(90, output, model="first")) if is_billed else ())


def test_geminis_counts_and_searches_outlast_a_chunk_without_them():
    grounding = {"webSearchQueries": ["a", "b", "a", ""]}
    first = {"candidates": [{"groundingMetadata": grounding}], "usageMetadata": {"promptTokenCount": 9}}
    last = {"candidates": [{"finishReason": "STOP", "groundingMetadata": {}}], "usageMetadata": {"trafficType": ""}}
    assert read(GEMINI, first, last).reply.usage == Usage(9, 0, web_searches=2)


def test_a_field_may_have_a_lone_surrogate_in_its_name():
    document = {"\ud83d": 1, "\\ud83d": "\\\ud83d", "messages": [{"role": "user", "content": "Hi."}]}
    assert json.loads(Prompt.parse(ANTHROPIC, json.dumps(document).encode()).encode()) == document


def test_a_setting_may_hold_bytes_that_are_no_utf8():
    body = b'{"thread":{"previous_message_id":"m\xff"},"messages":[{}]}'
    request = Prompt.parse(ANTHROPIC, body)
    assert (request.held_state(), request.encode()) == ("m\ufffd", body)


def test_broken_json_is_repaired_as_pi_repairs_it():
    assert jsonio.loads_repaired(b'{"a": "\\d\\\\d\\u12\n\\n\xff"}') == {"a": "\\d\\d\\u12\n\n\ufffd"}
