"""What real providers demand of a history, after a rule has changed it."""

import time

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, Usage
from seamtap.wire.formats.registry import FORMATS
from tests.agents import Anthropic, Chat, Gemini, Responses, assert_append_only, events_of
from tests.rules.conftest import calls_then_ends, notes, python, shell
from tests.samples import named

HOOKS = """
    def drop_rm(e): return [call for call in e["calls"] if "rm" not in call["input"]["command"]]
    def blank(e): return [{"content": " "} for _ in e["results"]]
    def trim(e):
        note(e["results"])
        return [{"content": "short"} for _ in e["results"]]
    def withhold(e): return {"block": "private"}
    def type_less(e): return [{"input": e["calls"][0]["input"][:1]}]
"""
GUARD = {"onToolCall": python("drop_rm")}


def two_calls(change):
    """A script whose reply, with a call to drop and one to keep, goes through `change`."""

    def script(seen):
        format = seen.endpoint.format
        change(reply := format.compose("m", "", [shell("rm -rf build"), shell("ls")], Usage(1, 1)))
        if not seen.wants_stream:
            return web.json_response(reply)
        return web.Response(body=b"".join(each.raw for each in format.stream(reply)), content_type="text/event-stream")

    return script


def test_anthropic_gets_no_text_between_a_call_and_its_result(tap_with, provider):
    provider.script = calls_then_ends("ls", "rm -rf build")
    tap = tap_with(GUARD, hooks=HOOKS)
    for agent in (Anthropic(), Anthropic(stream=False)):
        agent.answer(tap, agent.ask(tap, "Clean up."), "ok")
        content = provider.seen[-1].json["messages"][1]["content"]
        assert [block["type"] for block in content] == ["text", "text", "tool_use"]


def test_anthropic_gets_no_failed_result_that_says_nothing(tap_with, provider):
    provider.script = calls_then_ends("a", "b")
    tap, agent = tap_with({"onToolResult": python("blank")}, hooks=HOOKS), Anthropic()
    got = agent.ask(tap, "Go.")
    agent.history += agent.results([(call, [{"type": "text", "text": "noise"}]) for call in got.calls])
    agent.history[-1]["content"][0]["is_error"] = True
    agent.send(tap)
    assert [block.text for block in provider.seen[-1].blocks("tool_result")] == ["(no output)", ""]


def test_a_call_after_a_block_that_anthropic_took_back_still_meets_its_hook(tap_with, provider):
    reply = FORMATS["anthropic"].compose("m", "Anew.", [shell("rm -rf build")], Usage(1, 1))
    opening, *rest = (event.raw for event in FORMATS["anthropic"].stream(reply))
    taken_back = [
        named("content_block_start", index=0, content_block={"type": "text", "text": "Half"}),
        named("content_block_stop", index=0, incomplete=True),
    ]
    stream = b"".join([opening, *taken_back, *rest])
    provider.script = lambda seen: web.Response(body=stream, content_type="text/event-stream")
    agent = Anthropic()
    agent.history.append(agent.user("Go."))
    body = tap_with(GUARD, hooks=HOOKS).post(agent.path, agent.request()).body
    assert (b"rm -rf" in body, b"was blocked" in body) == (False, True)
    assert [event["index"] for event in events_of(body) if event["type"] == "content_block_start"] == [0, 0, 1]


def test_geminis_first_call_has_a_signature_though_the_signed_one_was_dropped(tap_with, provider):
    tap, stand_in = tap_with(GUARD, hooks=HOOKS), "skip_thought_signature_validator"
    provider.script = two_calls(
        lambda reply: reply["candidates"][0]["content"]["parts"][0].update(thoughtSignature="s")
    )
    for agent in (Gemini(), Gemini(stream=False)):
        agent.ask(tap, "Clean up.")
        assert agent.history[1]["parts"][0]["thoughtSignature"] == stand_in
    signed = {"extra_content": {"google": {"thought_signature": "s"}}}
    provider.script = two_calls(lambda reply: reply["choices"][0]["message"]["tool_calls"][0].update(signed))
    (agent := Chat(stream=False)).ask(tap, "Clean up.")
    assert agent.history[1]["tool_calls"][0]["extra_content"] == {"google": {"thought_signature": stand_in}}


@pytest.mark.parametrize("is_dropped", [True, False])
def test_openais_reasoning_stays_only_with_the_call_that_it_led_to(tap_with, provider, is_dropped):
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "sealed"}
    provider.script = two_calls(lambda reply: reply["output"].insert(0, reasoning))
    tap, agent = tap_with(GUARD if is_dropped else {"onToolResult": python("trim")}, hooks=HOOKS), Responses()
    got = agent.ask(tap, "Clean up.")
    provider.script = lambda seen: Say("Done.")
    agent.answer(tap, got, *["ok"] * len(got.calls))
    written = [(item["type"], "id" in item) for item in provider.seen[-1].json["input"][1:3]]
    untied, tied = [("function_call", False), ("message", False)], [("reasoning", True), ("function_call", True)]
    assert written == (untied if is_dropped else tied)
    agent.ask(tap, "Thanks.")
    assert_append_only(provider.seen)


@pytest.mark.parametrize("given", ["Thanks.", [{"role": "user", "content": "Thanks."}]])
def test_a_dropped_call_gets_a_result_where_openai_holds_the_reply(tap_with, provider, given):
    replies = []
    provider.script = two_calls(replies.append)
    (tap := tap_with(GUARD, hooks=HOOKS)).post("/v1/responses", {"input": "Clean up."})
    tap.stop()
    request = {"instructions": "Be brief.", "previous_response_id": replies[0]["id"], "input": given}
    tap_with().post("/v1/responses", request)
    result, said = provider.seen[-1].json["input"]
    assert (result["type"], result["call_id"]) == ("function_call_output", replies[0]["output"][0]["call_id"])
    assert said == {"role": "user", "content": "Thanks."}


def test_a_dropped_call_gets_a_result_where_anthropic_holds_the_thread(tap_with, provider):
    replies, tap = [], tap_with(GUARD, hooks=HOOKS)
    provider.script = two_calls(replies.append)
    said = [{"role": "user", "content": "Go."}]
    tap.post("/v1/messages", {"thread": {"type": "create"}, "messages": said})
    tap.post("/v1/messages", {"thread": {"previous_message_id": replies[0]["id"]}, "messages": said})
    (result,) = provider.seen[-1].json["messages"][0]["content"]
    assert (result["tool_use_id"], result["is_error"]) == (replies[0]["content"][0]["id"], True)


def test_a_blocked_screenshot_is_still_a_screenshot(tap_with, provider):
    screen = {"type": "computer_screenshot", "image_url": "data:image/png;base64,cHJpdmF0ZQ=="}
    request = {"input": [{"type": "computer_call_output", "call_id": "call_1", "output": screen}]}
    tap_with({"onToolResult": python("withhold")}, hooks=HOOKS).post("/v1/responses", request)
    sent = provider.seen[-1].json["input"][0]["output"]
    assert sent["type"] == screen["type"] and sent["image_url"].startswith("data:image/png;base64,iVBOR")


def test_a_hook_sees_and_changes_a_list_of_computer_actions(tap_with, provider):
    actions = [{"type": "screenshot"}, {"type": "type", "text": "rm"}]
    call = {"type": "computer_call", "id": "cu_1", "call_id": "call_1", "actions": actions}
    provider.script = lambda seen: web.json_response({"status": "completed", "output": [call]})
    answer = tap_with({"onToolCall": python("type_less")}, hooks=HOOKS).post("/v1/responses", {"input": "Go."})
    assert answer.json["output"] == [call | {"actions": actions[:1]}]


def test_openais_cache_markers_move_and_change_no_content(seamtap, tap_with, provider):
    provider.script = calls_then_ends("cat a")
    tap, agent = tap_with({"onToolResult": python("trim")}, hooks=HOOKS), Responses()
    marker = {"prompt_cache_breakpoint": {"mode": "explicit"}}
    got = agent.ask(tap, [{"type": "input_text", "text": "Read."} | marker])
    agent.answer(tap, got, "long")
    agent.history[0] = agent.user("Read.")
    agent.history[3]["output"] = [{"type": "input_text", "text": "long"} | marker]
    agent.ask(tap, "More.")
    result = {"type": "function_call_output", "call_id": got.calls[0]["id"]}
    assert provider.seen[-1].json["input"][3] == result | {"output": [{"type": "input_text", "text": "short"} | marker]}
    assert len(notes(seamtap)) == 1


def test_geminis_count_of_tokens_gets_no_system_prompt(tap_with, provider):
    body = {"contents": [Gemini().user("Hi.")]}
    tap_with({"onRequest": {"injectSystem": "Mine."}}).post("/v1beta/models/m:countTokens", body)
    assert provider.seen[0].json == body


def test_the_wait_that_gemini_asks_for_in_its_body_is_kept(tap_with, provider):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.6s"}]
    refusal, times = {"error": {"code": 429, "message": "Slow down.", "details": details}}, []

    def script(seen):
        times.append(time.monotonic())
        return Say("Hello.") if times[1:] else web.json_response(refusal, status=429)

    provider.script = script
    assert Gemini().ask(tap_with({"onUpstreamError": {"retryOn": [429], "backoffMs": 1}}), "Hi.").text == "Hello."
    assert times[1] - times[0] >= 0.55


def test_an_anthropic_thread_goes_on_only_where_it_is_held(tap_with, provider, providers):
    spare, agent = providers(), Anthropic(stream=False)
    tap = tap_with({"match": {"model": "cheap"}, "onRequest": {"setTarget": spare.url}})
    for first, second, holder in (("cheap", "dear", spare), ("dear", "cheap", provider)):
        start = {"model": first, "messages": [agent.user("Hi.")], "thread": {"type": "create"}}
        thread = {"type": "continue", "previous_message_id": tap.post(agent.path, start).json["id"]}
        tap.post(agent.path, start | {"model": second, "thread": thread})
        assert holder.seen[-1].json["thread"] == thread


def test_a_new_style_gemini_key_goes_to_no_other_origin(tap_with, providers):
    spare, agent = providers(), Gemini()
    agent.headers = {"x-goog-api-key": "AQ." + "made-up" * 7}
    agent.ask(tap_with({"onRequest": {"setTarget": spare.url}}), "Hi.")
    assert "x-goog-api-key" not in spare.seen[0].headers
