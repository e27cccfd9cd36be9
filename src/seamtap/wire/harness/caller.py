"""Who made a call, and what for, as far as the request tells."""

import re
from dataclasses import dataclass
from typing import Literal

from seamtap.wire import jsonio
from seamtap.wire.formats.registry import CHATGPT_ACCOUNT
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.jsonio import Json, as_object, as_text

Purpose = Literal["turn", "side"]

_CLIENTS = {
    "claude-code": r"claude-c(li|ode)\b",
    "codex": r"codex",
    "pi": r"pi\b(?!-(?!coding))",
    "gemini": r"gemini-?cli",
    "opencode": r"opencode",
    "cursor": r"cursor",
}
_SESSION_HEADERS = ("x-claude-code-session-id", "x-opencode-session-id", "session-id", "session_id")
_SESSION_IN_METADATA = re.compile(r'session(?:_id"\s*:\s*"|_)([0-9a-f-]{36})')
# These harnesses give the model tools on every turn, and none on their side calls.
_NO_TOOLS_ON_SIDE_CALLS = ("claude-code", "pi", "gemini", "opencode")
_CODEX_SIDE_CALLS = re.compile("title|guardian|memory")


@dataclass(frozen=True, slots=True)
class Caller:
    client: str | None
    session: str
    agent: str | None  # a subagent's id; None for the main agent
    purpose: Purpose
    model: str | None
    subscription: bool


def identify(request: HttpRequest, default_session: str) -> Caller:
    headers = request.headers
    client, session = client_of(request), request.caller_hint[1] if request.caller_hint else ""
    codex = as_object(jsonio.loads_or_text(headers.get("x-codex-turn-metadata", "{}").encode(errors="replace")))
    agent = headers.get("x-claude-code-agent-id")
    if "x-openai-subagent" in headers:
        agent = headers.get("thread-id") or headers["x-openai-subagent"]
    if "x-parent-session-id" in headers:  # opencode gives each subagent a session of its own
        agent = _session(request) or "subagent"
    subscription = (
        CHATGPT_ACCOUNT in headers
        or headers.get("authorization", "").startswith("Bearer sk-ant-oat")
        or request.endpoint.format.wrapper is not None
    )
    purpose: Purpose = "side" if _is_side_call(request, client, codex) else "turn"
    return Caller(client, session or _session(request) or default_session, agent, purpose, request.model, subscription)


def client_of(request: HttpRequest) -> str | None:
    if request.caller_hint:
        return request.caller_hint[0]
    user_agent = request.headers.get("user-agent", "")
    known = (name for name, pattern in _CLIENTS.items() if re.match(pattern, user_agent, re.IGNORECASE))
    return next(known, None) or re.split(r"[/\s]", user_agent.strip(), maxsplit=1)[0] or None


def _session(request: HttpRequest) -> str | None:
    if named := next((request.headers[name] for name in _SESSION_HEADERS if request.headers.get(name)), None):
        return named
    if request.prompt is None:
        return None
    found = _SESSION_IN_METADATA.search(as_text(as_object(request.prompt.get("metadata")).get("user_id")))
    return found[1] if found else as_text(request.prompt.get("session_id")) or None


def _is_side_call(request: HttpRequest, client: str | None, codex: Json) -> bool:
    if not request.endpoint.is_model_call:
        return True
    if request.headers.get("x-claude-code-request-class") == "auxiliary":
        return True
    if client in _NO_TOOLS_ON_SIDE_CALLS and request.prompt:
        return not request.prompt.has_tools()
    return bool(_CODEX_SIDE_CALLS.search(f"{codex.get('thread_source')} {request.headers.get('x-openai-subagent')}"))
