import base64
import json

import pytest

from seamtap.config.providers import PROVIDERS, Quirks
from seamtap.translate import UntranslatableError, target_for, translate_request
from seamtap.upstream.target import Upstream

from .support import DIRECTIONS, FORMATS, PNG, Session, Store, blocks_sent, body_of, changes_of, http, said_by, target

OTHERS = ("chat", "responses", "gemini")
READ = ("read", {"path": "a"})


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_leftovers_and_the_harnesses_headers_stay_behind(source, to):
    session = Session(source, context_management={"a": 1}, client_metadata={"b": "leftover"})
    headers = {"x-api-key": "own", "authorization": "Bearer own", "anthropic-beta": "own", "x-goog-api-key": "own"}
    translation = session.translate(to, headers=headers)
    assert "own" not in str(translation.request.headers.values())
    assert b"leftover" not in translation.request.body
    assert {"dropped context_management", "dropped client_metadata"} <= set(changes_of(translation))
    assert [block.text for block in blocks_sent(translation, "text")] == ["Be brief.", "Start."]


@pytest.mark.parametrize(
    ("format", "url", "expected"),
    [
        ("chat", "http://h", "http://h/v1/chat/completions"),
        ("chat", "http://h/api/v1/", "http://h/api/v1/chat/completions"),
        ("chat", "http://h/api/paas/v4", "http://h/api/paas/v4/chat/completions"),
        ("chat", "http://h/v1beta/openai", "http://h/v1beta/openai/chat/completions"),
        ("anthropic", "http://h/anthropic", "http://h/anthropic/v1/messages"),
        ("gemini", "http://h", "http://h/v1beta/models/gemini-3-pro-preview:streamGenerateContent?alt=sse"),
    ],
)
def test_the_path_joins_the_providers_url(format, url, expected):
    to = target(format, url=url)
    assert Upstream(url, to.format).url_for(Session("responses").translate(to).request) == expected


def test_the_output_limit_is_lowered_supplied_and_named_as_the_model_wants():
    claude = Session("anthropic")
    assert claude.sent("gemini")["generationConfig"]["maxOutputTokens"] == 65_536
    assert "lowered output limit: 128000 to 65536" in changes_of(claude.translate("gemini"))
    assert claude.sent(target("chat", "gpt-5.4"))["max_completion_tokens"] == 128_000
    assert claude.sent(target("chat", max_output=8192))["max_tokens"] == 8192
    assert claude.sent(target("chat", context_window=32_768))["max_tokens"] < 32_768
    assert Session("anthropic", max_tokens=1).sent("responses")["max_output_tokens"] == 16
    assert Session("responses").sent("anthropic")["max_tokens"] == 64_000
    assert "max_tokens" not in Session("responses").sent("chat")


def test_sampling_is_kept_only_where_the_model_takes_it():
    sampling, names = {"temperature": 1.5, "topP": 0.9, "topK": 64}, {"temperature", "top_p", "top_k"}
    plain = Session("gemini", generationConfig=sampling)
    thinking = Session("gemini", generationConfig=sampling | {"thinkingConfig": {"thinkingBudget": 8192}})
    assert {name: plain.sent("anthropic").get(name) for name in names} == {"temperature": 1, "top_p": None, "top_k": 64}
    assert not names & thinking.sent("anthropic").keys()
    assert not names & plain.sent("responses").keys()
    assert names & plain.sent("chat").keys() == {"temperature", "top_p"}


@pytest.mark.parametrize(
    ("format", "model", "effort", "field", "expected"),
    [
        ("anthropic", "claude-sonnet-4-5", "minimal", "thinking", {"type": "enabled", "budget_tokens": 1024}),
        ("anthropic", "claude-opus-4-1", "max", "thinking", {"type": "enabled", "budget_tokens": 16_000}),
        ("anthropic", "claude-opus-4-6", "xhigh", "output_config", {"effort": "max"}),
        ("anthropic", "claude-3-5-haiku", "high", "thinking", None),
        ("chat", "gpt-5", "none", "reasoning_effort", "minimal"),
        ("chat", "o3", "xhigh", "reasoning_effort", "high"),
        ("chat", "gpt-4o", "high", "reasoning_effort", None),
        ("gemini", "gemini-3-pro", "medium", "generationConfig", {"thinkingConfig": {"thinkingLevel": "HIGH"}}),
        ("gemini", "gemini-2.5-pro", "none", "generationConfig", {"thinkingConfig": {"thinkingBudget": 128}}),
        ("gemini", "gemini-2.5-flash", "max", "generationConfig", {"thinkingConfig": {"thinkingBudget": 24_576}}),
    ],
)
def test_reasoning_takes_the_nearest_setting(format, model, effort, field, expected):
    assert Session("responses", reasoning={"effort": effort}).sent(target(format, model)).get(field) == expected


def test_claude_does_not_think_without_room_or_when_forced_to_call():
    for fields in ({"max_output_tokens": 1000}, {"tool_choice": "required"}):
        assert "thinking" not in Session("responses", reasoning={"effort": "high"}, **fields).sent("anthropic")


@pytest.mark.parametrize("to", OTHERS)
def test_a_system_message_keeps_its_place_and_sets_the_effort(to):
    session = Session("anthropic", output_config={"effort": "high"})
    session.step(to, said_by(to, "Yes."))
    session.say("More.")
    session.history.append({"role": "system", "content": "Now be bold.", "output_config": {"effort": "low"}})
    translation = session.translate(to)
    texts = [block.text for block in blocks_sent(translation, "text")]
    assert texts[:3] == ["Be brief.", "Start.", "Yes."] and "Now be bold." in texts[-1]
    assert b'"low"' in translation.request.body.lower()


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_results_follow_their_calls_in_order(source, to):
    session = Session(source)
    session.step(to, said_by(to, "", [READ, ("read", {"path": "b"})]))
    session.say("An interjection.")
    session.say(" ")
    session.answer("A", "B", backwards=True)
    translation = session.translate(to)
    blocks = [block for each in translation.request.prompt.messages() for block in each.blocks][-5:]
    assert [block.kind for block in blocks] == ["tool_call"] * 2 + ["tool_result"] * 2 + ["text"]
    assert [block.text for block in blocks[2:]] == ["A", "B", "An interjection."]
    assert [block.id for block in blocks[:2]] == [block.id for block in blocks[2:4]]
    if to == "gemini":
        assert [
            part.get("functionResponse", {}).get("name") for part in body_of(translation)["contents"][2]["parts"]
        ] == ["read", "read", None]


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_a_missing_result_is_supplied_and_a_stray_one_becomes_text(source, to):
    session = Session(source)
    session.step(to, said_by(to, "", [READ]))
    late = session.calls
    session.say("Stop.")
    session.step(to, said_by(to, "Never mind."))
    session.calls = late
    session.answer("Late.")
    translation = session.translate(to)
    (result,) = blocks_sent(translation, "tool_result")
    assert "no result" in result.text and "Late." in blocks_sent(translation, "text")[-1].text


@pytest.mark.parametrize("to", ["anthropic", "chat", "gemini"])
def test_a_history_begins_and_ends_with_the_user(to):
    session = Session("responses")
    session.history = [{"role": "assistant", "content": "Hello."}]
    roles = [each.role for each in session.translate(to).request.prompt.messages() if each.role != "system"]
    assert roles == ["user", "assistant", "user"]


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_an_image_in_a_result_arrives_as_an_image(source, to):
    session = Session(source)
    session.step(to, said_by(to, "", [READ, READ]))
    session.answer(PNG, "text")
    translation = session.translate(to)
    results = blocks_sent(translation, "tool_result")
    urls = [url for block in results for url in block.media] + [
        block.url for block in blocks_sent(translation, "media")
    ]
    assert urls == [f"data:image/png;base64,{PNG}"] and translation.request.body.count(PNG.encode()) == 1
    if to == "chat":
        assert [each["role"] for each in body_of(translation)["messages"][-3:]] == ["tool", "tool", "user"]
    with pytest.raises(UntranslatableError, match="image/png"):
        session.translate(target(to, images=False))


@pytest.mark.parametrize("to", OTHERS)
def test_documents_cross(to):
    pdf = base64.b64encode(b"%PDF-1.4 made up").decode()
    session = Session("anthropic")
    session.say(
        [
            {"type": "document", "source": {"type": "base64", "media_type": "application/pdf", "data": pdf}},
            {
                "type": "document",
                "title": "Notes",
                "source": {"type": "text", "media_type": "text/plain", "data": "Hi"},
            },
        ]
    )
    translation = session.translate(to)
    assert len(blocks_sent(translation, "media")) == 1 and pdf.encode() in translation.request.body
    assert blocks_sent(translation, "text")[-1].text == "Notes:\nHi"


@pytest.mark.parametrize(
    ("source", "message", "fields", "words"),
    [
        ("anthropic", {"content": [{"type": "image", "source": {"type": "file", "file_id": "f"}}]}, {}, "uploaded"),
        ("anthropic", {"content": [{"type": "hologram"}]}, {}, "hologram"),
        ("gemini", {"parts": [{"inlineData": {"mimeType": "video/mp4", "data": PNG}}]}, {}, "video/mp4"),
        ("gemini", {"parts": []}, {"cachedContent": "c"}, "cachedContent"),
        ("responses", {"content": ""}, {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("responses", {"type": "item_reference", "id": "msg_1"}, {}, "item_reference"),
    ],
)
def test_what_cannot_cross_is_an_error(source, message, fields, words):
    session = Session(source, **fields)
    session.history.append({"role": "user"} | message)
    with pytest.raises(UntranslatableError, match=words):
        session.translate("chat")


def test_gemini_clis_routing_call_uses_structured_output():
    schema = {"type": "OBJECT", "properties": {"type": {"type": "INTEGER", "nullable": True, "minimum": 1}}}
    config = {"responseMimeType": "application/json", "responseJsonSchema": schema}
    body = {"contents": [{"role": "user", "parts": [{"text": "Route."}]}], "generationConfig": config}
    request = http("gemini", body, "/v1beta/models/gemini-2.5-flash-lite:generateContent")
    sent = {to: translate_request(request, target(to), Store()) for to in FORMATS[:3]}
    lowered = {"type": "object", "properties": {"type": {"type": ["integer", "null"], "minimum": 1}}}
    assert body_of(sent["chat"])["response_format"]["json_schema"]["schema"] == lowered
    assert body_of(sent["responses"])["text"]["format"]["schema"] == lowered
    claude = body_of(sent["anthropic"])["output_config"]["format"]["schema"]
    assert claude["additionalProperties"] is False and "minimum" not in claude["properties"]["type"]
    assert not any(each.streams or body_of(each).get("stream") for each in sent.values())
    answer = sent["chat"].reply(json.dumps(said_by("chat", '{"type": 1}')).encode())
    assert json.loads(answer.body)["candidates"][0]["content"]["parts"] == [{"text": '{"type": 1}'}]
    loose = body_of(translate_request(request, target("chat", quirks=Quirks(json_schema=False)), Store()))
    assert loose["response_format"] == {"type": "json_object"} and "integer" in loose["messages"][0]["content"]


@pytest.mark.parametrize("to", OTHERS)
def test_the_billing_line_is_dropped_and_the_cache_key_is_steady(to):
    def body(number):
        line = {"type": "text", "text": f"x-anthropic-billing-header: cch={number};"}
        return Session("anthropic", system=[line, {"type": "text", "text": "Be brief."}]).translate(to).request.body

    assert body(1) == body(2) and b"billing" not in body(1)
    session = Session("anthropic")
    first = session.sent("responses")["prompt_cache_key"]
    session.step("responses", said_by("responses", "Yes."))
    assert session.sent("responses")["prompt_cache_key"] == first


@pytest.mark.parametrize("to", [target("anthropic"), target_for(PROVIDERS["openrouter"], "anthropic/claude-opus-4.5")])
def test_claude_gets_cache_markers_where_this_request_and_the_last_end(to):
    session, format = Session("responses"), "anthropic" if to.format.name == "anthropic" else "chat"
    for _ in range(5):
        session.step(to, said_by(format, "", [READ]))
        session.answer("A")
    translation = session.translate(to)
    messages = body_of(translation)["messages"]
    assert translation.request.body.count(b"cache_control") == 3
    assert "cache_control" in messages[-1]["content"][-1] and "cache_control" in messages[-3]["content"][-1]


@pytest.mark.parametrize(
    ("source", "path", "field"),
    [
        ("anthropic", "/v1/messages/count_tokens", "input_tokens"),
        ("responses", "/v1/responses/input_tokens", "input_tokens"),
        ("gemini", "/v1beta/models/gemini-2.5-pro:countTokens", "totalTokens"),
        ("code-assist", "/v1internal:countTokens", "totalTokens"),
    ],
)
def test_token_counts_are_answered_here(source, path, field):
    session = Session(source)
    session.say("word " * 4000)
    assert 4000 < json.loads(session.translate("chat", path=path).body)[field] < 6000


def test_the_config_overrides_the_tables():
    assert target("anthropic").limits.context_window == 200_000
    assert target("anthropic", context_window=5, max_output=7).limits.max_output == 7
    assert target("chat", "deepseek-r1").limits.context_window is None  # a local server has its own
