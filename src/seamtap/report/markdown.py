"""The record as a Markdown transcript: each call with what it brought, and its reply.

Recorded text stands only in code, so no renderer takes it for a heading, HTML, a link or an image.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from seamtap.report.calls import ending, iso_time, reply_blocks
from seamtap.report.new_content import new_pieces
from seamtap.report.pieces import text_of, what_is
from seamtap.report.sessions import session, session_ids
from seamtap.report.units import cost, count, duration, plural
from seamtap.store.reader import CallReader, Filter
from seamtap.store.records import CallRow
from seamtap.wire.model import Block, Role


def markdown(reader: CallReader, only: Filter) -> Iterator[str]:
    for id in session_ids(reader, only):
        if (about := session(reader, id)) and about.calls:
            yield f"# Session {_code(id)}\n\n"
            facts = [_code(each) for each in (about.title, about.client, about.project) if each]
            unpriced = f" without {plural(about.unpriced_calls, 'unpriced call')}" if about.unpriced_calls else ""
            facts.append(f"{plural(about.calls, 'call')}, {cost(about.cost_usd, about.cost_basis)}{unpriced}")
            yield "".join(f"- {fact}\n" for fact in facts) + "\n"
        for call in reader.calls(replace(only, session=id, model_calls_only=True)):
            yield "".join(f"{paragraph}\n\n" for paragraph in _call(reader, call))


def _call(reader: CallReader, call: CallRow) -> Iterator[str]:
    whose = f", agent {_code(call.agent)}" if call.agent else ""
    yield f"## Call {call.id}{whose}{', a side call' if call.purpose == 'side' else ''}"
    yield (
        f"{iso_time(call.time)}, {_code(call.model or '?')}: {count(call.context_tokens)} tokens in "
        f"({count(call.cache_read_tokens)} from the cache), {count(call.output_tokens)} out, "
        f"{cost(call.cost_usd, call.cost_basis)}, {duration(call.duration_ms)}, {ending(call)}"
    )
    exchange = reader.exchange(call)
    if exchange is None or exchange.filtered:
        yield "Its request and reply are not stored."
        return
    new = new_pieces(reader, call, with_echo=False)
    if tools := [_code(piece.block.name or "?") for piece in new if piece.block.kind == "tool"]:
        yield f"**Tools:** {', '.join(tools)}"
    for piece in new:
        if piece.block.kind != "tool":
            yield from _block(piece.role, piece.block)
    for block in reply_blocks(call, reader.response(call) or b""):
        yield from _block("assistant", block)
    if exchange.error:
        yield from ("**Error**", _fenced(exchange.error))


def _block(role: Role, block: Block) -> Iterator[str]:
    named = replace(block, name=_code(block.name)) if block.name else block
    title = role if block.kind == "text" else what_is(role, named)
    yield f"**{title[0].upper()}{title[1:]}{', failed' if block.failed else ''}**"
    if text := text_of(block).strip("\n"):
        yield _fenced(text)


def _fenced(text: str) -> str:
    fence = _ticks(text, 3)
    return f"{fence}text\n{text}\n{fence}"


def _code(text: str) -> str:
    line = " ".join(text.split()) or "?"
    ticks, space = _ticks(line, 1), " " if "`" in line else ""
    return f"{ticks}{space}{line}{space}{ticks}"


def _ticks(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, re.findall("`+", text)), default=0) + 1)
