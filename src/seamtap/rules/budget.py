"""The `budget` operation. What was spent is read from the record, which all instances share."""

import time
from collections.abc import Callable
from datetime import date, datetime, timedelta
from functools import partial
from typing import Any

from msgspec.structs import astuple

from seamtap.config.loaded import ConfigFile
from seamtap.config.rules import Budget
from seamtap.errors import UserError
from seamtap.prices import PriceList
from seamtap.rules.matching import MatchedOperation, matches
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner
from seamtap.store.reader import Filter, read_calls
from seamtap.store.records import path_text
from seamtap.wire.model import Usage


def has_budget(rules: RuleRunner) -> bool:
    return rules.received.endpoint.is_model_call and any(each.operation.budget for each in rules.stages.on_request)


def check_budgets(rules: RuleRunner, route: Route) -> None:
    """Raises BlockedError where a budget is used up. It reads the record, and so blocks."""
    for matched in rules.stages.on_request:
        if budget := matched.operation.budget:
            cost_of = partial(_cost_of, matched.file, rules, route)
            try:
                spent, is_guessed = _spent(budget, matched, rules.caller.session, cost_of)
            except UserError as error:
                rules.fail(rules.step(matched, "budget", "failed"), HookError(str(error)))
                continue
            amount = f"{'about ' * is_guessed}${spent:,.2f}"
            reason = _over(budget, matched.file, amount) if spent >= budget.usd else None
            if reason is None and cost_of(Usage(1, 1), None) is None:
                reason = (
                    f"the model {route.model or ''!r} has no price, so the budget cannot count it. "
                    'Give it one under "prices" in the config.'
                )
            rules.step(matched, "budget", "blocked" if reason else "unchanged", reason or f"{amount} spent")
            if reason:
                raise BlockedError(reason, matched.rule)


def _spent(
    budget: Budget, matched: MatchedOperation[Any], session: str, cost_of: Callable[[Usage, str | None], float | None]
) -> tuple[float, bool]:
    """The dollars, and whether some are estimated. A project's budget counts that project's calls alone."""
    midnight = datetime.combine(date.today(), datetime.min.time()).timestamp()
    project = path_text(matched.file.project) if matched.file.project else None
    only = Filter(since=midnight, project=project) if budget.per == "day" else Filter(session, project=project)
    with read_calls() as calls:
        groups = [each for each in calls.spent(only) if matches(matched.match, *each.kind)]
    spent = sum(each.user_cost_usd if matched.file.kind == "user" else each.cost_usd for each in groups)
    for each in groups:
        if calls_count := each.unpriced_calls:
            # Priced as so many calls of the mean size, since their sum would get the rate for a long context.
            tokens: list[Any] = [-(-count // calls_count) for count in astuple(each.unpriced)[:4]]
            spent += calls_count * (cost_of(Usage(*tokens), each.model) or 0)
    return spent, any(each.unpriced_calls or each.estimated_calls for each in groups)


def _cost_of(file: ConfigFile, rules: RuleRunner, route: Route, usage: Usage, model: str | None) -> float | None:
    """At the standard rate of the model, or where it has none, of the model that this request goes to."""
    costs = (
        PriceList(config.prices).cost(usage, name, route.upstream.url_for(route.request), time.time())
        for name in filter(None, (model, route.model))
        for config in (file.config, rules.scope.config)
    )
    return next((cost for cost in costs if cost is not None), None)


def _over(budget: Budget, file: ConfigFile, amount: str) -> str:
    lifts = f"at midnight, as {date.today() + timedelta(1)} begins" if budget.per == "day" else "with a new session"
    whose, then = ("this project's", ", then run `seamtap trust`") if file.project else ("the", "")
    return (
        f"{whose} budget of ${budget.usd:g} a {budget.per} is spent ({amount}). It lifts {lifts}. "
        f'To go on now, raise its "usd" in {file.path} and save the file{then}.'
    )
