"""What fills a call's context, and what carrying it has cost.

A provider counts only the whole, so each block gets a share of that count by its size. The cost of a block is that
of its stretch of the context in this call and in each before it, at the rate of the cache where the cache served it.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Literal

from seamtap.report.pieces import Piece, pieces, preview
from seamtap.store.outline import UNKNOWN_TOOL
from seamtap.store.reader import CallReader, Filter, StoredBodies
from seamtap.store.records import CallRow
from seamtap.wire.harness.user_text import typed_text
from seamtap.wire.model import Message
from seamtap.wire.prompt.token_estimate import estimate_tokens, is_bookkeeping

Section = Literal["system prompt", "tool definitions", "messages", "tool results"]
SECTIONS: tuple[Section, ...] = ("system prompt", "tool definitions", "messages", "tool results")
_LARGEST = 10
_SHRUNK = 0.9  # a context that fell below this share of the one before it has lost things, so the count starts there


@dataclass(frozen=True, slots=True)
class Share:
    section: Section
    name: str  # of a group, or the label of a single block
    items: int
    tokens: int
    cost_usd: float | None
    preview: str = ""


@dataclass(frozen=True, slots=True)
class Context:
    tokens: int
    counted: bool  # by the provider; otherwise the whole is an estimate too
    calls: int  # those whose input the costs cover
    cost_usd: float | None
    groups: list[Share]  # by section, then largest first
    largest: list[Share]


def context(reader: CallReader, call: CallRow, bodies: StoredBodies) -> Context:
    blocks = [piece for piece in pieces(bodies.prompt) if not is_bookkeeping(piece.block)] if bodies.prompt else []
    weights = list(accumulate((estimate_tokens(piece.block) for piece in blocks), initial=0.0))
    held = bodies.prompt is not None and bodies.prompt.held_state() is not None
    total = call.context_tokens or round(weights[-1])
    # What the provider holds of earlier calls comes first, and is all that the request does not account for.
    start = max(total - round(weights[-1]), 0) if held else 0
    edges = [start + round(weight / (weights[-1] or 1) * (total - start)) for weight in weights]
    calls = _calls_leading_to(reader, call)
    cost = _CostByPosition(calls)
    tasks = {piece.block.id: piece for piece in blocks if piece.block.kind == "tool_call"}
    opening = next((piece.part for piece in blocks if piece.role != "system"), math.inf)
    members: dict[tuple[Section, str], list[Share]] = defaultdict(list)
    if start:
        name = "held by the provider"
        members["messages", name].append(Share("messages", name, 1, start, cost.between(0, start)))
    for piece, (low, high) in zip(blocks, pairwise(edges), strict=True):
        section, group = _group_of(piece, is_opening=piece.part < opening)
        about = tasks.get(piece.block.id, piece) if piece.block.id else piece  # a result is known by what was asked
        text = about.block.text if piece.block.kind == "tool" else about.text
        members[section, group].append(
            Share(section, piece.label, 1, high - low, cost.between(low, high), preview(text))
        )
    groups = [_sum(section, name, shares) for (section, name), shares in members.items()]
    groups.sort(key=lambda share: (SECTIONS.index(share.section), -share.tokens))
    largest = sorted((share for shares in members.values() for share in shares), key=lambda share: -share.tokens)
    return Context(total, bool(call.context_tokens), len(calls), cost.between(0, total), groups, largest[:_LARGEST])


def section_totals(groups: list[Share]) -> list[Share]:
    members = {section: [share for share in groups if share.section == section] for section in SECTIONS}
    return [_sum(section, section, shares) for section, shares in members.items() if shares]


def _sum(section: Section, name: str, shares: list[Share]) -> Share:
    costs = [share.cost_usd for share in shares if share.cost_usd is not None]
    items, tokens = sum(share.items for share in shares), sum(share.tokens for share in shares)
    return Share(section, name, items, tokens, sum(costs) if costs else None)


def _group_of(piece: Piece, is_opening: bool) -> tuple[Section, str]:
    block = piece.block
    if block.kind == "tool":
        prefix, _, rest = (block.name or "").partition("__")
        return "tool definitions", f"MCP server {rest.partition('__')[0]}" if prefix == "mcp" and rest else "built in"
    if block.kind == "tool_result":
        return "tool results", block.name or UNKNOWN_TOOL
    if piece.role == "system":
        return ("system prompt", "instructions") if is_opening else ("messages", "added by the harness")
    if block.kind == "text" and piece.role == "user":
        is_typed = 2 * len(typed_text(Message("user", [block]))) >= len(block.text.strip())
        return "messages", "typed by the user" if is_typed else "added by the harness"
    names = {"text": "the model's text", "thinking": "thinking", "tool_call": "tool calls", "media": "images and files"}
    return "messages", names.get(block.kind, "other")


def _calls_leading_to(reader: CallReader, call: CallRow) -> list[CallRow]:
    """Returns the call, and those before it whose context it grew from."""
    known = {each.seq: each for each in reader.calls(Filter(conversation=call.conversation, before_seq=call.seq))}
    found: list[CallRow] = []
    each: CallRow | None = call
    while each:
        if each.context_tokens:
            if found and (found[-1].context_tokens or 0) < each.context_tokens * _SHRUNK:
                break
            found.append(each)
        each = known.get(each.previous) if each.previous else None
    return found


class _CostByPosition:
    """The cost of any stretch of a context over several calls, as a running sum of their rates."""

    def __init__(self, calls: list[CallRow]) -> None:
        priced = [call for call in calls if call.input_cost_usd is not None]
        self._is_priced = bool(priced)
        steps: dict[int, float] = defaultdict(float, {0: 0.0})
        for call in priced:
            cached, cached_rate, fresh_rate = call.input_rates()
            steps[0] += cached_rate
            steps[cached] += fresh_rate - cached_rate
            steps[call.context_tokens or 0] -= fresh_rate
        self._edges = sorted(steps)
        self._rates = list(accumulate(steps[edge] for edge in self._edges))
        widths = (high - low for low, high in pairwise(self._edges))
        self._sums = list(accumulate(map(float.__mul__, self._rates, map(float, widths)), initial=0.0))

    def between(self, low: int, high: int) -> float | None:
        return max(self._up_to(high) - self._up_to(low), 0) if self._is_priced else None

    def _up_to(self, position: int) -> float:
        index = bisect_right(self._edges, position) - 1
        return self._sums[index] + self._rates[index] * (position - self._edges[index])
