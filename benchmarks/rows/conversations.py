"""CPU time for a turn when twenty conversations of 1 MB take turns in one process, against one alone."""

from collections.abc import Iterator

from benchmarks.arena import Arena
from benchmarks.conversation import Conversation
from benchmarks.result import Result

FORMATS, ALONE = ("anthropic", "responses"), True
_CONVERSATIONS, _CALLS = 20, 60
_TARGET = 1.5


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    text = arena.source.take(900_000)

    def conversation(number: int) -> Conversation:
        """There is too little source text for twenty, so each has the same under a heading of its own."""
        made = arena.conversation(opening=20_000)
        for start in range(0, len(text), 4_500):
            made.add(f"# {number}\n{text[start : start + 4_500]}", said=f"Reading from {start} for task {number}.")
        arena.play(made.turn(200))
        return made

    def cost(conversations: list[Conversation]) -> float:
        arena.warm_up(conversations[0])
        before = arena.seamtap.cpu_seconds()
        for call in range(_CALLS):
            arena.play(conversations[call % len(conversations)].turn(3_000, events=300), gap=0)
        arena.rest()
        return (arena.seamtap.cpu_seconds() - before) * 1000 / _CALLS

    one = cost([first := conversation(0)])
    many = cost([first, *map(conversation, range(1, _CONVERSATIONS))])
    resident = arena.seamtap.resident_bytes() / 1e6
    arena.finish()
    verdict = f"{many / one:.2f} times as much, in {resident:.0f} MB; target {_TARGET}"
    figures = {"one": one, "twenty": many}
    yield Result("CPU for a 1 MB call, by conversations that take turns", "ms", figures, verdict, many / one <= _TARGET)
