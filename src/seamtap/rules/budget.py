"""The `budget` operation. What was spent is read from the record, which all instances share."""

import time
from datetime import date, datetime, timedelta

from seamtap.config.rules import Budget, Match
from seamtap.errors import UserError
from seamtap.prices import PriceList
from seamtap.rules.matching import matches
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.ruling import Ruling
from seamtap.store.reader import read_calls
from seamtap.wire.http import HttpRequest
from seamtap.wire.urls import origin_of
from seamtap.wire.view import Usage


def has_budget(ruling: Ruling) -> bool:
    return ruling.asked.endpoint.is_model_call and any(each.operation.budget for each in ruling.stages.on_request)


def check_budgets(ruling: Ruling, request: HttpRequest) -> None:
    """Blocking. Raises BlockedError."""
    for ruled in ruling.stages.on_request:
        if budget := ruled.operation.budget:
            try:
                spent = _spent(budget, ruled.match, ruling.caller.session)
            except UserError as error:
                ruling.on_failure(ruling.step(ruled, "budget", "failed", str(error)))
                continue
            reason = _over(budget, spent) or _unpriced(ruling, request)
            ruling.step(ruled, "budget", "blocked" if reason else "unchanged", reason or f"${spent:,.2f} spent")
            if reason:
                raise BlockedError(reason, ruled.rule)


def _spent(budget: Budget, match: Match, session: str) -> float:
    midnight = datetime.combine(date.today(), datetime.min.time()).timestamp()
    with read_calls() as calls:
        groups = calls.spent(midnight, None) if budget.per == "day" else calls.spent(None, session)
    return sum(
        cost or 0
        for client, protocol, model, purpose, cost in groups
        if matches(match, client, protocol, model, purpose)
    )


def _over(budget: Budget, spent: float) -> str | None:
    if spent < budget.usd:
        return None
    lifts = f"at midnight, as {date.today() + timedelta(1)} begins" if budget.per == "day" else "with a new session"
    return (
        f"the budget of ${budget.usd:g} a {budget.per} is spent (${spent:,.2f}). It lifts {lifts}. "
        'To go on now, raise its "usd" in the config and save the file.'
    )


def _unpriced(ruling: Ruling, request: HttpRequest) -> str | None:
    model = request.model or ""
    if PriceList(ruling.config.prices).cost(Usage(1, 1), model, origin_of(request.target), time.time()) is not None:
        return None
    return f'the model {model!r} has no price, so the budget cannot count it. Give it one under "prices" in the config.'
