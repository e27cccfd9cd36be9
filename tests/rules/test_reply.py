"""onStreamChunk, onToolCall and onResponse."""

import gzip
import json
import threading
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamtap.config.rules import Replace
from seamtap.demo.provider import Say
from seamtap.rules.reply import Replacing
from tests.agents import AGENTS, Anthropic, events_of
from tests.rules.conftest import calls_then_ends, notes, python, shell, write_hooks
from tests.running import SHARED
from tests.samples import ANTHROPIC, SAMPLES, TEXT, named
from tests.sockets import RawProvider, open_call

HOOKS = """
    def soften(envelope):
        note(envelope)
        for call in envelope["calls"]:
            call["input"]["command"] = call["input"]["command"].replace("rm", "echo rm")
        return envelope
    def drop_rm(envelope):
        return {"calls": [call for call in envelope["calls"] if "rm" not in call["input"]["command"]]}
    def refuse(envelope): raise seamtap.Block("No deleting.")
    def shout(envelope):
        note(envelope)
        envelope["body"] = json.loads(json.dumps(envelope["body"]).replace("Looking", "LOOKING"))
        envelope["headers"]["x-edited"] = "yes"
    def same(envelope): return envelope
    def wait(envelope):
        while not os.path.exists("go"): time.sleep(0.01)
"""


def commands(got):
    return [call["input"]["command"] for call in got.calls]


@given(st.lists(st.text("ab", max_size=4)), st.text("ab", min_size=1, max_size=3), st.text("abc", max_size=3))
def test_replacing_in_pieces_equals_replacing_the_whole(pieces, old, new):
    replacing = Replacing(Replace(old, new))
    assert "".join(map(replacing.feed, pieces)) + replacing.flush() == "".join(pieces).replace(old, new)


def test_replace_works_across_deltas_and_only_in_text(tap_with, provider, agents):
    provider.script = lambda seen: Say("the text, a type; te", [shell("echo text")], piece=1)
    swaps = [{"replace": {"from": "text", "to": 'a "word"'}}, {"replace": {"from": "type", "to": "kind"}}]
    tap = tap_with({"onStreamChunk": swaps})
    for agent in agents:
        got = agent.ask(tap, f"Hi, {agent}.")
        assert (got.text, commands(got)) == ('the a "word", a kind; te', ["echo text"])
        agent.answer(tap, got, "ok")
        assert [block.text for block in provider.seen[-1].blocks("text")][-1] == "the text, a type; te"


def test_the_harness_runs_the_rewritten_call_and_the_model_sees_its_own(seamtap, tap_with, provider, agents):
    provider.script = calls_then_ends("ls", "rm -rf build")
    tap = tap_with({"onToolCall": python("soften")}, hooks=HOOKS)
    for agent in agents:
        got = agent.ask(tap, f"Clean up, {agent}.")
        assert (got.text, commands(got), got.stop) == ("Looking.", ["ls", "echo rm -rf build"], "tool")
        assert [(call["name"], bool(call["id"])) for call in notes(seamtap)[-1]["calls"]] == [("shell", True)] * 2
        assert agent.answer(tap, got, "a", "b").text == "Done."
        assert [block.input["command"] for block in provider.seen[-1].blocks("tool_call")] == ["ls", "rm -rf build"]


@pytest.mark.parametrize(("hook", "left"), [("refuse", []), ("drop_rm", ["ls"])])
def test_a_blocked_call_is_dropped_from_a_reply_that_ends_normally(tap_with, provider, agents, hook, left):
    provider.script = calls_then_ends("rm -rf build", "ls")
    tap = tap_with({"name": "guard", "onToolCall": python(hook)}, hooks=HOOKS)
    for agent in agents:
        got = agent.ask(tap, f"Clean up, {agent}.")
        assert (got.status, commands(got), got.stop) == (200, left, "tool" if left else "stop")
        assert got.text.startswith("Looking.")
        assert got.text.endswith("blocked by guard." if left else "blocked by guard: No deleting.")
        agent.answer(tap, got, "ok") if left else agent.ask(tap, "Why?")
        assert [block.input["command"] for block in provider.seen[-1].blocks("tool_call")] == left


@pytest.mark.parametrize("agent", [kind() for kind in AGENTS], ids=repr)
def test_text_streams_and_the_line_stays_alive_while_a_hook_has_the_calls(seamtap, tap_with, provider, agent):
    provider.script = lambda seen: Say("Early", [shell("late")])
    tap = tap_with({"onToolCall": python("wait", timeoutMs=60_000)}, hooks=HOOKS)
    agent.history.append(agent.user("Hi."))
    response, before = open_call(tap, agent.path, agent.request()).getresponse(), b""
    sign_of_life = {"chat": b": keep-alive", "gemini": b"data: {}"}.get(agent.name, b"event: ping")
    while sign_of_life not in before:
        before += response.read1()
    assert b"Early" in before
    assert b"late" not in before
    (seamtap.cwd / "go").touch()
    agent.take(agent.assemble(events_of(before + response.read())), got := SimpleNamespace())
    assert (got.text, commands(got)) == ("Early", ["late"])


def test_a_response_hook_gets_the_unstreamed_form_and_the_harness_a_stream(seamtap, tap_with, provider, agents):
    provider.script = calls_then_ends("ls")
    tap = tap_with({"onResponse": python("shout")}, hooks=HOOKS)
    for agent in agents:
        got = agent.ask(tap, f"Hi, {agent}.")
        assert (got.text, commands(got), got.headers["x-edited"]) == ("LOOKING.", ["ls"], "yes")
        assert ("event-stream" in got.headers["content-type"]) == agent.stream
        agent.take(notes(seamtap)[-1]["body"], hooked := SimpleNamespace())
        assert (hooked.text, notes(seamtap)[-1]["status"]) == ("Looking.", 200)
        agent.answer(tap, got, "ok")
        assert provider.seen[-1].blocks("text")[-1].text == "Looking."


def test_with_buffer_stream_off_only_whole_replies_are_hooked(tap_with, provider, agents):
    provider.script = calls_then_ends("ls")
    tap = tap_with({"onResponse": python("shout", bufferStream=False)}, hooks=HOOKS)
    assert [agent.ask(tap, "Hi.").text for agent in agents] == ["Looking.", "LOOKING."]


def test_a_blocked_reply_is_refused_and_its_tokens_are_recorded(seamtap, tap_with, agents):
    tap = tap_with({"onResponse": python("refuse")}, hooks=HOOKS)
    for agent in agents:
        got = agent.ask(tap, "Hi.")
        assert (got.status, got.error) == (agent.refusal, "seamtap: this reply was blocked by rules[0]: No deleting.")
    assert [(call["outcome"], call["input_tokens"] > 0) for call in seamtap.calls(2)] == [("blocked", True)] * 2


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_a_compressed_stream_cut_at_every_byte_keeps_what_nobody_knows(seamtap, sample):
    write_hooks(seamtap, HOOKS)
    invented = named("invented", kept="yes")
    packed = gzip.compress(b"".join([*sample.events[:2], invented, *sample.events[2:]]))
    headers = [("content-encoding", "gzip"), ("x-invented", "1")]
    rule = {"onStreamChunk": {"replace": {"from": "🌍 c", "to": "C"}}, "onToolCall": python("same")}
    with RawProvider(lambda call: call.stream([bytes([byte]) for byte in packed], headers)) as upstream:
        answer = sample.post(seamtap.serve(upstream.url, config={"rules": [rule]}), stream=True)
    assert (answer.headers["content-encoding"], answer.headers["x-invented"]) == (None, "1")
    assert invented in answer.body
    assert "🌍" in TEXT
    assert "🌍" not in json.dumps(events_of(answer.body), ensure_ascii=False)


def test_a_call_that_no_hook_has_seen_never_reaches_the_harness(seamtap):
    write_hooks(seamtap, HOOKS)
    call_start = named("content_block_start", index=1, content_block={"type": "tool_use", "id": "t", "name": "shell"})
    text_arrived = threading.Event()

    def break_off(call):
        call.begin_stream()
        call.chunk(b"".join([*ANTHROPIC.events[:5], call_start, named("content_block_stop", index=1)]))
        text_arrived.wait(20)
        call.hang_up()

    with RawProvider(break_off) as upstream:
        tap = seamtap.serve(upstream.url, config={"rules": [{"onToolCall": python("same")}]})
        response = open_call(tap, Anthropic.path, ANTHROPIC.request(stream=True)).getresponse()
        arrived = response.read1()
        text_arrived.set()
        with pytest.raises(Exception, match="IncompleteRead") as cut:
            response.read()
    assert b"tool_use" not in arrived + cut.value.partial
    assert seamtap.calls(1)[0]["outcome"] == "incomplete"


@pytest.mark.skipif(not (SHARED / "traffic").exists(), reason="the recorded traffic is not here")
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_real_replies_cross_unchanged_past_rules_that_change_nothing(seamtap, sample):
    write_hooks(seamtap, HOOKS)
    rule = {"onStreamChunk": {"replace": {"from": "\0\0", "to": ""}}, "onToolCall": python("same")}
    folder = SHARED / "traffic" / (f"openai-{sample.name}" if sample.protocol == "openai" else sample.name)

    def replay(call):
        body = (folder / call.headers["x-file"]).read_bytes()
        call.stream([body]) if call.headers["x-file"].endswith(".sse") else call.reply(body)

    with RawProvider(replay) as upstream:
        tap = seamtap.serve(upstream.url, config={"rules": [rule, {"onResponse": python("same")}]})
        for path in sorted(folder.iterdir()):
            answer = sample.post(tap, path.suffix == ".sse", headers={"x-file": path.name})
            assert answer.body == path.read_bytes(), path.name
