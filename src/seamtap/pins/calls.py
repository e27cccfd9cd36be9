"""Finds the tool call that each result answers."""

from collections import defaultdict
from collections.abc import Sequence

from seamtap.pins.apply import PinPass
from seamtap.wire.model import Block

Position = tuple[int, int]  # of a part in the request, and of a block in that part


def calls_of(pin_pass: PinPass, results: Sequence[Position]) -> dict[Position, Block]:
    """Returns the nearest earlier call with each result's id, or else the one in the same place among its name's.

    It goes back through the history once, and only as far as it must.
    """
    positions: dict[int, set[int]] = defaultdict(set)
    for part, position in results:
        positions[part].add(position)
    found: dict[Position, Block] = {}
    by_id: dict[str | None, list[Position]] = defaultdict(list)
    by_name: dict[str | None, list[tuple[Position, int]]] = defaultdict(list)
    for index in range(max(positions, default=-1), -1, -1):
        if len(found) == len(results):
            break
        ids = (each.id for each in pin_pass.summaries[index].blocks if each.kind == "tool_call")
        if any(not call_id or call_id in by_id for call_id in ids):
            calls = [block for block in pin_pass.open(index).blocks if block.kind == "tool_call"]
            for call in calls:
                for result in by_id.pop(call.id, ()) if call.id else ():
                    found.setdefault(result, call)
            for name in {call.name for call in calls}:
                named = [call for call in calls if call.name == name]
                for result, rank in by_name.pop(name, ()):
                    found.setdefault(result, named[min(rank, len(named) - 1)])
        if index not in positions:
            continue
        ranks: dict[str | None, int] = defaultdict(int)
        for position, block in enumerate(pin_pass.open(index).blocks):
            if position in positions[index]:
                by_id[block.id].append((index, position))
                by_name[block.name].append(((index, position), ranks[block.name]))
            ranks[block.name] += 1
    return found
