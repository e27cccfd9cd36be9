"""What a hook or restoring blocked or dropped shows in `log`, and in the summary at exit."""

import json
import re
import secrets
from pathlib import Path

from seamtap.demo.provider import Say, ToolCall

HOOKS = """
def request(envelope):
    return {"block": "no"} if "forbidden" in str(envelope["body"]) else None

def calls(envelope):
    if "halt" in str(envelope["calls"]):
        return {"block": "no"}
    return [call for call in envelope["calls"] if "skip" not in str(call)]

def results(envelope):
    return {"block": "no"} if "private" in str(envelope["results"]) else None
"""
HARNESS = """
import os, sys
from tests.agents import Anthropic
from tests.running import Endpoint

class Tap(Endpoint):
    def post(self, path, body, headers):
        return super().post("/" + prefix + path if prefix else path, body, headers)

port, _, prefix = os.environ["ANTHROPIC_BASE_URL"].rpartition(":")[2].partition("/")
for prompt in sys.argv[1:]:
    agent = Anthropic()
    got = agent.ask(Tap(int(port)), prompt)
    if prompt == "private":
        agent.answer(Tap(int(port)), got, prompt)
"""


def run(seamtap, provider, prompts, *flags):
    (seamtap.cwd / "harness.py").write_text(HARNESS)
    command = ["--target", provider.url, *flags, seamtap.command[0], "harness.py", *prompts]
    result = seamtap.run("run", *command, env={"PYTHONPATH": str(Path(__file__).parents[2])})
    assert result.returncode == 0, result.stderr
    return " ".join(result.stderr.split())


def test_blocked_and_dropped_calls_are_marked_and_counted(seamtap, provider):
    def script(seen):
        last = seen.messages[-1].blocks[-1]
        return Say("Done.") if last.kind == "tool_result" else Say("", [ToolCall("shell", {"command": last.text})])

    provider.script = script
    (seamtap.cwd / "hooks.py").write_text(HOOKS)
    stages = {"onRequest": "request", "onToolCall": "calls", "onToolResult": "results"}
    config = seamtap.write_config(
        {"rules": [{stage: {"python": f"./hooks.py:{name}"} for stage, name in stages.items()}]}
    )
    summary = run(seamtap, provider, ["forbidden", "halt", "skip", "private"], "--config", config)
    assert "Blocked: 1 " in summary and "Dropped: 3 " in summary and "failed" not in summary
    ends = [line.split()[-1] for line in seamtap.run("log").stdout.splitlines()[2:]]
    assert ends == ["blocked", "dropped", "dropped", "toolUse", "dropped"]
    assert [call["dropped"] for call in seamtap.calls()] == [None, "tool_call", "tool_call", None, "tool_result"]


def test_the_summary_names_where_a_secret_was_restored(seamtap, provider):
    def script(seen):
        placeholder = re.search(r"PASSWORD=(\w+)", seen.plain.decode())[1]
        write = ToolCall("Write", {"file_path": "conf/db\x1b[2J.yml", "content": placeholder})
        garbled = ToolCall("Bash", {"command": "echo PII_SECRET_000000000001"})
        return Say("", [write, ToolCall("Bash", {"command": f"psql -W {placeholder}"}), garbled])

    provider.script, password = script, f"Zq{secrets.token_hex(9)}"
    summary = run(seamtap, provider, [f"DB_PASSWORD={password}"] * 2, "--cloak")
    places = summary.partition("Secrets were restored into: ")[2]
    assert (places.count("conf/db"), places.count("$ psql")) == (1, 1), summary
    assert "Dropped: 2 " in summary and password not in summary and "\x1b" not in summary
    assert json.loads(seamtap.run("summary", "--json").stdout)["dropped_calls"] == 2
