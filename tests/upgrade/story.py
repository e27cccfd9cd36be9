"""What the store of version 1 and its tests share: its made-up secrets, its rules and its provider."""

import asyncio
import errno
import re
from hashlib import sha256
from pathlib import Path

from aiohttp import web

from seamtap.demo.provider import Say, ScriptedProvider, ToolCall

FIXTURE = Path(__file__).parent / "version1"
ENV = {"SEAMTAP_KEY": "this key guards nothing"}
PORT = 18749  # pins belong to an origin, so the provider must come back at the same one

# No file holds these. The saved histories have the marks in their place.
SECRETS = {
    "@PASSWORD@": "Zq" + sha256(b"password").hexdigest()[:18] + "Xw",
    "@ADDED@": "kT" + sha256(b"added by hand").hexdigest()[:20],
    "@EMAIL@": "@".join(["shop.owner", "fastmail.com"]),
}
RULES = [
    {"name": "style", "onRequest": {"injectSystem": "Answer in French."}},
    {"name": "trim", "onToolResult": {"python": "./hooks.py:trim"}},
    {"name": "brand", "onStreamChunk": {"replace": {"from": "Looking", "to": "Checking"}}},
]
HOOKS = """
def trim(envelope):
    return [{"id": each["id"], "content": each["content"].replace("noise ", "")} for each in envelope["results"]]
"""


def filled(text):
    for mark, secret in SECRETS.items():
        text = text.replace(mark, secret)
    return text


def marked(text):
    for mark, secret in SECRETS.items():
        text = text.replace(secret, mark)
    return text


def model(seen):
    """Runs a command when it is asked to, with the password as it was shown."""
    last = seen.messages[-1].blocks[-1]
    if last.kind == "tool_result":
        return Say("Done.")
    if "Log in" in last.text:
        password = re.search(r"DB_PASSWORD=(\w+)", seen.plain.decode())[1]
        return Say(f"Using {password}.", [ToolCall("shell", {"command": f"login {password}"})])
    return Say("Looking.", [ToolCall("shell", {"command": "cat .env"})])


class Provider(ScriptedProvider):
    def __init__(self):
        super().__init__(model)

    async def __aenter__(self):
        await super().__aenter__()
        for tries_left in reversed(range(600)):  # a test that runs beside this one may have the port
            try:
                await web.TCPSite(self._runner, "127.0.0.1", PORT).start()
                break
            except OSError as error:
                if error.errno != errno.EADDRINUSE or not tries_left:
                    raise
                await asyncio.sleep(0.25)
        self.url = f"http://127.0.0.1:{PORT}"
        return self
