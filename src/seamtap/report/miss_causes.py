"""Why a call missed the cache, and who caused it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Literal

from seamtap.report.cache_lifetimes import cache_ttl
from seamtap.report.diff import Change, Diff, diff
from seamtap.report.misses import Miss
from seamtap.report.units import span
from seamtap.store.reader import CallReader, StoredBodies
from seamtap.store.records import CallRow, Step, StoredAttempt
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.http.urls import origin_of

HARNESS, CLOAKING = "the harness", "cloaking"


@dataclass(frozen=True, slots=True)
class Cause:
    kind: Literal["model", "upstream", "tools", "system", "history", "compaction", "setting", "expired", "unknown"]
    by: str | None  # `the harness`, `cloaking`, or `rule NAME`
    place: str | None  # of the first block that differs
    sentence: str
    change: Change | None = None


def cause_of(reader: CallReader, miss: Miss) -> Cause:
    call, before = miss.call, miss.previous
    old, new = reader.bodies(before), reader.bodies(call)
    changed = _model(before, call, old, new) or (_in_requests(before, call, old, new) if old and new else None)
    idle, lifetime = call.time - before.time, _lifetime(before, old)
    if changed:
        late = f" Also, {span(idle)} had passed, in which the cache may have expired." if idle > lifetime else ""
        return replace(changed, sentence=changed.sentence + late)
    if idle > lifetime:
        lasts = "lasts" if FORMATS[before.format].caches_up_to_markers else "may last as little as"
        sentence = f"The cache expired: {span(idle)} passed since the previous call, and it {lasts} {span(lifetime)}."
        return Cause("expired", None, None, sentence)
    if not (old and new):
        return Cause("unknown", None, None, "The requests are no longer stored, so they cannot be compared.")
    sentence = "The prefix was unchanged and had not expired. The provider evicted its cache, or did not find it."
    return Cause("unknown", None, None, sentence)


def _lifetime(call: CallRow, bodies: StoredBodies | None) -> int:
    """Returns the cache's TTL: what the request asked for, or else the model's, by the kind of write billed."""
    with suppress(jsonio.UnreadableError):
        if bodies and bodies.prompt and (asked := bodies.prompt.cache_lifetime()):
            return asked
    usage = jsonio.as_object(jsonio.loads_or_text((call.usage or "").encode()))
    return cache_ttl(call.model, extended=bool(usage.get("cache_write_1h")))


def _model(before: CallRow, call: CallRow, old: StoredBodies | None, new: StoredBodies | None) -> Cause | None:
    if before.model == call.model:
        return None
    by = HARNESS if before.asked_model != call.asked_model else _rerouter(old, new) or "the provider"
    sentence = f"{_capital(by)} changed the model from {before.model} to {call.model}; each has its own cache."
    return Cause("model", by, None, sentence)


def _in_requests(before: CallRow, call: CallRow, old: StoredBodies, new: StoredBodies) -> Cause | None:
    if (was := origin_of(old.exchange.url)) != (now := origin_of(new.exchange.url)):
        by = _rerouter(old, new) or HARNESS
        return Cause("upstream", by, None, f"{_capital(by)} sent it to {now}, but the previous call went to {was}.")
    if not (old.prompt and new.prompt):
        return None
    if (was := old.prompt.format.name) != (now := new.prompt.format.name):
        by = _rerouter(old, new) or HARNESS
        return Cause("upstream", by, None, f"{_capital(by)} changed the format from {was} to {now}.")
    difference = diff(old.prompt, new.prompt)
    change = None if new.prompt.held_state() else difference.first_rewrite()
    if change is None:
        return _setting(difference, new.prompt.format.cached_settings, old, new)
    piece, by = change.piece, _author(change, old, new)
    if by == HARNESS and call.conversation != before.conversation:
        sentence = f"The harness replaced the history, as a compaction does. The first change is at {piece.label}."
        return Cause("compaction", by, piece.label, sentence, change)
    what = piece.label
    if what == "system prompt":
        what = {"added": "to the", "removed": "part of the", "changed": "the"}[change.kind] + f" {what}"
    elif piece.block.kind == "tool":
        what = f"the tool {piece.block.name}"
    sentence = f"{_capital(by)} {change.kind} {what}, which invalidated the cache from there on."
    if by != HARNESS and new.exchange.rewrote_history:
        sentence += f" {new.exchange.rewrote_history}"
    if piece.block.kind == "tool":
        return Cause("tools", by, piece.label, sentence, change)
    return Cause("system" if piece.role == "system" else "history", by, piece.label, sentence, change)


def _setting(difference: Diff, cached: tuple[str, ...], old: StoredBodies, new: StoredBodies) -> Cause | None:
    field = next((each for each in difference.fields if each.name.partition(".")[0] in cached), None)
    if field is None:
        return None
    is_own = any(each.name == field.name for each in _as_the_harness_sent(old, new).fields)
    by = HARNESS if is_own else _rules(_edits(new) or _edits(old)) or HARNESS
    sentence = f"{_capital(by)} changed {field.name} from {field.before or 'nothing'} to {field.after or 'nothing'}."
    return Cause("setting", by, field.name, sentence)


def _author(change: Change, old: StoredBodies, new: StoredBodies) -> str:
    if new.exchange.rewrite_cause == "cloaking" or old.exchange.cloaked != new.exchange.cloaked:
        return CLOAKING
    if old.original or new.original:
        own = _as_the_harness_sent(old, new).first_rewrite()
        if own is None or own.piece.label != change.piece.label:
            edits = [] if new.exchange.harness_format else _edits(new) + _edits(old)  # their places are the harness's
            here = [step for step in edits if change.piece.part in step.parts]
            if here or own is None:
                return _rules(here or _edits(new) or _edits(old)) or "a rule that no longer applies"
        return HARNESS
    return "seamtap" if new.exchange.rewrote_history else HARNESS


def _as_the_harness_sent(old: StoredBodies, new: StoredBodies) -> Diff:
    one, other = old.original or old.prompt, new.original or new.prompt
    assert one and other
    return diff(one, other)


def _edits(bodies: StoredBodies | None) -> list[Step]:
    stages = ("onToolResult", "onRequest", "onError", "onUpstreamError")
    steps = bodies.exchange.steps if bodies else []
    return [step for step in steps if step.stage in stages and step.result in ("changed", "failed")]


def _rerouter(old: StoredBodies | None, new: StoredBodies | None) -> str:
    """Returns the rule that sent either call elsewhere: by a later try, by a setting, or by a hook."""
    for bodies in filter(None, (new, old)):
        if bodies.exchange.attempts and bodies.exchange.attempts[-1].rule:
            return _rules(bodies.exchange.attempts[-1:])
    steps = _edits(new) + _edits(old)
    return _rules(
        [step for step in steps if step.operation.startswith(("setModel", "setTarget", "use", "fallback"))] or steps
    )


def _rules(authors: Sequence[Step | StoredAttempt]) -> str:
    names = dict.fromkeys(each.rule or "" for each in authors)
    return " and ".join(name if name.startswith("rule") else f"rule {name}" for name in names)


def _capital(text: str) -> str:
    return text if text == "seamtap" else text[0].upper() + text[1:]
