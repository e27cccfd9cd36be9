"""`seamtap context`: what fills a call's context, and what carrying it has cost."""

import argparse
import json
from dataclasses import asdict

from seamtap.cli.output.columns import columns, paragraph
from seamtap.cli.output.record import chosen_call, stored_prompt
from seamtap.cli.output.terminal import one_line, paint
from seamtap.report.context import Context, Share, context, section_totals
from seamtap.report.units import count, dollars, percent, plural
from seamtap.store.reader import read_calls

_HEADER = ("~TOKENS", "SHARE", "~COST")


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        call = chosen_call(reader, args.call, turn=True)
        found = context(reader, call, stored_prompt(reader, call))
    if args.json:
        print(json.dumps({"call": call.id, "estimated": True, **asdict(found)}))
        return 0
    whole = f"{count(found.tokens)} tokens" if found.counted else f"about {count(found.tokens)} tokens"
    print(paint(one_line(f"Call {call.id}, {call.model}: {whole} of context"), "bold"))
    rows = []
    for total in section_totals(found.groups):
        rows.append([total.name, count(total.items), *_figures(total, found)])
        groups = [share for share in found.groups if share.section == total.section and share.name != "instructions"]
        rows += [[f"  {share.name}", count(share.items), *_figures(share, found)] for share in groups]
    print("", *columns(("PART", "BLOCKS", *_HEADER), rows), sep="\n")
    header, *lines = columns(("LARGEST", *_HEADER), [[share.name, *_figures(share, found)] for share in found.largest])
    print(f"\n{header}")
    for line, share in zip(lines, found.largest, strict=True):
        print(line + ("\n  " + paint(one_line(share.preview)[:76], "dim") if share.preview else ""))
    print("\n" + paragraph(_method(found)))
    return 0


def _figures(share: Share, whole: Context) -> list[str]:
    return [count(share.tokens), percent(share.tokens / (whole.tokens or 1)), dollars(share.cost_usd)]


def _method(found: Context) -> str:
    tokens = (
        "shares, by size, of the provider's count" if found.counted else "from sizes, as the provider gave no count"
    )
    if found.cost_usd is None:
        return f"~ marks estimates: {tokens}. No price is known."
    return (
        f"~ marks estimates: {tokens}. A cost is that of sending the part in each call so far: "
        f"{dollars(found.cost_usd)} of input over {plural(found.calls, 'call')}."
    )
