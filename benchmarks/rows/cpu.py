"""CPU time for the next turn of a 1 MB conversation, with whatever is done after the reply."""

from collections.abc import Iterator
from fractions import Fraction

from benchmarks.arena import Arena
from benchmarks.result import Result

_ROUNDS = 30  # the system counts CPU time in steps of 10 ms


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    conversation = arena.conversation(opening=20_000).grow_to(950_000)
    arena.warm_up(conversation)
    before = {each.name: each.cpu_seconds() for each in arena.contestants}
    for _ in range(_ROUNDS):
        arena.play(conversation.turn(3_000, events=300))
    arena.rest()
    spent = {each.name: (each.cpu_seconds() - before[each.name]) * 1000 / _ROUNDS for each in arena.contestants}
    arena.finish()
    yield Result.against_best_peer("CPU for a 1 MB call with 300 events", "ms", spent, Fraction(2, 3))
