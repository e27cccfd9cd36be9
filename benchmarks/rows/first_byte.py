"""Time added before the first byte of the reply."""

from collections.abc import Iterator
from fractions import Fraction

from benchmarks.arena import Arena
from benchmarks.result import Result

_ROUNDS = 40


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    arena.warm_up(arena.conversation())
    small = arena.added([arena.conversation(opening=1_400).turn(0) for _ in range(_ROUNDS)])
    conversation = arena.conversation(opening=20_000).grow_to(960_000)
    arena.warm_up(conversation)
    large = arena.added([conversation.turn(1_500) for _ in range(_ROUNDS)])
    arena.rest()
    arena.finish()
    yield Result.against_best_peer("Time added before the first byte, 2 KB", "ms", small, Fraction(2, 5))
    yield Result.against_best_peer("Time added before the first byte, 1 MB", "ms", large, Fraction(1, 3))
