"""Each example as it stands, but for its addresses, which become those of servers on loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ToolCall, Usage
from tests.agents import Anthropic, Responses, assert_append_only
from tests.harness.rig import require
from tests.rules.conftest import calls_then_ends, shell

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def example(seamtap, provider, tmp_path):
    def start(name, addresses=(), env=None):
        config = shutil.copytree(EXAMPLES / name, tmp_path / name) / "seamtap.json"
        for old, new in addresses:
            assert old in config.read_text()
            config.write_text(config.read_text().replace(old, new))
        check = seamtap.run("check", config, env=env)
        assert check.returncode == 0, check.stdout + check.stderr
        return seamtap.serve(provider.url, "--config", config, env=env)

    return start


def test_house_style(example, provider, agent):
    agent.ask(example("house-style"), "Hi.")
    assert b"Annotate every function's types." in provider.seen[0].plain


def test_route_by_content(example, provider, providers):
    local = providers()
    tap, private = example("route-by-content", [("http://127.0.0.1:8080", local.url)]), Anthropic()
    for agent, prompt in ((private, "#local Fix it."), (Anthropic(), "Fix it."), (private, "Go on.")):
        assert agent.ask(tap, prompt).text == "Hello."
    assert [seen.model for seen in local.seen + provider.seen] == ["qwen3-coder", "qwen3-coder", Anthropic.model]


def test_redact_replies(example, provider, agents):
    path = f"{EXAMPLES.parent / '.tools/harnesses/node_modules/.bin'}{os.pathsep}{os.environ['PATH']}"
    require("node", path)
    provider.script = lambda seen: Say("Ask db1.corp, please.", [shell("ping db1.corp")], piece=2)
    tap = example("redact-replies", env={"PATH": os.path.dirname(shutil.which("node", path=path))})
    for agent in agents:
        got = agent.ask(tap, "Hi.")
        assert (got.text, got.calls[0]["input"]) == ("Ask [host], please.", {"command": "ping db1.corp"})


def test_retry_and_fallback(example, provider, providers):
    spare, agent = providers(), Anthropic()
    provider.script = lambda seen: web.json_response({}, status=529, headers={"retry-after-ms": "1"})
    agent.headers["x-api-key"] = "sk-ant-" + "made-up" * 3
    tap = example("retry-and-fallback", [("https://openrouter.ai", spare.url)], {"OPENROUTER_API_KEY": "spare-key"})
    assert (agent.ask(tap, "Hi.").text, len(provider.seen)) == ("Hello.", 4)
    assert (spare.seen[0].path, spare.seen[0].headers["x-api-key"]) == ("/api/v1/messages", "spare-key")


def test_usage_service(example, provider):
    provider.script = lambda seen: Say("Hello.", usage=Usage(100, 30, cache_read=40))
    command = [sys.executable, EXAMPLES / "usage-service" / "service.py", "0"]
    with subprocess.Popen(command, env={}, stdout=subprocess.PIPE, text=True) as service:
        try:
            url = service.stdout.readline().strip()
            tap = example("usage-service", [("http://127.0.0.1:9000", url)])
            for _ in range(2):
                Anthropic().ask(tap, "Hi.")
            tap.stop()
            totals = json.load(urlopen(url))
        finally:
            service.terminate()
    assert totals == {Anthropic.model: {"calls": 2, "input": 200, "output": 60, "cacheRead": 80, "cacheWrite": 0}}


def test_guard_commands(example, provider):
    tap = example("guard-commands")
    verdicts = {"rm -rf ~": True, "rm -rf ./build": False, "git push -f origin": True, "git push origin": False}
    for command, is_stopped in verdicts.items():
        javascript = f"const r = await tools.exec_command({{cmd: {json.dumps(command)}}}); text(r)"
        script = ToolCall("codemode", {"code": javascript.replace("exec_command({cmd", "bash({command")})
        texts = [ToolCall("shell", text) for text in (command, f'{{"command" "{command}')]
        for call in (shell(command), ToolCall("exec", javascript), script, *texts):
            provider.script = lambda seen, call=call: Say("", [call])
            output = tap.post(Responses.path, Responses(stream=False).request() | {"input": "Hi."}).json["output"]
            assert [item["type"] == "message" for item in output] == [is_stopped], (command, output)


def test_collapse_output_and_the_second_read_is_whole(example, provider, agent):
    provider.script = calls_then_ends("cat build.log")
    tap, log = example("collapse-output"), "".join(f"line {number}\n" for number in range(5000))
    for _ in range(2):
        agent.answer(tap, agent.ask(tap, "Read the log."), log)
    first, second = (block.text for block in provider.seen[-1].blocks("tool_result"))
    assert (len(first) < 4200, "line 0\n" in first, "line 4999\n" in first, second) == (True, True, True, log)
    assert_append_only(provider.seen)
