"""Time added before the first byte with cloaking on. Each request holds a secret, and none may arrive."""

import secrets
from collections.abc import Iterator
from fractions import Fraction

from benchmarks.arena import Arena
from benchmarks.conversation import Conversation, Turn
from benchmarks.result import Result

JOB = "cloak"


def measure(arena: Arena) -> Iterator[Result]:
    arena.start()
    arena.warm_up(arena.conversation())
    emails = []

    def with_secret(conversation: Conversation) -> Turn:
        emails.append(f"{secrets.token_hex(4)}@{secrets.token_hex(4)}.com")
        conversation.add(f"DB_PASSWORD={secrets.token_urlsafe(12)}\nOWNER={emails[-1]}\n")
        return conversation.turn(1_500)

    def none_arrives() -> None:
        if any(email.encode() in arena.last_request() for email in emails):
            raise RuntimeError("a secret reached the provider")

    conversations = [arena.conversation(opening=20_000).grow_to(980_000) for _ in range(5)]
    unseen = arena.added(list(map(with_secret, conversations)), none_arrives)
    turns = [with_secret(conversations[0]) if n % 5 == 0 else conversations[0].turn(1_500) for n in range(20)]
    next_turn = arena.added(turns, none_arrives)
    arena.finish()
    yield Result.against_best_peer("Time added, cloaking, next turn of 1 MB", "ms", next_turn, Fraction(1, 150))
    yield Result.against_best_peer("Time added, cloaking, 1 MB never seen", "ms", unseen, Fraction(1, 20))
