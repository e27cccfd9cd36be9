"""Time added before the first byte where the user's own code trims tool results, on turn 200 of a 1 MB conversation."""

from collections.abc import Iterator
from fractions import Fraction

from benchmarks.arena import Arena
from benchmarks.result import Result

JOB, FORMATS = "hook", ("anthropic",)


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    conversation = arena.conversation(opening=20_000).grow_to(950_000)
    arena.warm_up(conversation)
    added = arena.added([conversation.turn(4_500) for _ in range(20)])
    arena.seamtap.client.call(conversation.turn(4_500))
    if b"one of 1]" not in arena.last_request()[-200:]:
        raise RuntimeError("the hook saw more than the new result, or none")
    arena.finish()
    yield Result.against_best_peer("Time added with a hook on tool results, 1 MB", "ms", added, Fraction(1, 2))
