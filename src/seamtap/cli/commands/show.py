"""`seamtap show`: one call as a conversation, or one of its bodies."""

import argparse
import json
import sys
import time
from collections.abc import Iterator
from dataclasses import replace
from textwrap import wrap

from seamtap.cli.output.conversation import conversation, heading, indented, section
from seamtap.cli.output.record import chosen_call, why_no_bodies
from seamtap.cli.output.stages import changes, marks, stage_report
from seamtap.cli.output.terminal import notice, one_line, paint, plain
from seamtap.errors import UserError
from seamtap.report.calls import history_of, reply_blocks, what_was_dropped
from seamtap.report.miss_causes import cause_of
from seamtap.report.misses import miss_of
from seamtap.report.new_content import new_pieces
from seamtap.report.translated import delivered_blocks
from seamtap.report.units import cost, count, dollars, duration
from seamtap.store.reader import CallReader, StoredBodies, read_calls
from seamtap.store.records import CallRow
from seamtap.wire import jsonio
from seamtap.wire.prompt.token_estimate import estimate_tokens

Fact = tuple[str, str]

_WIDTH = 71  # of 80 columns, beside a label
_UNSURE = {
    "lower_bound": "a lower bound: the reply was cut short, or a part of it has no price",
    "estimate": "estimated from its size, since the provider gave no token counts",
}


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        call = chosen_call(reader, args.call)
        bodies = reader.bodies(call)
        price = [] if args.request or args.response else list(_price(reader, call))
    if not (args.request or args.response):
        print("\n".join(describe(call, bodies, price, args.harness)))
    elif (why := why_no_bodies(bodies)) or bodies is None:
        raise UserError(why)
    elif not (body := _chosen_body(args, bodies)):
        notice(" ".join(["that body is empty.", *bodies.exchange.notes]))
    elif sys.stdout.isatty():
        print(plain(_readable(body)))
    else:
        sys.stdout.buffer.write(body)
    return 0


def _chosen_body(args: argparse.Namespace, bodies: StoredBodies) -> bytes:
    if args.request:
        return bodies.original.encode() if args.harness and bodies.original else bodies.request
    return bodies.delivered if args.harness and bodies.delivered else bodies.response


def describe(call: CallRow, bodies: StoredBodies | None, price: list[Fact], as_harness: bool = False) -> Iterator[str]:
    for label, text in (*_facts(call, bodies), *price, *_notes(bodies)):
        yield f"{paint(label.ljust(8), 'bold')} {one_line(text)}"
    if bodies:
        yield from stage_report(bodies)
    if (why := why_no_bodies(bodies)) or bodies is None:
        yield f"\n{why}"
        return
    if as_harness:
        history, reply = (
            history_of(replace(bodies, prompt=bodies.original or bodies.prompt)),
            delivered_blocks(call, bodies),
        )
    else:
        history, reply = history_of(bodies), reply_blocks(call, bodies.response)
    yield from conversation(history, marks(bodies, as_harness)) if history else _body("request", bodies.request)
    yield from section("reply", reply, "green") if reply else _body("reply", bodies.response)
    yield from () if as_harness else changes(call, bodies)
    if bodies.exchange.error:
        yield from heading("error", "red")
        yield from indented(bodies.exchange.error)


def _facts(call: CallRow, bodies: StoredBodies | None) -> Iterator[Fact]:
    yield "Call", f"{call.id}, {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(call.time))}"
    yield "Session", call.session
    agent, side = call.agent and f"agent {call.agent}", "a side call" if call.purpose == "side" else None
    if sender := ", ".join(filter(None, (call.client, agent, side, call.project and f"in {call.project}"))):
        yield "From", sender
    yield "To", f"{call.method} {bodies.exchange.url if bodies else call.path}"
    if call.model:
        yield "Model", call.model
    if bodies and bodies.exchange.harness_format:
        yield "Format", f"{call.format}, translated from {bodies.exchange.harness_format}"
    stop = f" ({call.stop_reason})" if call.outcome == "complete" and call.stop_reason else ""
    first = "" if call.response_time_ms is None else f", first token after {duration(call.response_time_ms)}"
    yield "Result", f"{call.status or 'no status'}, {call.outcome}{stop} in {duration(call.duration_ms)}{first}"
    if call.is_model_call:
        cache = f"{count(call.cache_read_tokens)} read, {count(call.cache_write_tokens)} written"
        yield "Tokens", f"{count(call.input_tokens)} in, {count(call.output_tokens)} out; cache: {cache}"
        plan = " (under a subscription: what the API would have charged)" if call.subscription else ""
        yield "Cost", "unknown" if call.cost_usd is None else cost(call.cost_usd, call.cost_basis) + plan
        if call.cost_basis != "reported":
            yield "", _UNSURE[call.cost_basis]
    if dropped := what_was_dropped(call):
        yield "Dropped", dropped


def _price(reader: CallReader, call: CallRow) -> Iterator[Fact]:
    """Explains the call's cost."""
    if call.cost_usd and call.input_cost_usd is not None:
        cached, cached_rate, _ = call.input_rates()
        shares = (call.input_cost_usd - cached * cached_rate, cached * cached_rate, call.cost_usd - call.input_cost_usd)
        new, read, rest = (dollars(max(share, 0)) for share in shares)
        yield "", f"{new} for new input, {read} for cache reads, {rest} for the reply"
    before = reader.previous(call)
    if before and before.context_tokens and call.context_tokens:
        growth = call.context_tokens - before.context_tokens
        yield "Context", f"{count(call.context_tokens)} tokens, {growth:+,} since {before.id[:8]}"
        if growth > 0 and (blocks := new_pieces(reader, call)):
            yield "", f"the largest new block is {max(blocks, key=lambda piece: estimate_tokens(piece.block)).label}"
    if miss := miss_of(reader, call):
        extra = "" if miss.cost_usd is None else f", {dollars(miss.cost_usd)} extra"
        yield "Cache", f"missed {count(miss.lost_tokens)} tokens{extra}"
        yield from (("", line) for line in wrap(cause_of(reader, miss).sentence, _WIDTH, break_on_hyphens=False))


def _notes(bodies: StoredBodies | None) -> Iterator[Fact]:
    if bodies and bodies.exchange.rewrote_history:
        yield "History", bodies.exchange.rewrote_history
    for note in bodies.exchange.notes if bodies else ():
        yield "Note", note


def _body(title: str, body: bytes) -> Iterator[str]:
    if body:
        yield from heading(title, "blue")
        yield from indented(_readable(body))


def _readable(body: bytes) -> str:
    value = jsonio.loads_or_text(body)
    return value if isinstance(value, str) else json.dumps(value, indent=2, ensure_ascii=False)
