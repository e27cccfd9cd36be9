"""Reading a session that was translated, and one that fell back to another format and returned."""

import json
from types import SimpleNamespace

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ScriptedProvider, ToolCall, Usage
from tests.report.conftest import Chat, objects, words
from tests.running import Seamtap
from tests.viewer.driving import get, viewing

WORDS = ("apple", "bravo", "charlie", "delta")


@pytest.fixture(scope="module", params=["chat", "gemini"])
def recorded(request, tmp_path_factory):
    """Five calls, of which the second, the third and the fifth are answered by the fallback."""
    is_limited = False

    def script(seen):
        if is_limited and seen.endpoint.format.name == "anthropic":
            error = {"type": "error", "error": {"type": "rate_limit_error", "message": "Slow down"}}
            return web.json_response(error, status=429, headers={"retry-after": "0"})
        step = len(seen.blocks("tool_result"))
        return Say(f"Step {step}.", [ToolCall("Read", {"path": f"file{step}"})], Usage(3000 + step, 5))

    with Seamtap(tmp_path_factory.mktemp("translated")) as seamtap:
        with ScriptedProvider(script).in_thread() as provider:
            rules = [{"name": "spare", "onUpstreamError": {"max": 0, "fallback": ["up/other-model"]}}]
            providers = {"up": {"url": f"{provider.url}/up", "format": request.param}}
            tap = seamtap.serve(
                provider.url, "--config", seamtap.write_config({"providers": providers, "rules": rules})
            )
            chat = Chat(tap, **{"user-agent": "claude-cli/2.1"})
            chat.settings = {"max_tokens": 100, "metadata": {"user_id": "someone"}}
            chat.say("Read the files")
            chat.messages.insert(1, {"role": "system", "content": "Today is Monday."})
            for word, is_limited in zip(WORDS, (True, True, False, True), strict=True):  # noqa: B007
                assert chat.result(word).status == 200
            tap.stop()
        yield SimpleNamespace(run=seamtap.run, seamtap=seamtap, ids=[call["id"] for call in seamtap.calls()])


def test_show_gives_both_forms_the_losses_and_the_switch(recorded):
    shown = words(recorded.run("show", recorded.ids[1]))
    assert "translated from anthropic" in shown and "CHANGED TO FIT THE MODEL dropped metadata" in shown
    assert "gave 429" in shown and "by spare: up/other-model at" in shown and "<system>" in shown
    own = words(recorded.run("show", recorded.ids[1], "--harness"))
    assert "SYSTEM Today is Monday." in own and "REPLY Step 1." in own
    sent, original, delivered = (
        json.loads(recorded.run("show", recorded.ids[1], *flags).stdout)
        for flags in (["--request"], ["--request", "--harness"], ["--response", "--harness"])
    )
    assert "metadata" in original and "metadata" not in sent and delivered["stop_reason"] == "tool_use"


def test_each_call_follows_the_one_before_it_and_brings_only_its_own_result(recorded):
    for before, call, word in zip(recorded.ids, recorded.ids[1:], WORDS, strict=False):
        difference = words(recorded.run("diff", call))
        assert difference.startswith(f"From {before} to {call}") and "added at the end" in difference
        assert [hit["id"] for hit in objects(recorded.run("log", "--json", "--grep", word))] == [call]
    transcript = words(recorded.run("export", "--format", "markdown"))
    assert [transcript.count(text) for text in (*WORDS, "Step 1.", "Step 3.")] == [1] * 6


def test_a_system_message_that_went_as_the_users_is_not_counted_as_typed(recorded):
    assert "added by the harness" in words(recorded.run("context", recorded.ids[2]))


def test_replay_gives_rules_the_harnesss_form_and_name(recorded):
    rule = {"match": {"client": "claude-code", "protocol": "anthropic"}, "onRequest": {"injectSystem": "Be brief."}}
    replayed = words(recorded.run("replay", "alpha", "--config", recorded.seamtap.write_config({"rules": [rule]})))
    assert "5 of 5 calls would change" in replayed and "3 translated calls" in replayed
    assert "0 of 5 calls would change" in words(
        recorded.run("replay", "alpha", "--config", recorded.seamtap.write_config({}))
    )


def test_the_viewer_gives_both_forms_the_losses_and_each_switch(recorded):
    with viewing(recorded.seamtap, "--no-open") as url:

        def page(address):
            answer = get(url.partition("?")[0] + address)
            assert answer.status == 200
            return answer.body.decode()

        session, call = page("session?id=alpha"), f"call?id={recorded.ids[1]}"
        assert session.count("From here the model is") == 3 and session.count(">fallback<") == 3
        assert "&lt;system&gt;" in page(call) and "&lt;system&gt;" not in page(f"{call}&harness=1")
        changes = page(f"{call}&tab=changes")
        assert "<li>dropped metadata</li>" in changes and changes.count("Step 1.") == 2
        assert "the harness's own requests" in page(f"{call}&tab=diff")
        assert "up/other-model</div>" in page(f"{call}&tab=http")
        assert "as the harness got it" in page(f"{call}&tab=json") and page(f"{call}&tab=context")
