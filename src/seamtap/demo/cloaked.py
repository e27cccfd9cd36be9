"""A cloaked session, seen from both sides: the agent reads a password from .env, and logs in with it."""

import secrets
from dataclasses import dataclass

from seamtap.config.load import LoadedConfig
from seamtap.config.privacy import Privacy
from seamtap.config.schema import Config
from seamtap.demo.harness import converse, tapped
from seamtap.demo.provider import Say, ScriptedProvider, Seen
from seamtap.scope import Scope
from seamtap.server.mounts import Mount
from seamtap.wire.model import ToolCall

_SETTING = "DB_PASSWORD="


@dataclass(frozen=True)
class Side:
    file: str
    command: str
    answer: str

    @classmethod
    def of(cls, password: str) -> "Side":
        return cls(_SETTING + password, f"PGPASSWORD={password} psql", f"{password} still works.")


def made_up_password() -> str:
    return f"Xk7{secrets.token_hex(6)}Q"


async def cloaked_session(provider: ScriptedProvider, privacy: Privacy, password: str) -> tuple[Side, Side]:
    """Runs the session, and returns the harness's view and the provider's. Raises CallFailedError."""
    mount = Mount(Scope(LoadedConfig(Config(privacy=privacy)), cloak=True), provider.url)
    file = Side.of(password).file
    async with tapped(mount) as url:
        *_, call, answer = await converse(url, "Does the login in .env still work?", {"read_file": file, "run": "ok"})
    return Side(file, call.input["command"], answer.text), _side_of_model(provider.seen[-1])


def model(seen: Seen) -> Say:
    """Acts as a model that uses what it was shown as the password, and streams it in small pieces."""
    match len(seen.blocks("tool_result")):
        case 0:
            return Say(calls=[ToolCall("read_file", {"path": ".env"}, "call_1")])
        case 1:
            return Say(calls=[ToolCall("run", {"command": _side_of_model(seen).command}, "call_2")], piece=3)
    return Say(_side_of_model(seen).answer, piece=3)


def _side_of_model(seen: Seen) -> Side:
    return Side.of(seen.blocks("tool_result")[0].text.partition("=")[2])
