"""`seamtap replay`: what other rules would have made of a recorded session."""

import argparse
import asyncio
import os
from collections import Counter
from itertools import zip_longest

from seamtap.cli.config import current_config
from seamtap.cli.output.record import NOTHING_RECORDED
from seamtap.cli.output.terminal import notice, one_line, paint, plain
from seamtap.errors import UserError
from seamtap.notices import Notices
from seamtap.pipeline.replay import Replayed, replay
from seamtap.report.diff import Change, diff
from seamtap.report.pieces import Piece, identity, pieces
from seamtap.report.units import count, duration, percent, plural
from seamtap.rules.hooks.transports import Hooks
from seamtap.scope import Scope
from seamtap.store.reader import CallReader, Filter, read_calls
from seamtap.upstream.client import HttpClient
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.prompt.token_estimate import estimate_tokens

_MOST_LINES = 12


def run(args: argparse.Namespace) -> int:
    scope = Scope(current_config(args.config), os.environ, cloak=False, notices=Notices(notice))
    with read_calls() as reader:
        if not reader.last_seq():
            raise UserError(NOTHING_RECORDED)
        asyncio.run(_report(scope, reader, reader.find_session(args.session)))
    return 0


async def _report(scope: Scope, reader: CallReader, session: str) -> None:
    calls = list(reader.calls(Filter(session=session, model_calls_only=True)))
    recorded = ((call, bodies) for call in calls if (bodies := reader.bodies(call)))
    totals, printed = Counter[str](), Notices()
    client = HttpClient(scope)
    async for each in replay(scope, Hooks(client.post, scope), session, recorded):
        before, after = _tokens(each)
        acts = any(step.result != "unchanged" for step in each.steps)
        totals.update(calls=1, changed=acts or before != after, before=before, after=after)
        if lines := _new_changes(each, printed):
            print(paint(one_line(f"{each.call.id[:8]}  {each.call.model}  {before:,} -> {after:,} tokens"), "bold"))
            print(*lines, sep="\n")
    await client.close()
    saved = totals["before"] - totals["after"]
    print(f"\n{totals['changed']:,} of {plural(totals['calls'], 'call')} would change.")
    print(
        f"Input: {count(totals['before'])} tokens as recorded, about {count(totals['after'])} with these rules: "
        f"{abs(saved):,} {'saved' if saved >= 0 else 'more'} ({percent(abs(saved) / (totals['before'] or 1))})."
    )
    if translated := sum(bool(each and each.harness_format) for each in map(reader.exchange, calls)):
        print(f"Compared with the harness's own request, before any rule: {plural(translated, 'translated call')}.")
    if lost := len(calls) - totals["calls"]:
        print(f"Skipped: {plural(lost, 'call')} whose requests are not stored.")


def _tokens(each: Replayed) -> tuple[int, int]:
    """Returns the input tokens as recorded, and as estimated under the new rules."""
    weight = _weight(each.recorded)
    before = each.call.context_tokens or round(weight)
    return before, round(before * _weight(each.request) / (weight or 1)) if each.request else 0


def _weight(request: Prompt) -> float:
    return sum(estimate_tokens(piece.block) for piece in pieces(request))


def _new_changes(each: Replayed, printed: Notices) -> list[str]:
    """Describes the changes not yet printed. A changed block is in every later request too."""
    lines = []
    for step in each.steps:
        if step.result != "unchanged" and (step.operation != "injectSystem" or printed.is_first(step.rule)):
            what = f"{step.stage} {step.rule}, {step.operation}: {step.result} in {duration(step.duration_ms)}"
            lines.append("  " + one_line(what + (f": {step.detail}" if step.detail else "")))
    changes = diff(each.recorded, each.request).changes if each.request else []
    if each.replies:
        written, given = ([Piece(0, "reply", "assistant", block) for block in reply.blocks] for reply in each.replies)
        changes += [
            Change("changed" if old and new else "added" if new else "removed", old, new)
            for old, new in zip_longest(written, given)
            if not (old and new and identity(old) == identity(new))
        ]
    for change in changes:
        if printed.is_first(hash((change.kind, change.piece.place, identity(change.piece)))):
            shown = change.lines()
            lines.append(paint(f"  {one_line(change.piece.label)}, {change.kind}", "cyan"))
            lines += [f"    {plain(line[:200])}" for line in shown[:_MOST_LINES]]
            lines += [f"    and {plural(len(shown) - _MOST_LINES, 'more line')}"] if len(shown) > _MOST_LINES else []
    return lines
