"""onToolResult. A hook sees each result once; after that, its pin stands."""

from collections.abc import Hashable, MutableMapping
from copy import copy
from functools import partial
from typing import Any

from seamtap.pins.apply import NewBlock, PinPass
from seamtap.pins.calls import calls_of
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.runner import RuleRunner, encoded
from seamtap.store.records import Step
from seamtap.wire.content import text_of
from seamtap.wire.jsonio import Json, as_object
from seamtap.wire.model import Block

# What hooks made of results that no provider has taken yet, for when the harness tries again.
Drafts = MutableMapping[Any, tuple[list[Block], list[Step]]]


async def on_tool_results(rules: RuleRunner, layer: PinPass, drafts: Drafts, conversation: bytes | None) -> Hashable:
    """Returns the key of its draft."""
    new = [each for each in layer.new if each.summary.kind == "tool_result"]
    if not new or not rules.stages.on_tool_result:
        return None
    key = (conversation, rules.caller.model, rules.caller.purpose, *(each.key for each in new))
    if key in drafts:
        blocks, steps = drafts[key]
        rules.steps += map(copy, steps)
    else:
        first_step = len(rules.steps)
        blocks = await _ask_hooks(rules, layer, new)
        if all(step.result != "failed" for step in rules.steps[first_step:]):
            drafts[key] = blocks, list(map(copy, rules.steps[first_step:]))
    for each, block in zip(new, blocks, strict=True):
        layer.pin(each, block)
    return key


async def _ask_hooks(rules: RuleRunner, layer: PinPass, new: list[NewBlock]) -> list[Block]:
    format = rules.received.endpoint.format
    blocks = [layer.open(each.part).blocks[each.position] for each in new]
    found = calls_of(layer, positions := [(each.part, each.position) for each in new])
    calls = [found.get(position) for position in positions]
    for matched in rules.stages.on_tool_result:
        results = [
            {
                "id": block.id or f"result-{each.part}-{each.position}",
                "content": block.text,
                "name": call.name if call else block.name,
                "input": call.input if call else None,
            }
            for each, block, call in zip(new, blocks, calls, strict=True)
        ]
        before, step = blocks, rules.hook_step(matched)
        try:
            texts = await rules.ask(matched, step, encoded({"results": results}), partial(_read, given=results)) or {}
            blocks = [format.with_result(block, texts[n]) if n in texts else block for n, block in enumerate(blocks)]
        except BlockedError as block:
            message = f"seamtap: {block.sentence('this result was')}"
            blocks = [format.with_result(each, message, keep_media=False) for each in blocks]
        changed = (each.part for each, old, now in zip(new, before, blocks, strict=True) if old is not now)
        step.parts = sorted(set(changed))
        if step.result == "blocked":
            break
    return blocks


def _read(answer: Any, given: list[Json]) -> dict[int, str] | None:
    """The new texts, by their place. A result that the hook leaves out stays as it is."""
    results = answer if isinstance(answer, list) else as_object(answer).get("results")
    if not isinstance(results, list) or not all(
        isinstance(as_object(each).get("content"), str | list) for each in results
    ):
        raise HookError("its answer has no `results`, each with `content` as text")
    places: dict[Any, list[int]] = {}
    for place, each in enumerate(given):
        places.setdefault(each["id"], []).append(place)
    texts = {}
    for position, each in enumerate(results):
        if "id" not in each and len(results) == len(given):
            place = position
        elif waiting := places.get(str(each.get("id"))):
            place = waiting.pop(0)
        else:
            raise HookError("it answered with a result whose `id` it was not given")
        if (text := text_of(each["content"])) != given[place]["content"]:
            texts[place] = text
    return texts or None
