"""For `seamtap show`: what rules, retries and cloaking did to a call."""

from collections.abc import Iterator

from seamtap.cli.commands.diff import changed_lines, differences
from seamtap.cli.output.conversation import heading
from seamtap.cli.output.terminal import one_line, paint
from seamtap.report.diff import diff, reply_changes
from seamtap.report.pieces import places, what_is
from seamtap.report.translated import counts_in_harness_form, translation_changes
from seamtap.report.units import duration
from seamtap.store.reader import StoredBodies
from seamtap.store.records import CallRow, Step, StoredAttempt
from seamtap.wire.formats.registry import FORMATS

_PLACES_NAMED = 4


def stage_report(bodies: StoredBodies) -> Iterator[str]:
    exchange = bodies.exchange
    sent, original = (places(each) if each else [] for each in (bodies.prompt, bodies.original))
    if exchange.steps:
        yield from heading("stages", "cyan")
        width = max(len(step.stage) for step in exchange.steps)
        for step in exchange.steps:
            names = original if counts_in_harness_form(step, exchange) else sent
            line = f"  {step.stage:{width}}  {_took(step.duration_ms):>6}  {one_line(_step(step, names))}"
            yield paint(line, "red" if step.result in ("failed", "blocked") else None)
    if listed := translation_changes(exchange):
        yield from heading("changed to fit the model", "cyan")
        yield from (f"  {one_line(each)}" for each in listed)
    if exchange.attempts:
        yield from heading("attempts", "cyan")
        for number, attempt in enumerate(exchange.attempts, 1):
            yield f"  {number}. {one_line(_attempt(attempt))}"
    if exchange.hidden:
        yield from heading("hidden from the provider", "cyan")
        for each in exchange.hidden:
            yield f"  {one_line(f'{each.count:,} {each.kind} in {each.place}')}"


def marks(bodies: StoredBodies, harness_form: bool = False) -> dict[int, str]:
    """Returns who changed each part in this call."""
    authors: dict[int, dict[str, None]] = {}
    for step in bodies.exchange.steps:
        for part in step.parts if counts_in_harness_form(step, bodies.exchange) == harness_form else ():
            authors.setdefault(part, {})["cloaking" if step.stage == "cloak" else f"{step.rule}, {step.stage}"] = None
    return {part: f"changed by {'; '.join(names)}" for part, names in authors.items()}


def changes(call: CallRow, bodies: StoredBodies) -> Iterator[str]:
    if bodies.exchange.harness_format:
        yield f"\nThis is the provider's form. `seamtap show {call.id[:8]} --harness` prints the harness's."
        return
    if bodies.original and bodies.prompt and (lines := list(differences(diff(bodies.original, bodies.prompt)))):
        yield from heading("changes to the request", "cyan")
        yield from (f"  {line}".rstrip() for line in lines[1:])
    if bodies.delivered and (found := reply_changes(FORMATS[call.format], bodies.response, bodies.delivered).changes):
        yield from heading("changes to the reply", "cyan")
        for change in found:
            yield "  " + paint(one_line(f"{change.kind} {what_is('assistant', change.piece.block)}"), "cyan")
            yield from (f"  {line}" for line in changed_lines(change))


def _step(step: Step, names: list[str]) -> str:
    changed = [names[part] for part in step.parts if part < len(names)]
    more = f" and {len(changed) - _PLACES_NAMED:,} more" if len(changed) > _PLACES_NAMED else ""
    who = ", ".join(dict.fromkeys(each for each in (step.rule, step.operation) if each and each != step.stage))
    result = f"{step.result} {', '.join(changed[:_PLACES_NAMED])}{more}".rstrip()
    into = f", with a secret into {', '.join(step.restored_in)}" if step.restored_in else ""
    return (f"{who}: " if who else "") + result + (f" ({step.detail})" if step.detail else "") + into


def _attempt(attempt: StoredAttempt) -> str:
    result = ", ".join(str(each) for each in (attempt.status, attempt.error) if each) or "no answer"
    model = f"{attempt.model} at " if attempt.model else ""
    asked = f", by {attempt.rule}" if attempt.rule else ""
    return (
        f"at {duration(attempt.start_ms)}{asked}: {model}{attempt.url} gave {result} in {duration(attempt.duration_ms)}"
    )


def _took(ms: float) -> str:
    return "-" if not ms else f"{ms:.1f}ms" if ms < 10 else duration(ms)
