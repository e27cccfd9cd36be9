"""The operations that apply to one call, stage by stage, in the order of the files."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Generic, TypeVar

from seamtap.config.loaded import NO_FILE, ConfigFile, LoadedRule
from seamtap.config.rules import Hook, Match, Rule, listed

T = TypeVar("T")

# The record names a harness by its user agent, and users by the command that they type.
_CLIENT_OF_COMMAND = {"claude": "claude-code", "gemini-cli": "gemini", "cursor-agent": "cursor"}


@dataclass(frozen=True, slots=True)
class MatchedOperation(Generic[T]):
    """An operation, and the rule that it stands in."""

    operation: T
    stage: str
    rule: str
    match: Match
    file: ConfigFile = NO_FILE
    may_route: bool = True


def matches(match: Match, client: str | None, protocol: str, model: str | None, purpose: str, agent: str) -> bool:
    return (
        (match.client is None or _client(match.client) == _client(client or ""))
        and match.protocol in (None, protocol)
        and match.purpose in (None, purpose)
        and match.agent in (None, agent)
        and (match.model is None or fnmatchcase((model or "").lower(), match.model.lower()))
    )


def _client(name: str) -> str:
    return _CLIENT_OF_COMMAND.get(name.lower(), name.lower())


class Stages:
    def __init__(self, rules: Iterable[LoadedRule], applies: Callable[[Match], bool] = lambda _: True) -> None:
        self._rules = [each for each in rules if applies(each.rule.match)]
        self.on_tool_result = self._of("onToolResult", lambda rule: listed(rule.on_tool_result))
        self.on_request = self._of("onRequest", lambda rule: listed(rule.on_request))
        self.on_error = self._of("onError", lambda rule: listed(rule.on_error))
        self.on_upstream_error = self._of("onUpstreamError", lambda rule: listed(rule.on_upstream_error))
        self.on_stream_chunk = self._of("onStreamChunk", lambda rule: listed(rule.on_stream_chunk))
        self.on_tool_call = self._of("onToolCall", lambda rule: listed(rule.on_tool_call))
        self.on_response = self._of("onResponse", lambda rule: listed(rule.on_response))
        self.on_complete = self._of("onComplete", lambda rule: listed(rule.on_complete))

    def __bool__(self) -> bool:
        return bool(self._rules)

    def hooks(self) -> list[MatchedOperation[Hook]]:
        request: list[MatchedOperation[Any]] = [
            *self.on_tool_result,
            *self.on_request,
            *self.on_error,
            *self.on_upstream_error,
        ]
        reply: list[MatchedOperation[Any]] = [*self.on_tool_call, *self.on_response, *self.on_complete]
        return [each for each in request + reply if each.operation.address]

    def _of(self, stage: str, operations: Callable[[Rule], list[T]]) -> list[MatchedOperation[T]]:
        return [
            MatchedOperation(operation, stage, each.name, each.rule.match, each.file, each.may_route)
            for each in self._rules
            for operation in operations(each.rule)
        ]
