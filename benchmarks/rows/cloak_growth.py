"""Cloaking at ten times the usual size, on one very long line, and beside other calls that stream."""

from collections.abc import Iterator
from statistics import median

from benchmarks.arena import Arena
from benchmarks.conversation import Turn
from benchmarks.crowd import chunk_delays, percentile
from benchmarks.result import Result

JOB, FORMATS, ALONE = "cloak", ("anthropic",), True
_LINEAR = 15  # times as long, for ten times the size
_UNNOTICED_MS = 100


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    arena.warm_up(arena.conversation())

    def many_messages(size: int) -> Turn:
        return arena.conversation().grow_to(size).turn(0)

    def one_line(size: int) -> Turn:
        conversation = arena.conversation()
        conversation.add(arena.source.take(size).replace("\n", " "))
        return conversation.turn(0)

    for title, request in (("many messages", many_messages), ("one line", one_line)):
        small = median(arena.added([request(1_000_000)])["seamtap"] for _ in range(3))
        large = arena.added([request(10_000_000)])["seamtap"]
        verdict = f"{large / small:.1f} times as long; target {_LINEAR}"
        figures = {"1 MB": small, "10 MB": large}
        yield Result(f"Time added, cloaking, never seen, {title}", "ms", figures, verdict, large / small <= _LINEAR)

    delays = chunk_delays(arena, arena.seamtap.client, streams=1, heavy=[many_messages(10_000_000)])
    figures = {"99th percentile": percentile(delays, 99), "longest": max(delays)}
    verdict = f"at most {max(delays):.0f} ms; target {_UNNOTICED_MS}"
    yield Result(
        "Delay of another call's chunks while 10 MB is cloaked", "ms", figures, verdict, max(delays) <= _UNNOTICED_MS
    )
