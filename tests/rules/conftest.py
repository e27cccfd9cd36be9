import json
import sys
import textwrap

import pytest

from seamtap.demo.provider import Say, ToolCall
from tests.agents import AGENTS


@pytest.fixture(params=AGENTS, ids=lambda agent: agent.name)
def agents(request):
    """One format, streamed and not. They share a tap, which takes a while to start."""
    return [request.param(stream=True), request.param(stream=False)]


@pytest.fixture
def agent(agents):
    return agents[0]


@pytest.fixture
def tap_with(seamtap, provider):
    """Starts a tap: `tap_with(rule, …, hooks="the source of hooks.py")`."""

    def start(*rules, hooks=None, env=None, **config):
        if hooks:
            write_hooks(seamtap, hooks)
        return seamtap.serve(provider.url, config={"rules": rules, **config}, env=env)

    return start


def write_hooks(seamtap, source):
    prelude = "import asyncio, json, os, sys, time, seamtap\n"
    prelude += "def note(value):\n    with open('notes.jsonl', 'a') as file: file.write(json.dumps(value) + '\\n')\n"
    (seamtap.cwd / "hooks.py").write_text(prelude + textwrap.dedent(source))


def notes(seamtap):
    """What the hooks gave to `note`."""
    path = seamtap.cwd / "notes.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def python(name, **options):
    return {"python": f"./hooks.py:{name}", **options}


def program(source, **options):
    """An `exec` hook of one line."""
    return {"exec": f"{sys.executable} -S -c {json.dumps(source)}", **options}


def shell(command):
    return ToolCall("shell", {"command": command})


def calls_then_ends(*commands, text="Looking."):
    """A script that runs commands, and ends its turn once it has their results."""

    def script(seen):
        if any(block.kind == "tool_result" for block in seen.messages[-1].blocks):
            return Say("Done.")
        return Say(text, [shell(command) for command in commands], piece=3)

    return script


def shown(seamtap, tap):
    """`seamtap show` of the last call, once the tap has stopped."""
    tap.stop()
    result = seamtap.run("show")
    assert result.returncode == 0, result.stderr
    return result.stdout
