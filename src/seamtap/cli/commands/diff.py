"""`seamtap diff`: what changed between two calls."""

import argparse
from collections.abc import Iterator

from seamtap.cli.output.record import chosen_call, stored_prompt
from seamtap.cli.output.terminal import Style, one_line, paint, plain
from seamtap.errors import UserError
from seamtap.report.diff import Change, Diff, diff
from seamtap.report.pieces import shared_start
from seamtap.report.translated import comparable
from seamtap.report.units import count, plural
from seamtap.store.reader import read_calls

_STYLES: dict[str, Style] = {"+": "green", "-": "red", "@": "dim"}
_BRIEF_WIDTH, _BRIEF_LEAD = 72, 24


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        named = chosen_call(reader, args.call, turn=True)
        before, after = (
            (named, chosen_call(reader, args.other, turn=True)) if args.other else (reader.previous(named), named)
        )
        if before is None:
            raise UserError(f"{named.id} is the first call of its conversation. Name two: `seamtap diff CALL CALL`.")
        old, new = stored_prompt(reader, before), stored_prompt(reader, after)
    pair = comparable(old, new)
    assert pair
    found = diff(*pair)
    tokens = f"{count(before.context_tokens)} to {count(after.context_tokens)} tokens of context"
    print(paint(f"From {before.id} to {after.id}: {tokens}", "bold"))
    if before.format != after.format:
        print(f"They were sent as {before.format} and {after.format}, so this compares the harness's own requests.")
    print(one_line(_verdict(found)))
    for line in differences(found):
        print(line)
    return 0


def differences(found: Diff) -> Iterator[str]:
    if found.fields:
        yield ""
    for field in found.fields:
        values = [field.before or "nothing", field.after or "nothing"]
        before, after = (_cut(value, _start_for(values)) for value in values)
        yield f"{paint(one_line(field.name), 'cyan')}: {one_line(before)} -> {one_line(after)}"
    for change in found.changes:
        yield ""
        yield paint(one_line(f"{change.kind} {change.piece.label}"), "cyan")
        yield from changed_lines(change)


def changed_lines(change: Change, brief: bool = False) -> Iterator[str]:
    lines = change.lines()
    for line in _around_the_change(lines) if brief else lines:
        yield "  " + paint(plain(line).rstrip(), _STYLES.get(line[0]))


def _around_the_change(lines: list[str]) -> Iterator[str]:
    """Yields the changed lines, with long ones cut to the first difference."""
    first = [next((line[1:] for line in lines if line[0] == sign), "") for sign in "-+"]
    start = _start_for(first)
    for line in lines:
        if line[0] in "-+" and line[1:].strip():
            yield line[0] + _cut(line[1:], start if line[1:] in first else 0)


def _start_for(pair: list[str]) -> int:
    """Returns the offset from which to show two texts, so that their first difference is visible."""
    shared = shared_start(*pair)
    return shared - _BRIEF_LEAD if shared > _BRIEF_WIDTH - _BRIEF_LEAD else 0


def _cut(text: str, start: int) -> str:
    text = f"…{text[start:]}" if start else text
    return text if len(text) <= _BRIEF_WIDTH else text[: _BRIEF_WIDTH - 1] + "…"


def _verdict(found: Diff) -> str:
    same = f"{plural(found.same, 'block')} the same"
    if rewrite := found.first_rewrite():
        return f"{same}; the first that differs is {rewrite.piece.label}."
    return f"{same}, and {count(len(found.changes))} added at the end." if found.changes else f"All {same}."
