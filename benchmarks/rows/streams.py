"""32 streams at once, while another client sends 10 MB requests: the 99th percentile of the delay added to a chunk."""

from collections.abc import Iterator
from fractions import Fraction
from statistics import median

from benchmarks.arena import Arena
from benchmarks.crowd import chunk_delays, percentile
from benchmarks.result import Result

FORMATS = ("anthropic",)
_ROUNDS = 3


def measure(arena: Arena) -> Iterator[Result]:
    arena.contestants = [each for each in arena.contestants if each.keeps_chunks]
    arena.start()
    arena.warm_up(arena.conversation())
    conversation = arena.conversation().grow_to(10_000_000)
    clients = [arena.direct, *(each.client for each in arena.contestants)]
    worst = {client.name: [] for client in clients}
    for _ in range(_ROUNDS):
        heavy = [conversation.turn(1_500) for _ in range(5)]
        for client in arena.shuffled(clients):
            worst[client.name].append(percentile(chunk_delays(arena, client, 32, heavy), 99))
            arena.rest()
    arena.finish()
    added = {each.name: median(worst[each.name]) - median(worst["direct"]) for each in arena.contestants}
    yield Result.against_best_peer("Delay added to a chunk of 32 streams, 99th percentile", "ms", added, Fraction(1, 2))
