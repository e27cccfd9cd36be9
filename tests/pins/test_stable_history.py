"""Whatever rules do, the provider sees a conversation that only grows."""

import hashlib
import json
import random
from concurrent.futures import ThreadPoolExecutor

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, Usage
from seamtap.wire.formats.registry import FORMATS
from tests.agents import AGENTS, Anthropic, assert_append_only
from tests.rules.conftest import calls_then_ends, notes, python, shell, shown

HOOKS = """
    import random
    def trim(envelope):
        note(envelope["results"])
        for result in envelope["results"]:
            result["content"] = f"{result['content'][:8]} #{random.random()}"
    def refuse(envelope): raise seamtap.Block("Too private.")
    def rewrite_history(envelope):
        envelope["body"]["messages"][0]["content"] = f"turn {len(envelope['body']['messages'])}"

    def moody(envelope):
        mood = random.Random(json.dumps([envelope["stage"], envelope.get("results"), len(str(envelope))])).random()
        if mood < 0.1: raise ValueError
        if mood < 0.2: return "nonsense"
        if mood < 0.3 and envelope["stage"] != "onResponse": raise seamtap.Block("No.")
        for result in envelope.get("results", []): result["content"] = f"trimmed {random.random()}"
        for call in envelope.get("calls", []): call["input"]["command"] += f" # {random.random()}"
        if "body" in envelope: envelope["body"] = json.loads(json.dumps(envelope["body"]).replace("Step", "Stride"))
"""
TRIM = {"onToolResult": python("trim")}


def results_of(seen):
    return [block.text for block in seen.blocks("tool_result")]


def test_a_hook_sees_each_result_once_with_its_call(seamtap, tap_with, provider, agent):
    provider.script = calls_then_ends("cat a", "cat b")
    tap = tap_with(TRIM, hooks=HOOKS)
    for _ in range(2):
        agent.answer(tap, agent.ask(tap, "Read."), "the same long output", "another \ud83d long one")
    seen_by_hook = [[(each["name"], each["input"], each["content"]) for each in call] for call in notes(seamtap)]
    both = [
        ("shell", {"command": "cat a"}, "the same long output"),
        ("shell", {"command": "cat b"}, "another \ud83d long one"),
    ]
    assert seen_by_hook == [both, both]
    assert [text[:10] for text in results_of(provider.seen[-1])] == ["the same #", "another  #"] * 2
    assert_append_only(provider.seen)


def test_a_blocked_result_is_replaced_by_the_message(tap_with, provider, agent):
    provider.script = calls_then_ends("cat diary")
    tap = tap_with({"onToolResult": python("refuse")}, hooks=HOOKS)
    assert agent.answer(tap, agent.ask(tap, "Read."), "dear diary").text == "Done."
    assert results_of(provider.seen[-1]) == ["seamtap: this result was blocked by rules[0]: Too private."]


def test_pins_outlast_a_restart_a_fork_and_the_rule_itself(seamtap, tap_with, provider, agent):
    provider.script = calls_then_ends("cat a")
    tap = tap_with(TRIM | {"onRequest": {"injectSystem": "Mine."}}, hooks=HOOKS)
    agent.answer(tap, agent.ask(tap, "Read."), "a telling output")
    tap.process.kill()
    begun, fork = list(provider.seen), agent.fork()
    fork.headers["session-id"] = "another"
    for each, tap in ((agent, tap_with()), (fork, tap_with(TRIM))):
        each.ask(tap, f"Go on, {each.headers}.")
        assert_append_only([*begun, provider.seen[-1]])
    assert len(notes(seamtap)) == 1
    assert not any(b"a tellin" in path.read_bytes() for path in seamtap.state.glob("pins*"))


def test_what_went_out_before_a_rule_existed_stays_as_it_was(seamtap, tap_with, provider, agent):
    provider.script = calls_then_ends("cat a")
    tap = tap_with()
    agent.answer(tap, agent.ask(tap, "Read."), "an early output")
    tap.stop()
    tap = tap_with(TRIM, hooks=HOOKS)
    agent.answer(tap, agent.ask(tap, "Again."), "a late output")
    assert [text[:10] for text in results_of(provider.seen[-1])] == ["an early o", "a late o #"]
    assert_append_only(provider.seen)


def test_two_instances_and_many_conversations_at_once(tap_with, provider):
    provider.script = calls_then_ends("cat a")
    taps = [tap_with(TRIM, hooks=HOOKS) for _ in range(2)]

    def talk(number):
        agent = Anthropic()
        agent.headers["x-talk"] = str(number)
        for turn in range(3):  # all begin alike, as subagents do, and each call goes to the other instance
            agent.answer(taps[1], agent.ask(taps[0], "Read."), f"output {turn}")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(talk, range(6)))
    for number in range(6):
        assert_append_only([seen for seen in provider.seen if seen.headers["x-talk"] == str(number)])


def test_a_call_that_the_harness_tries_again_is_sent_alike(seamtap, tap_with, provider, agent):
    provider.script = calls_then_ends("cat a")
    tap = tap_with(TRIM, hooks=HOOKS)
    got = agent.ask(tap, "Read.")
    provider.script = lambda seen: web.json_response({"error": {"message": "Overloaded"}}, status=529)
    assert agent.answer(tap, got, "an output").status == 529
    provider.script = calls_then_ends()
    assert agent.send(tap).text == "Done."
    assert (provider.seen[-1].body, len(notes(seamtap))) == (provider.seen[-2].body, 1)


def test_moving_cache_markers_and_normalised_calls_are_no_change(seamtap, tap_with, provider):
    provider.script = calls_then_ends("cd src && ls ")
    hooks = HOOKS + "\n    def wrap(envelope): envelope['calls'][0]['input']['command'] = 'cd src && nice ls '"
    tap, agent = tap_with(TRIM | {"onToolCall": python("wrap")}, hooks=hooks), Anthropic()
    got = agent.ask(tap, "List.")
    agent.history[-1]["content"][-1]["input"] = {"timeout": 9, "command": "nice ls"}
    agent.history += agent.results([(got.calls[0], "a long output")])
    result = agent.history[-1]["content"][0]
    result["cache_control"] = {"type": "ephemeral"}
    agent.send(tap)
    del result["cache_control"]
    result["content"] = [{"text": result["content"], "type": "text"}]
    agent.ask(tap, [{"type": "text", "text": "More.", "cache_control": {"type": "ephemeral"}}])
    _, first, second = provider.seen
    assert (results_of(first), len(notes(seamtap))) == (results_of(second), 1)
    assert [seen.blocks("tool_call")[0].input for seen in (first, second)] == [{"command": "cd src && ls "}] * 2
    markers = [[b"cache_control" in json.dumps(each).encode() for each in s.json["messages"]] for s in (first, second)]
    assert markers == [[False, False, True], [False, False, False, False, True]]


def test_a_compacted_conversation_begins_afresh_and_then_holds_still(tap_with, provider, agent):
    provider.script = calls_then_ends("cat a")
    tap = tap_with(TRIM, hooks=HOOKS)
    agent.answer(tap, agent.ask(tap, "Read."), "an early output")
    agent.history[0] = agent.user("A summary of what came before.")
    provider.seen.clear()
    for _ in range(2):
        agent.answer(tap, agent.ask(tap, "Again."), "a late output")
    assert all(" #" in text for text in results_of(provider.seen[-1]))
    assert_append_only(provider.seen)


def test_a_hook_that_rewrites_history_is_named_as_the_cause(seamtap, tap_with, provider):
    tap, agent = tap_with({"name": "renumber", "onRequest": python("rewrite_history")}, hooks=HOOKS), Anthropic()
    for _ in range(3):
        agent.ask(tap, "Hi.")
    assert "The onRequest hook of renumber" in shown(seamtap, tap)


class Signing:
    """Thinks before each answer, and refuses thinking that it signed for another history, as Anthropic does."""

    def __init__(self, secret):
        self._secret = secret

    def __call__(self, seen):
        body = seen.json
        for place, message in enumerate(body["messages"]):
            for block in message["content"] if isinstance(message["content"], list) else []:
                if "signature" in block and block["signature"] != self._sign(body, place):
                    return web.json_response({"error": {"message": "Invalid signature"}}, status=400)
        reply = FORMATS["anthropic"].compose("m", "Step.", [shell("ls")], Usage(1, 1))
        signature = self._sign(body, len(body["messages"]))
        reply["content"].insert(0, {"type": "thinking", "thinking": "Step by step.", "signature": signature})
        stream = b"".join(event.raw for event in FORMATS["anthropic"].stream(reply))
        return web.Response(body=stream, content_type="text/event-stream")

    def _sign(self, body, end):
        return hashlib.sha256(json.dumps([self._secret, body["system"], body["messages"][:end]]).encode()).hexdigest()


def test_signed_thinking_stays_valid_under_every_stage(tap_with, provider):
    provider.script = Signing("first")
    stages = {"onRequest": {"injectSystem": "Mine."}, "onStreamChunk": {"replace": {"from": "Step", "to": "Hop"}}}
    hooks = (
        HOOKS
        + "\n    def edit(e): e['body'] = json.loads(json.dumps(e['body']).replace('by', 'BY').replace('ls', 'id'))"
    )
    tap, agent = tap_with(TRIM | stages | {"onResponse": python("edit")}, hooks=hooks), Anthropic()
    got = agent.ask(tap, "Go.")
    for _ in range(3):
        got = agent.answer(tap, got, "a long output")
    assert (got.text, got.calls[0]["input"], len(provider.seen[-1].blocks("thinking"))) == (
        "Hop.",
        {"command": "id"},
        3,
    )


def test_thinking_goes_only_to_the_origin_that_signed_it(seamtap, tap_with, provider, providers):
    first, spare = Signing("first"), providers(Signing("spare"))
    provider.script = first
    tap, agent = tap_with({"onUpstreamError": {"retryOn": [529], "max": 0, "fallback": spare.url}}), Anthropic()
    got = agent.ask(tap, "Go.")
    for is_down in (False, True, True, False, False):
        provider.script = (lambda seen: web.json_response({}, status=529)) if is_down else first
        got = agent.answer(tap, got, "ok")
        assert got.status == 200, got.error
    assert [len(seen.blocks("thinking")) for seen in spare.seen] == [0, 1]


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.name)
def test_each_request_is_a_prefix_of_the_next(seamtap, tap_with, provider, kind):
    """Random conversations, with hooks that fail at random, saved configs and restarts."""
    chance = random.Random(kind.name)

    def model(seen):
        calls = [shell(f"cat {chance.randrange(3)}") for _ in range(chance.choice([0, 1, 1, 3]))]
        return Say(chance.choice(["Step one.", "Step two.", f"Step {chance.random()}"]), calls, piece=3)

    def rules():
        choices = [{stage: python("moody")} for stage in ("onToolResult", "onToolCall", "onResponse")]
        choices += [
            {"onRequest": {"injectSystem": f"Rule {chance.random()}"}},
            {"onStreamChunk": {"replace": {"from": "one", "to": f"{chance.random()}"}}},
            {"onToolResult": python("trim", timeoutMs=0)},
        ]
        return chance.sample(choices, chance.randrange(len(choices) + 1))

    provider.script, tap = model, tap_with(*rules(), hooks=HOOKS)
    talks = [[kind(stream=number % 3 > 0), None] for number in range(8)]
    for step in range(240):
        if chance.random() < 0.1:
            seamtap.write_config({"rules": rules()})
        elif chance.random() < 0.015:
            tap.stop()
            tap = tap_with(*rules())
        agent, last = talk = chance.choice(talks)
        agent.headers["x-talk"] = str(talks.index(talk))
        if last and last.calls:
            talk[1] = agent.answer(tap, last, *(chance.choice(["same", f"output {step}"]) for _ in last.calls))
        else:
            talk[1] = agent.ask(tap, chance.choice(["Go on.", f"Do {step}."]) if last else f"Task {step}.")
        assert talk[1].status == 200
    for number in range(len(talks)):
        assert_append_only([seen for seen in provider.seen if seen.headers["x-talk"] == str(number)])
