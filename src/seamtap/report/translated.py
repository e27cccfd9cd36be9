"""A translated call has two forms: the provider's, in the row's format, and the harness's."""

from seamtap.report.calls import reply_blocks
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow, Exchange, Step
from seamtap.wire.model import Block
from seamtap.wire.prompt.prompt import Prompt


def translation_changes(exchange: Exchange) -> list[str]:
    """Returns what was dropped, lowered, renamed or added in the request that was sent last."""
    step = _last_translation(exchange)
    return step.changes if step else []


def fallback_model(exchange: Exchange) -> str | None:
    """Returns the PROVIDER/MODEL of a fallback list that got the last attempt."""
    step = _last_translation(exchange)
    chosen = {each.detail for each in exchange.steps if each.operation == "fallback" and each.result == "changed"}
    return step.rule if step and step.rule in chosen else None


def _last_translation(exchange: Exchange) -> Step | None:
    if exchange.attempts and not exchange.attempts[-1].model:  # it went to a URL in the end
        return None
    return next((step for step in reversed(exchange.steps) if step.stage == "translate"), None)


def counts_in_harness_form(step: Step, exchange: Exchange) -> bool:
    """Whether a step's `parts` are places in the harness's request. Only cloaking follows translation."""
    return bool(exchange.harness_format) and step.stage != "cloak"


def delivered_blocks(call: CallRow, bodies: StoredBodies) -> list[Block]:
    """Returns the reply as the harness got it."""
    if bodies.delivered is None:
        return reply_blocks(call, bodies.response)
    return reply_blocks(call, bodies.delivered, bodies.exchange.harness_format)


def comparable(old: StoredBodies, new: StoredBodies) -> tuple[Prompt, Prompt] | None:
    """Returns two requests as they were sent, or as the harness wrote them if they were sent in two formats."""
    if not (old.prompt and new.prompt):
        return None
    if old.prompt.format.name == new.prompt.format.name:
        return old.prompt, new.prompt
    return old.original or old.prompt, new.original or new.prompt
