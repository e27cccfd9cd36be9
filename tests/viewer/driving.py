"""A running viewer, a browser, and a stand-in harness that gives them something to show."""

import http.client
import shutil
import subprocess
import sys
from contextlib import contextmanager
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from seamtap.demo.provider import Say
from tests.harness.rig import require
from tests.running import Answer

expect.set_options(timeout=15_000)
TOOLS = [{"name": name, "description": f"The {name} tool.", "input_schema": {}} for name in ("Read", "Bash", "Agent")]


@contextmanager
def viewing(seamtap, *args, env=None):
    """Yields the link that `seamtap view` prints."""
    command = [sys.executable, "-m", "seamtap", "view", *args]
    options = {"env": seamtap.env | (env or {}), "cwd": seamtap.cwd, "text": True}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.terminate()
        assert "Traceback" not in (errors := process.stderr.read()), errors


@contextmanager
def chromium():
    require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


def get(url, method="GET", headers=None):
    parts = urlsplit(url)
    connection = http.client.HTTPConnection(parts.netloc, timeout=30)
    try:
        connection.request(method, f"{parts.path}?{parts.query}".removesuffix("?"), headers=headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.headers, response.read())
    finally:
        connection.close()


class Chat:
    """One conversation, sent as Claude Code sends it."""

    def __init__(self, tap, provider, session="session-1", agent=None, system="You write code."):
        self.tap, self.provider, self.system, self.messages = tap, provider, system, []
        self.model, self.tools = "claude-sonnet-4-5", TOOLS
        self.headers = {"user-agent": "claude-cli/2.1", "x-claude-code-session-id": session}
        if agent:
            self.headers["x-claude-code-agent-id"] = agent

    def say(self, content, answer="Done.", calls=(), usage=None):
        self.provider.script = lambda seen: Say(answer, list(calls), usage)
        self.messages.append({"role": "user", "content": content})
        body = {"model": self.model, "tools": self.tools, "system": self.system, "messages": self.messages}
        reply = self.tap.post("/v1/messages", body, self.headers)
        assert reply.status == 200, reply.body
        self.messages.append({"role": "assistant", "content": reply.json["content"]})

    def give(self, *results, **reply):
        """Answer the last tool calls, in their order."""
        asked = [block["id"] for block in self.messages[-1]["content"] if block["type"] == "tool_use"]
        pairs = zip(asked, results, strict=True)
        self.say([{"type": "tool_result", "tool_use_id": id, "content": text} for id, text in pairs], **reply)
