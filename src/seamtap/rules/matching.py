"""The operations that apply to one call, stage by stage, in the order of the file."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, Generic, TypeVar

from seamtap.config.rules import Hook, Match, Rule, listed

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Ruled(Generic[T]):
    """An operation, and the rule that it stands in."""

    operation: T
    stage: str
    rule: str
    match: Match


def matches(match: Match, client: str | None, protocol: str, model: str | None, purpose: str) -> bool:
    return (
        (match.client is None or match.client.lower() == (client or "").lower())
        and match.protocol in (None, protocol)
        and match.purpose in (None, purpose)
        and (match.model is None or fnmatchcase((model or "").lower(), match.model.lower()))
    )


def name_of(index: int, rule: Rule) -> str:
    return rule.name or f"rules[{index}]"


class Stages:
    def __init__(self, rules: Iterable[Rule], applies: Callable[[Match], bool] = lambda _: True) -> None:
        self._rules = [(name_of(index, rule), rule) for index, rule in enumerate(rules) if applies(rule.match)]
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

    def hooks(self) -> list[Ruled[Hook]]:
        request: list[Ruled[Any]] = [*self.on_tool_result, *self.on_request, *self.on_error, *self.on_upstream_error]
        reply: list[Ruled[Any]] = [*self.on_tool_call, *self.on_response, *self.on_complete]
        return [each for each in request + reply if each.operation.address]

    def _of(self, stage: str, operations: Callable[[Rule], list[T]]) -> list[Ruled[T]]:
        return [Ruled(each, stage, name, rule.match) for name, rule in self._rules for each in operations(rule)]
