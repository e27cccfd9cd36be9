"""Cloaking at ten times the usual size, on one very long line, and beside other calls that stream.

The same text goes as ten conversations and as one. Pins are a conversation's own, so each is scanned whole.
"""

from collections.abc import Iterator
from statistics import mean

from benchmarks.arena import Arena
from benchmarks.conversation import Turn
from benchmarks.crowd import chunk_delays, percentile
from benchmarks.result import Result

JOB, FORMATS, ALONE = "cloak", ("anthropic",), True
_MB = 1_000_000
_LINEAR = 15  # times as long, for ten times the size
_UNNOTICED_MS = 100


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    arena.warm_up(arena.conversation())

    def request(text: str, size: int) -> Turn:
        conversation = arena.conversation()
        for start in range(0, len(text), size):
            conversation.add(text[start : start + size])
        return conversation.turn(0)

    source = arena.source.take(10 * _MB)
    for title, text, size in (("many messages", source, 4_500), ("one line", source.replace("\n", " "), 10 * _MB)):
        tenths = (request(text[start : start + _MB], size) for start in range(0, len(text), _MB))
        small = mean(arena.added([each])["seamtap"] for each in tenths)
        large = arena.added([request(text, size)])["seamtap"]
        verdict = f"{large / small:.1f} times as long; target {_LINEAR}"
        figures = {"1 MB": small, "10 MB": large}
        yield Result(f"Time added, cloaking, never seen, {title}", "ms", figures, verdict, large / small <= _LINEAR)

    delays = chunk_delays(arena, arena.seamtap.client, streams=1, heavy=[request(source, 4_400)])
    figures = {"99th percentile": percentile(delays, 99), "longest": max(delays)}
    verdict = f"at most {max(delays):.0f} ms; target {_UNNOTICED_MS}"
    yield Result(
        "Delay of another call's chunks while 10 MB is cloaked", "ms", figures, verdict, max(delays) <= _UNNOTICED_MS
    )
