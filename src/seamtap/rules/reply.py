"""onStreamChunk, onToolCall and onResponse."""

from functools import partial
from typing import Any

from seamtap.config.rules import Replace
from seamtap.rules.hooks.envelopes import WholeReply, read_reply, reply_fields
from seamtap.rules.outcomes import BlockedError, HookError
from seamtap.rules.runner import RuleRunner, encoded
from seamtap.wire.format import Format
from seamtap.wire.jsonio import Json, as_object
from seamtap.wire.model import Block
from seamtap.wire.prompt.blocks import edit_reply


class Replacing:
    """`str.replace` on a text that comes in pieces."""

    def __init__(self, replace: Replace) -> None:
        self._old, self._new = replace.old, replace.to
        self._held = ""

    def feed(self, piece: str) -> str:
        *before, rest = (self._held + piece).split(self._old)
        starts = range(max(0, len(rest) - len(self._old) + 1), len(rest))
        cut = next((start for start in starts if self._old.startswith(rest[start:])), len(rest))
        self._held = rest[cut:]
        return self._new.join([*before, rest[:cut]])

    def flush(self) -> str:
        held, self._held = self._held, ""
        return held


def replace_text(rules: RuleRunner, format: Format, body: Json) -> Json:
    written = body
    for matched in rules.stages.on_stream_chunk:
        before, body = body, edit_reply(format, body, partial(_replaced, format, matched.operation.replace))
        rules.step(matched, "replace", "unchanged" if body is before else "changed")
    return _without_emptied_text(format, written, body)


def with_something_to_say(format: Format, written: Json, body: Json) -> Json:
    """Adds a note to a reply that rules left empty. Harnesses would ask again, and providers refuse it in a history."""

    def says_something(reply: Json) -> bool:
        blocks = (block for block in format.reply(reply).blocks if block.kind != "thinking")
        return any(block.kind != "text" or block.text.strip() for block in blocks)

    if says_something(body) or not says_something(written):
        return body
    return format.with_note(body, "seamtap: a rule removed all of this reply.")


async def on_tool_calls(rules: RuleRunner, format: Format, body: Json, streamed: bool) -> Json:
    for matched in rules.stages.on_tool_call:
        blocks = [block for block in format.reply(body).blocks if block.kind == "tool_call"]
        if not blocks or (streamed and not matched.operation.buffer_stream):
            continue
        calls = [
            {"id": each.id or f"call-{n}", "name": each.name, "input": each.input} for n, each in enumerate(blocks)
        ]
        step = rules.hook_step(matched)
        try:
            wanted = await rules.ask(matched, step, encoded({"calls": calls}), partial(_read_calls, given=calls))
            refusal = BlockedError("", matched.rule)
        except BlockedError as block:
            wanted, refusal = [None] * len(calls), block
        if wanted is not None:
            body = _with_calls(format, body, wanted)
            if dropped := [call["name"] for call, kept in zip(calls, wanted, strict=True) if kept is None]:
                noun, verb = ("call", "was") if len(dropped) == 1 else ("calls", "were")
                what = f"the {noun} to {', '.join(dropped)}"
                body = format.with_note(body, f"seamtap: {refusal.sentence(f'{what} {verb}')}")
                if step.result != "blocked":
                    step.result, step.detail = "blocked", f"dropped {what}"
    return body


async def on_response(rules: RuleRunner, reply: WholeReply, streamed: bool) -> WholeReply:
    """Runs the onResponse hooks. Raises BlockedError."""
    for matched in rules.stages.on_response:
        if streamed and not matched.operation.buffer_stream:
            rules.step(matched, "hook", "skipped", "the reply is streamed, and bufferStream is off")
        else:
            read = partial(_read_reply, rules.received.endpoint.format, given=reply)
            reply = await rules.ask(matched, rules.hook_step(matched), reply_fields(reply), read) or reply
    return reply


def _replaced(format: Format, replace: Replace, block: Block) -> Block:
    if block.kind != "text" or replace.old not in block.text:
        return block
    return format.with_text(block, block.text.replace(replace.old, replace.to))


def _without_emptied_text(format: Format, before: Json, after: Json) -> Json:
    """A harness would send an empty block back, and the provider would refuse that and every later turn."""
    if after is before:
        return after
    own = {block.text for block in format.reply(before).blocks if format.is_empty_text(block)}
    return edit_reply(format, after, lambda each: None if format.is_empty_text(each) and each.text not in own else each)


def _with_calls(format: Format, body: Json, wanted: list[Json | None]) -> Json:
    calls = iter(wanted)

    def change(block: Block) -> Block | None:
        if block.kind != "tool_call":
            return block
        if (call := next(calls)) is None:
            return None
        is_same = (call["name"], call["input"]) == (block.name, block.input)
        return block if is_same else format.with_call(block, call["name"], call["input"])

    return edit_reply(format, body, change)


def _read_calls(answer: Any, given: list[Json]) -> list[Json | None] | None:
    """Each given call as the hook wants it; None for one that it left out."""
    calls = answer if isinstance(answer, list) else as_object(answer).get("calls")
    if not isinstance(calls, list) or not all(isinstance(call, dict) for call in calls):
        raise HookError("its answer has no `calls`, each an object")
    wanted: list[Json | None] = [None] * len(given)
    for position, call in enumerate(calls):
        place = position if "id" not in call and len(calls) == len(given) else _place_of(call, given, wanted)
        wanted[place] = merged = {key: call.get(key, value) for key, value in given[place].items()}
        may_be = type(old) if isinstance(old := given[place]["input"], dict | list) else str | dict
        if merged != given[place] and not (isinstance(merged["name"], str) and isinstance(merged["input"], may_be)):
            raise HookError("a call's `name` is no text, or its `input` is of another type than it was given")
    return None if wanted == given else wanted


def _place_of(call: Json, given: list[Json], taken: list[Json | None]) -> int:
    for keys in (("id",),) if "id" in call else (("name", "input"), ("name",)):
        for place, each in enumerate(given):
            if taken[place] is None and all(call.get(key) == each[key] for key in keys):
                return place
    raise HookError("it answered with a call that it was not given")


def _read_reply(format: Format, answer: Any, given: WholeReply) -> WholeReply | None:
    reply = read_reply(answer, given)
    if reply is None or reply.status >= 300 or not format.is_reply(given.body):
        return reply
    if not format.is_reply(reply.body):
        raise HookError("its `body` is no longer a reply in the provider's format")
    # A hook that edits every string would void the signatures.
    signed = (block for block in format.reply(given.body).blocks if block.signed)
    body = edit_reply(format, reply.body, lambda each: next(signed, each) if each.signed else each)
    return reply.with_body(_without_emptied_text(format, given.body, body))
