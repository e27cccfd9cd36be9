"""Time added before the first byte of the reply: the median through each, less the median with no proxy."""

from collections.abc import Iterator
from fractions import Fraction
from statistics import median

from benchmarks.arena import Arena
from benchmarks.conversation import Turn
from benchmarks.result import Result

_ROUNDS = 40


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    arena.warm_up(arena.conversation())
    small = _added(arena, [arena.conversation(opening=1_450).turn(0) for _ in range(_ROUNDS)])
    conversation = arena.conversation(opening=20_000).grow_to(960_000)
    arena.warm_up(conversation)
    large = _added(arena, [conversation.turn(1_500) for _ in range(_ROUNDS)])
    arena.rest()
    arena.finish()
    yield Result.against_best_peer("Time added before the first byte, 2 KB", "ms", small, Fraction(2, 5))
    yield Result.against_best_peer("Time added before the first byte, 1 MB", "ms", large, Fraction(1, 2))


def _added(arena: Arena, turns: list[Turn]) -> dict[str, float]:
    rounds = [arena.play(turn) for turn in turns]
    medians = {name: median(seconds[name] for seconds in rounds) for name in rounds[0]}
    return {each.name: (medians[each.name] - medians["direct"]) * 1000 for each in arena.contestants}
