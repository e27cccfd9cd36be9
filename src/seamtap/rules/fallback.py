"""Fallback to a list of models, and the memory of rate limits that lets a call go straight there."""

import time
from collections import deque
from typing import NamedTuple

from seamtap.config.rules import ErrorOperation, UpstreamErrorOperation
from seamtap.errors import UserError
from seamtap.pins.store import PinStore
from seamtap.rules.matching import MatchedOperation
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner
from seamtap.upstream.auth import ProviderAuth, login_of

Operation = MatchedOperation[ErrorOperation] | MatchedOperation[UpstreamErrorOperation]

_LONGEST_MEMORY = 15 * 60


class _Candidate(NamedTuple):
    matched: Operation
    name: str


class ModelFallback:
    """For one call. Rate limits rest in the pins' store, so that every running tap knows them."""

    def __init__(self, rules: RuleRunner, store: PinStore, first_choice: Route) -> None:
        self._rules, self._store, self.first_choice = rules, store, first_choice
        self._waiting: deque[_Candidate] = deque()
        self._begun: set[int] = set()
        self.reason = ""  # why the call left its first choice
        self.route: Route | None = None  # the model of a list that is being tried

    def around_rate_limit(self) -> Route | None:
        """Returns a fallback where the first choice is known to be rate limited."""
        for matched in self._rules.stages.on_upstream_error:
            operation = matched.operation
            if operation.fallback_models and 429 in (operation.retry_on or [429]):
                if not (until := self._limited_until(self.first_choice)):
                    return None
                if route := self.begin(matched, f"is rate limited until {_clock(until)}"):
                    return route
        return None

    def begin(self, matched: Operation, reason: str) -> Route | None:
        """Returns the first usable model of an operation's list, once."""
        if id(matched) in self._begun or not self.first_choice.request.endpoint.has_prompt:
            return None
        self._begun.add(id(matched))
        self._waiting += (_Candidate(matched, name) for name in matched.operation.fallback_models)
        self.reason = self.reason or reason
        return self.next()

    def next(self) -> Route | None:
        while self._waiting:
            matched, name = self._waiting.popleft()
            route = self.first_choice.afresh(matched)
            objection = self.first_choice.objection_to_rule(matched) or self._use(route, matched, name)
            self._rules.step(matched, "fallback", "skipped" if objection else "changed", objection or name)
            if not objection:
                self.route = route
                return route
        return None

    def note_rate_limit(self, route: Route, wait: float | None) -> str:
        """Remembers a 429 until its limit resets, and returns that in words."""
        until = time.time() + min(_LONGEST_MEMORY if wait is None else wait, _LONGEST_MEMORY)
        self._store.set_fact(self._name_of(route), b"%f" % until)
        return f"is rate limited until {_clock(until)}"

    def _use(self, route: Route, matched: Operation, name: str) -> str | None:
        """Returns why the model cannot be used, if it cannot."""
        try:
            route.use(name, matched.file.config, matched.rule)
            memory = self._name_of(route)
            assert isinstance(route.upstream.auth, ProviderAuth)
            route.upstream.auth.keys("", self._rules.scope.environ)
        except (BlockedError, UserError) as error:
            return f"{name}: {error}"
        if route.state_origin and not route.upstream.keeps_login:
            return f"{name}: the call continues something that only its own provider holds"
        if memory == self._name_of(self.first_choice):
            return f"{name} is the first choice itself"
        until = self._limited_until(route)
        return f"{name} is rate limited until {_clock(until)}" if until else None

    def _limited_until(self, route: Route) -> float | None:
        until = float(self._store.get_fact(self._name_of(route)) or 0)
        return until if 0 < until - time.time() <= _LONGEST_MEMORY else None

    def _name_of(self, route: Route) -> bytes:
        """A limit is on one key and one model. The store keeps only a keyed hash of this."""
        upstream, auth = route.upstream, route.upstream.auth
        keys = list((login_of(route.request) or {}).values())
        if isinstance(auth, ProviderAuth) and not upstream.keeps_login:
            keys = [self._rules.scope.environ.get(auth.provider.key.env, "")] if auth.provider.key else []
        return f"rate limit {upstream.origin} {route.model} {keys}".encode(errors="replace")


def _clock(moment: float) -> str:
    return time.strftime("%H:%M", time.localtime(moment + 59))
