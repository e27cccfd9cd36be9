"""Fits a request to another model of its own format. All that needs no change keeps its bytes."""

from dataclasses import replace
from typing import Any, NamedTuple

from seamtap.translate.cache import Cache, part_of
from seamtap.translate.formats import CODECS
from seamtap.translate.formats.base import Fields, without
from seamtap.translate.neutral import Change, Settings
from seamtap.translate.rebuild import room_for_output
from seamtap.translate.settings import fitted
from seamtap.translate.target import Target
from seamtap.translate.tools import short_hash
from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json, as_object, as_objects, as_text
from seamtap.wire.prompt.prompt import Part, Prompt

# These continue state at the provider or ask for several replies, which a request that keeps its format may do.
_LEFT_ALONE = ("thread", "previous_response_id", "conversation", "prompt", "cachedContent", "cached_content", "n")


class _Fitted(NamedTuple):
    part: Part | None
    is_changed: bool
    calls_tool: bool | None  # None where it is no step of the model
    thinks: bool


_parts: Cache[_Fitted] = Cache()


def fit(prompt: Prompt, path: str, target: Target, is_same_model: bool) -> tuple[Prompt, Settings, list[Change]]:
    """If the harness chose this very model at this origin, only the output limit is fitted."""
    requests, changes = CODECS[prompt.format.name].requests, list[Change]()
    old: Json = {name: jsonio.loads(jsonio.valid_utf8(raw)) for name, raw in prompt.fields.items()}
    asked = requests.read_settings(
        Fields(_edited(without(old, *_LEFT_ALONE, "functions"), "generationConfig.candidateCount", None)), path
    )
    context = short_hash(prompt.format.name, target.quirks, target.limits, length=32)
    parts = [] if is_same_model else [_fit_part(prompt, part, target, context) for part in prompt.parts]
    may_think = asked.budget is not None or _may_think(parts)
    sent = fitted(asked, target, changes, room_for_output(prompt, target), may_think)
    written = requests.write_settings(sent, target)

    paths = list(requests.limit_paths) if sent.max_tokens != asked.max_tokens or not is_same_model else []
    if is_same_model:
        changes = [change for change in changes if change.what == "output limit"]
        paths += requests.reasoning_paths if paths and sent.budget != asked.budget else ()
    else:
        paths += requests.sampling_paths if (sent.sampling, sent.stop) != (asked.sampling, asked.stop) else ()
        keeps_reasoning = target.has_vendors_model and (sent.effort, sent.budget) == (asked.effort, asked.budget)
        paths += requests.reasoning_paths if not keeps_reasoning else ()
        paths += ["tool_choice"] if sent.tool_choice != asked.tool_choice else []
    new = old
    for each in paths:
        new = _edited(new, each, _at(written, each))
    unknown = [] if is_same_model or target.has_vendors_model else [*requests.vendor_fields]
    unknown += ["stream_options"] if target.quirks.stream_options is False else []
    if prompt.format.name == "anthropic" and not is_same_model:
        unknown += ["speed"]  # only some models have it, and it costs several times as much
        new = new if sent.reasons else _without_thinking_edits(new)
    for each in unknown:
        if _at(new, each) is not None and not (each == "prompt_cache_key" and target.quirks.cache_key):
            new = _edited(new, each, None)
            changes.append(Change("dropped", each))

    kept = prompt.parts
    if any(each.is_changed for each in parts):
        kept = [each.part for each in parts if each.part]
        edited = dict.fromkeys(part.field for part, each in zip(prompt.parts, parts, strict=True) if each.is_changed)
        changes += [
            Change("lowered", field, "what the model does not know was left out or made text") for field in edited
        ]
        new = without(new, *({part.field for part in prompt.parts} - {part.field for part in kept}))
    fields = {
        name: prompt.fields[name] if name in old and v == old[name] else jsonio.dumps(v) for name, v in new.items()
    }
    return replace(prompt, fields=fields, parts=kept), sent, changes


def _fit_part(prompt: Prompt, part: Part, target: Target, context: str) -> _Fitted:
    if known := _parts.get((context, part.field, part.digest)):
        return known
    value = jsonio.loads(part.raw)
    new = CODECS[prompt.format.name].requests.fit_part(part.field, value, target)
    message = prompt.format.message(part.field, value)
    kinds = [block.kind for block in message.blocks]
    calls_tool = "tool_call" in kinds if message.role == "assistant" else None
    is_changed = new != value
    kept = part if not is_changed else part_of(part.field, new, part.listed) if new else None
    result = _Fitted(kept, is_changed, calls_tool, kinds[:1] == ["thinking"])
    return _parts.put((context, part.field, part.digest), result, len(part.raw))


def _may_think(parts: list[_Fitted]) -> bool:
    """Claude with a budget refuses a tool loop whose first step has no thinking."""
    thinks = True
    for step in (each for each in reversed(parts) if each.calls_tool is not None):
        if not step.calls_tool:
            break
        thinks = step.thinks
    return thinks


def _without_thinking_edits(fields: Json) -> Json:
    """Anthropic refuses an order to clear thinking in a request that has thinking off."""
    edits = as_objects(_at(fields, "context_management.edits"))
    kept = [edit for edit in edits if not as_text(edit.get("type")).startswith("clear_thinking")]
    return fields if kept == edits else _edited(fields, "context_management.edits", kept or None)


def _at(fields: Json, path: str) -> Any:
    outer, _, inner = path.partition(".")
    return as_object(fields.get(outer)).get(inner) if inner else fields.get(outer)


def _edited(fields: Json, path: str, value: Any) -> Json:
    """Sets a field, or removes it for None."""
    if _at(fields, path) == value:
        return fields
    outer, _, inner = path.partition(".")
    if inner:
        value = _edited(as_object(fields.get(outer)), inner, value) or None
    return without(fields, outer) if value is None else fields | {outer: value}
