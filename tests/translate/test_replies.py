import json

import pytest
from multidict import CIMultiDict

from seamtap.translate import UntranslatableError, open_compactions
from seamtap.wire.sse import Event

from .support import DIRECTIONS, Session, body_of, events_of, said_by, target, through

READ = ("read", {"path": "a"})


def chunk(finish_reason=None, **delta):
    return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}


def piece(index, arguments, **more):
    return chunk(tool_calls=[{"index": index, "function": {"arguments": arguments} | more}])


def test_interleaved_calls_come_whole_and_text_is_never_held():
    stream = Session("anthropic").translate("chat").stream()
    chunks = [piece(0, '{"path":', name="read"), piece(1, '{"path":', name="read"), chunk(content="Hi")]
    early = [out for each in chunks for out in stream.feed(Event.of(each))]
    assert early[-1].data["delta"]["text"] == "Hi"
    usage = {"choices": [], "usage": {"prompt_tokens": 70, "completion_tokens": 9}}
    chunks = [piece(1, '"b"}'), piece(0, '"a"}'), chunk("stop"), usage]
    events = early + [out for each in chunks for out in stream.feed(Event.of(each))] + stream.close()
    assert [event.data["index"] for event in events if "index" in event.data] == [0] * 3 + [1] * 3 + [2] * 3
    body = target("anthropic").format.assemble(events)
    assert [block.get("input") for block in body["content"]] == [None, {"path": "a"}, {"path": "b"}]
    assert (body["stop_reason"], body["usage"]["input_tokens"]) == ("tool_use", 70)
    assert Session("anthropic").sent("chat")["stream_options"] == {"include_usage": True}


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_the_stop_reason_and_usage_are_converted(source, to):
    reply = Session(source).step(to, said_by(to, "Looking.", [READ]))
    assert reply.stop_reason == "toolUse"
    assert (reply.usage.input, reply.usage.cache_read, reply.usage.output) == (100, 900, 50)


def test_missing_usage_is_estimated():
    reply = said_by("chat", "Some words.") | {"usage": {"prompt_tokens": 0, "completion_tokens": 0}}
    usage = Session("responses").step("chat", reply).usage
    assert usage.input > 20 and usage.output > 2


def test_a_call_that_the_limit_cut_is_left_out():
    events = through(Session("anthropic").translate("chat"), [piece(0, '{"pa', name="read"), chunk("length")])
    body = target("anthropic").format.assemble(events)
    assert (body["content"], body["stop_reason"]) == ([], "max_tokens")


def test_blank_text_makes_no_block_and_a_split_emoji_is_joined():
    translation = Session("anthropic").translate("chat")
    events = through(translation, [chunk(content="\n\n"), piece(0, "{}", name="read"), chunk("tool_calls")])
    assert b'"text"' not in b"".join(event.raw for event in events)
    events = through(translation, [chunk(content="a\ud83d"), chunk(content="\ude00"), chunk("stop")])
    assert [event.data["delta"]["text"] for event in events if event.name == "content_block_delta"] == ["a", "😀"]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("anthropic", b"event: ping"),
        ("chat", b": keep-alive"),
        ("responses", b"event: response.in_progress"),
        ("gemini", b"data: {}"),
    ],
)
def test_a_silent_model_gives_the_harnesses_own_keep_alive(source, expected):
    stream = Session(source).translate("chat" if source == "anthropic" else "anthropic").stream()
    stream.keep_alive()
    assert [event.raw[: len(expected)] for event in stream.feed(Event.of({"type": "ping"}, "ping"))] == [expected]


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
@pytest.mark.parametrize("status", [401, 429, 503, 529])
def test_an_error_keeps_its_status_wait_and_words(source, to, status):
    session, body = Session(source), json.dumps(target(to).format.error_body(status, "Slow down.")).encode()
    answer = session.translate(to).error(status, CIMultiDict({"Retry-After": "7", "x-other": "1"}), body)
    assert (answer.status, answer.headers["retry-after"], "x-other" in answer.headers) == (status, "7", False)
    assert session.request().endpoint.format.failure(json.loads(answer.body)).message.endswith("Slow down.")


def test_googles_wait_becomes_a_header_and_a_web_page_an_error():
    translation = Session("anthropic").translate("gemini")
    body = {"error": {"code": 429, "message": "Quota.", "details": [{"retryDelay": "12.5s"}]}}
    assert translation.error(429, {}, json.dumps([body]).encode()).headers["retry-after"] == "13"
    assert json.loads(translation.error(502, {}, b"<html>Bad gateway").body)["error"]["message"].endswith("gateway")
    assert translation.reply(b"<html>").status == 502


def test_geminis_malformed_call_is_an_error_worth_another_try():
    reply = {"candidates": [{"finishReason": "MALFORMED_FUNCTION_CALL"}]}
    assert Session("anthropic").translate("gemini").reply(json.dumps(reply).encode()).status == 502


def refusal(message):
    return json.dumps({"error": {"message": message}}).encode()


@pytest.mark.parametrize(
    "message",
    [
        "prompt is too long: 40000 tokens > 32768 maximum",
        "This model's maximum context length is 32768 tokens. However, your messages resulted in 40000 tokens.",
        "request (40000 tokens) exceeds the available context size (32768 tokens), try increasing it",
        "The input token count (40000) exceeds the maximum number of tokens allowed (32768).",
        "This endpoint's maximum context length is 32768 tokens. However, you requested about 168000 tokens",
        "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
    ],
)
def test_an_overflow_is_worded_so_that_the_harness_compacts(message):
    translation = Session("anthropic").translate("chat")
    said = json.loads(translation.error(400, {}, refusal(message)).body)["error"]["message"]
    assert said.startswith("prompt is too long: 40000 tokens > 32768 maximum") and message in said
    lesson = translation.learn(400, refusal(message))
    assert (lesson.target.limits.context_window, lesson.retry) == (32_768, False)
    codex = Session("responses").translate("anthropic", headers={"user-agent": "codex_exec/0.1"})
    failed = events_of(codex.error(400, {}, refusal(message)).body)[-1]
    assert failed.data["response"]["error"]["code"] == "context_length_exceeded"


@pytest.mark.parametrize(
    "message",
    [
        "max_tokens: 128000 > 8192, which is the maximum allowed number of output tokens for claude-x-20241022",
        "max_tokens is too large: 128000. This model supports at most 8192 completion tokens.",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
        "It has a maxOutputTokens value of 128000 but the supported range is from 1 (inclusive) to 8193 (exclusive).",
        "`max_tokens` must be at most `8192`, the maximum value for `max_tokens` is less than the `context_window`",
        "'max_tokens' is too large. The maximum context length is 9192 tokens and your request has 1000 input tokens",
        "input length and `max_tokens` exceed context limit: 191808 + 128000 > 200000, decrease input length",
    ],
)
def test_the_output_limit_is_learnt_from_a_refusal(message):
    session = Session("anthropic")
    lesson = session.translate("chat").learn(400, refusal(message))
    assert lesson.retry and session.sent(lesson.target)["max_tokens"] == 8192


@pytest.mark.parametrize(
    ("message", "gone"),
    [
        ("Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead.", "max_tokens"),
        ("Unsupported value: 'temperature' does not support 0.5 with this model.", "temperature"),
        ('"local" does not support thinking', "reasoning_effort"),
        ("Extra inputs are not permitted: stream_options", "stream_options"),
    ],
)
def test_a_refused_setting_is_learnt_once(message, gone):
    session = Session("anthropic", temperature=0.5, thinking={"type": "adaptive"})
    assert gone in session.sent("chat")
    again = session.translate(session.translate("chat").learn(400, refusal(message)).target)
    assert gone not in body_of(again) and again.learn(400, refusal(message)) is None


def test_a_rate_limit_teaches_nothing():
    message = refusal("Limit 30000 output tokens a minute. Reduce the length of the prompt or max_tokens.")
    translation = Session("anthropic").translate("chat")
    assert translation.learn(429, message) is None and translation.error(429, {}, message).status == 429


@pytest.mark.parametrize("to", ["anthropic", "chat", "gemini"])
def test_codex_compacts_and_the_summary_comes_back(to):
    session = Session("responses")
    session.history.append({"type": "compaction_trigger"})
    assert b"summary" in session.translate(to).request.body
    session.step(to, said_by(to, "We read a.", [], "own"))
    (item,) = [event.data["item"] for event in session.events if event.name == "response.output_item.done"]
    assert item["type"] == "compaction" and item["encrypted_content"]
    session.history = [item]
    assert b"We read a." in session.translate(to).request.body
    (opened,) = json.loads(open_compactions(session.request()).body)["input"]
    assert opened["role"] == "user" and opened["content"][0]["text"].endswith("We read a.")


def test_the_compact_endpoint():
    translation = Session("responses", stream=False).translate("chat", path="/v1/responses/compact")
    body = json.loads(translation.reply(json.dumps(said_by("chat", "We read a.")).encode()).body)
    assert (body["object"], [item["type"] for item in body["output"]]) == ("response.compaction", ["compaction"])
    assert translation.reply(json.dumps(said_by("chat", "", [READ])).encode()).status == 502


def test_openais_own_compaction_is_left_for_it_and_refused_elsewhere():
    session = Session("responses")
    session.history.append({"type": "compaction", "encrypted_content": "gAAAAAB"})
    request = session.request()
    assert open_compactions(request) is request
    with pytest.raises(UntranslatableError, match="compacted by OpenAI"):
        session.translate("chat")
