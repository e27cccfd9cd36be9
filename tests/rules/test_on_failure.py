"""Hooks that fail closed."""

import json

from aiohttp import web

from tests.agents import Anthropic
from tests.rules.conftest import calls_then_ends, python

HOOKS = """
def crash(envelope): raise KeyError(json.dumps(envelope))
def hang(envelope): time.sleep(60)
def nonsense(envelope): return {"calls": 5}
"""


def closed(name, **options):
    return python(name, onFailure="block", **options)


def test_no_command_runs_when_its_guard_fails(tap_with, provider, agents):
    provider.script = calls_then_ends("ls")
    tap = tap_with({"onToolCall": closed("crash")}, hooks=HOOKS)
    for agent in agents:
        got = agent.ask(tap, "Go.")
        assert (got.calls, "KeyError" in got.text) == ([], True)


def test_every_kind_of_failure_blocks_and_only_when_asked(tap_with, provider):
    provider.script = calls_then_ends("ls")
    hooks = {
        "hang": closed("hang", timeoutMs=200),
        "nonsense": closed("nonsense"),
        "absent": closed("absent"),
        "no-program": {"exec": "no-such-program", "onFailure": "block"},
        "default": python("crash"),
    }
    tap = tap_with(*({"match": {"model": name}, "onToolCall": hook} for name, hook in hooks.items()), hooks=HOOKS)
    ran = []
    for name in hooks:
        agent = Anthropic()
        agent.model = name
        ran += [name] * len(agent.ask(tap, "Go.").calls)
    assert ran == ["default"]


def test_each_stage_fails_closed(tap_with, provider):
    stages = ("onRequest", "onResponse", "onUpstreamError", "onToolResult")
    tap = tap_with(*({"match": {"model": stage}, stage: closed("crash")} for stage in stages), hooks=HOOKS)
    agents = {stage: Anthropic(stream=False) for stage in stages}
    for stage, agent in agents.items():
        agent.model = stage

    assert "hook failed" in agents["onRequest"].ask(tap, "Hi.").error and not provider.seen
    assert "hook failed" in agents["onResponse"].ask(tap, "Hi.").error
    provider.script = lambda seen: web.Response(status=503)
    assert "hook failed" in agents["onUpstreamError"].ask(tap, "Hi.").error
    provider.script, agent = calls_then_ends("cat notes"), agents["onToolResult"]
    agent.answer(tap, agent.ask(tap, "Go."), "private words")
    sent = json.dumps(provider.seen[-1].json)
    assert "hook failed" in sent and "private words" not in sent


def test_it_is_refused_where_it_could_not_block(seamtap):
    for rule, words in [
        ({"onComplete": closed("crash")}, "cannot block"),
        ({"onRequest": {"injectSystem": "Hi.", "onFailure": "block"}}, "is for a hook"),
    ]:
        result = seamtap.run("check", seamtap.write_config({"rules": [rule]}))
        assert result.returncode == 1 and words in result.stderr
