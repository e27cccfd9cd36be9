"""What is left of a reply once a rule has taken something out."""

import json

import pytest

from seamtap.demo.provider import Say
from tests.agents import AGENTS, Anthropic
from tests.rules.conftest import python, shell, write_hooks

HOOKS = """
    def leave_out(envelope): return {"calls": []}
    def erase(envelope): envelope["body"] = json.loads(json.dumps(envelope["body"]).replace("Looking.", ""))
"""
ERASING = {
    "replace": {"onStreamChunk": {"replace": {"from": "Looking.", "to": ""}}},
    "hook": {"onResponse": python("erase")},
}


def start(seamtap, provider, rule):
    write_hooks(seamtap, HOOKS)
    return seamtap.serve(provider.url, config={"rules": [rule]})


def agents():
    return [kind(stream) for kind in AGENTS for stream in (True, False)]


def test_the_reason_for_a_dropped_call_is_a_paragraph_of_its_own(seamtap, provider):
    tap = start(seamtap, provider, {"name": "guard", "onToolCall": python("leave_out")})
    note = "seamtap: the call to shell was blocked by guard."
    for text, shown in (("Looking.", f"Looking.\n\n{note}"), ("", note)):
        provider.script = lambda seen, text=text: Say(text, [shell("ls")])
        assert [agent.ask(tap, "Go.").text for agent in agents()] == [shown] * 8
    tap.stop()
    assert "dropped the call to shell" in seamtap.run("show").stdout


@pytest.mark.parametrize("means", ERASING)
def test_an_emptied_block_is_left_out(seamtap, provider, means):
    tap = start(seamtap, provider, ERASING[means])
    for agent in agents():
        provider.script = lambda seen, agent=agent: Say(
            " Looking.\n" if isinstance(agent, Anthropic) else "Looking.", [shell("ls")], piece=3
        )
        got = agent.ask(tap, f"Go, {agent}.")
        assert (got.text, len(got.calls), got.stop) == ("", 1, "tool")
        agent.answer(tap, got, "ok")
        assert agent.name == "responses" or '"text": ""' not in json.dumps(provider.seen[-1].json)


@pytest.mark.parametrize("means", ERASING)
def test_an_emptied_reply_says_so(seamtap, provider, means):
    tap = start(seamtap, provider, ERASING[means])
    provider.script = lambda seen: Say("Looking.", piece=3)
    for agent in agents():
        assert agent.ask(tap, f"Go, {agent}.").text == "seamtap: a rule removed all of this reply."
        agent.ask(tap, "Well?")
        assert "".join(block.text for block in provider.seen[-1].messages[-2].blocks)
