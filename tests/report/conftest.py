import json

import pytest

from seamtap.demo.provider import Say, ToolCall
from tests.report.caching import Cache

PRICES = {"house-*": {"input": 10, "output": 50, "cacheRead": 1, "cacheWrite": 12}}
SYSTEM = "".join(f"Rule {n}: keep the build green.\n" for n in range(300))


class Chat:
    """A small harness: it resends its history in Anthropic's format, and moves the cache marker to the end."""

    def __init__(self, tap, session="alpha", **headers):
        self.tap, self.headers = tap, {"x-claude-code-session-id": session, **headers}
        self.model, self.system, self.messages, self.settings = "house-1", SYSTEM, [], {}
        self.tools = [tool("Read"), tool("mcp__tracker__find"), tool("mcp__tracker__file")]

    def say(self, text):
        return self.send({"type": "text", "text": text})

    def result(self, text):
        return self.send(
            {"type": "tool_result", "tool_use_id": self.messages[-1]["content"][-1]["id"], "content": text}
        )

    def send(self, block):
        marked = {"role": "user", "content": [block | {"cache_control": {"type": "ephemeral"}}]}
        self.body = {"model": self.model, "tools": self.tools, "system": self.system, **self.settings}
        self.body["messages"] = [*self.messages, marked]
        answer = self.tap.post("/v1/messages", self.body, self.headers)
        if answer.status == 200:
            self.messages += [
                {"role": "user", "content": [block]},
                {"role": "assistant", "content": answer.json["content"]},
            ]
        return answer


def tool(name):
    return {"name": name, "description": f"{name} does its job. " * 40, "input_schema": {"type": "object"}}


def objects(result):
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.split("\n") if line]


def words(result):
    assert result.returncode == 0, result.stderr
    return " ".join(result.stdout.split())


@pytest.fixture
def cache():
    return Cache()


@pytest.fixture
def model(provider, cache):
    """Calls a tool where the user says `use TOOL TASK`, and otherwise answers."""

    def script(seen):
        if not seen.endpoint.is_model_call:
            return Say()
        last = seen.messages[-1].blocks[-1].text
        verb, name, task = [*last.split(" ", 2), "", ""][:3]
        say = Say("", [ToolCall(name, {"task": task})]) if verb == "use" else Say(f"Answer {len(provider.seen)}.")
        return cache.counted(seen, say)

    provider.script = script
    return provider


@pytest.fixture
def tap(seamtap, model):
    return seamtap.serve(model.url, config={"prices": PRICES})
