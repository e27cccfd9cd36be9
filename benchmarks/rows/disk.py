"""The size of the record after one long conversation."""

from collections.abc import Iterator
from fractions import Fraction

from benchmarks.arena import Arena
from benchmarks.result import Result

_TURNS = 60


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    conversation = arena.conversation(opening=60_000)
    sent = 0
    for _ in range(_TURNS):
        turn = conversation.turn(27_500, events=100)
        arena.play(turn, gap=0)
        sent += len(turn.request)
    arena.rest()
    arena.finish()
    sizes = {each.name: each.disk_bytes() / 1e6 for each in arena.contestants}
    yield Result.against_best_peer(f"Disk for {_TURNS} turns, {sent / 1e6:.0f} MB sent", "MB", sizes, Fraction(1, 12))
