"""Resident memory on a 1 MB conversation, and whether seamtap's stays flat over a long day."""

from collections.abc import Iterator

from benchmarks.arena import Arena
from benchmarks.result import Result

JOB, FORMATS = "cloak", ("anthropic",)
_LIMIT_MB = 120
_FLAT = 1.1  # allocators and bounded caches settle within a tenth
_CONVERSATIONS, _TURNS, _SETTLED_AFTER = 200, 50, 40


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    large = arena.conversation(opening=20_000).grow_to(1_000_000)
    arena.warm_up(large)
    resident = {each.name: each.resident_bytes() / 1e6 for each in arena.contestants}

    samples = []
    for _ in range(_CONVERSATIONS):
        conversation = arena.conversation()
        for turn in [*(conversation.turn(200, events=12) for _ in range(_TURNS - 1)), large.turn(200)]:
            arena.load(turn, gap=0)
            arena.seamtap.client.call(turn)
        arena.seamtap.await_idle()
        samples.append(arena.seamtap.resident_bytes() / 1e6)
    arena.finish()

    ours, early, late = resident["seamtap"], max(samples[:_SETTLED_AFTER]), max(samples[-_SETTLED_AFTER:])
    yield Result(
        "Memory, recording and cloaking", "MB", resident, f"{ours:.0f} MB; target {_LIMIT_MB}", ours <= _LIMIT_MB
    )
    yield Result(
        f"Memory of seamtap over {_CONVERSATIONS * _TURNS:,} calls",
        "MB",
        {"first fifth": early, "last fifth": late},
        f"{late / early:.2f} times as much, {max(samples):.0f} MB at most; target {_FLAT} times and {_LIMIT_MB} MB",
        late / early <= _FLAT and max(samples) <= _LIMIT_MB,
    )
