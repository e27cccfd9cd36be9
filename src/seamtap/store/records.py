"""What the store holds of a call."""

from itertools import accumulate
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

Time = Annotated[float, msgspec.Meta(ge=0, le=2**35)]  # a moment or a span; beyond this, a row is damaged
Outcome = Literal["complete", "error", "blocked", "incomplete", "aborted"]
# A lower bound leaves out something that was used. An estimate rests on counts that the provider did not give.
CostBasis = Literal["reported", "lower_bound", "estimate"]


class CallRow(msgspec.Struct, kw_only=True):
    """A call's figures, which outlive its bodies. The fields are the columns of `calls`."""

    seq: int | None = None  # the order in which calls were written
    id: str
    time: Time  # when the request came, in seconds since the epoch
    run: str  # the seamtap process that recorded it
    session: str
    project: str | None
    agent: str | None
    client: str | None
    purpose: str
    protocol: str
    format: str
    method: str
    path: str  # without its query
    is_model_call: bool
    subscription: bool
    model: str | None
    status: int | None
    outcome: Outcome
    stop_reason: str | None = None
    input_tokens: int | None = None
    output_tokens: int | None = None
    cache_read_tokens: int | None = None
    cache_write_tokens: int | None = None
    cost_usd: float | None = None
    response_time_ms: Time | None = None
    duration_ms: Time
    usage: str | None = None  # `wire.model.Usage` as JSON: all that pricing needs
    asked_model: str | None = None  # as the harness sent it, which is what rules match
    hook_failures: int = 0
    hidden: str | None = None  # how many values of each kind this call was the first to hide, as JSON
    input_cost_usd: float | None = None  # the share of the cost that its input took, cache included
    cached_rate: float | None = None  # dollars for one token read from the cache
    cost_basis: CostBasis = "reported"
    unpriced_tokens: str | None = None  # that the cost leaves out: input, output, cache reads and writes, as JSON
    user_cost_usd: float | None = None  # at the user's own prices, where a project's gave another cost
    dropped: Literal["tool_call", "tool_result"] | None = None  # by a hook, or by restoring
    restored: bool = False  # a secret went into a file or a command, which its steps name
    # The writer fills in the rest.
    retention: str | None = None  # its group; None for the user's own
    conversation: str = ""  # the id of its first call
    previous: int | None = None  # the seq of the call that this one goes on from
    opening: int | None = None  # a hash of the first prompt
    answer: int | None = None  # a hash of how the reply ends

    @property
    def total_tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens

    @property
    def context_tokens(self) -> int | None:
        """All of its input, cache included."""
        if self.input_tokens is None:
            return None
        return self.input_tokens + (self.cache_read_tokens or 0) + (self.cache_write_tokens or 0)

    def input_rates(self) -> tuple[int, float, float]:
        """How many tokens at the start came from the cache, the price of one of those, and of one of the rest."""
        cached, rate = self.cache_read_tokens or 0, self.cached_rate or 0
        fresh = (self.context_tokens or 0) - cached
        return cached, rate, max((self.input_cost_usd or 0) - cached * rate, 0) / fresh if fresh > 0 else rate


class StoredAttempt(msgspec.Struct, omit_defaults=True):
    """One try at sending a call."""

    url: str
    start_ms: float  # since the request came
    duration_ms: float = 0  # up to its headers, or its failure
    status: int | None = None
    error: str | None = None
    rule: str | None = None  # that asked for this try; None for the first
    model: str | None = None  # PROVIDER/MODEL, where `use` or a fallback named one


class Step(msgspec.Struct, omit_defaults=True):
    """One operation of a rule, or cloaking, and what came of it."""

    stage: str  # as the config spells it, or `translate`, `cloak` or `restore`
    rule: str
    operation: str  # such as `setModel` or `python ./hooks.py:trim`
    result: Literal["changed", "unchanged", "blocked", "failed", "skipped"]
    duration_ms: float = 0
    detail: str | None = None
    parts: list[int] = []  # the places, in the request as it was sent, of the parts that it changed in this call
    restored_in: list[str] = []  # of `restore`: the files and commands that got a secret's real value, never a value
    is_hook: bool = False
    changes: list[str] = []  # of `translate`: what was dropped, lowered, renamed or added


class Hidden(msgspec.Struct):
    """An entry of the audit trail."""

    kind: str
    count: int
    place: str  # such as `messages[4] tool result of Read`


RewriteCause = Literal["cloaking", "hook", "route", "thinking"]


class Rewrite(NamedTuple):
    """Why seamtap sent something old in a new form."""

    cause: RewriteCause
    sentence: str


class Exchange(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The HTTP around a call's bodies, with credentials masked."""

    url: str
    request_headers: list[tuple[str, str]]
    response_headers: list[tuple[str, str]] = []
    streamed: bool = False
    error: str | None = None
    notes: list[str] = []
    attempts: list[StoredAttempt] = []  # empty where there was one, as the harness meant it
    steps: list[Step] = []
    cloaked: bool = False
    hidden: list[Hidden] = []
    filtered: bool = False  # the model filter left out the request and the reply
    rewrote_history: str | None = None  # the sentence of its `Rewrite`
    harness_format: str | None = None  # of `original` and `delivered`, where the call was translated
    harness_path: str | None = None  # without its query, where the call was translated
    rewrite_cause: RewriteCause | None = None

    def __post_init__(self) -> None:
        if not self.rewrite_cause and (self.rewrote_history or "").startswith("Cloaking"):  # as version 1 stored it
            self.rewrite_cause = "cloaking"


class Manifest(msgspec.Struct, omit_defaults=True):
    """The parts that make up a request."""

    # Each id less the one before it. A growing history is then a run of small numbers, which compresses well.
    id_deltas: list[int] = msgspec.field(name="steps")
    # The field of each part after the first; the rest are the history. None where the first part is the whole body.
    fields: list[str] | None = None
    original: "Manifest | None" = None  # the request as the harness sent it, where rules changed it
    delivered: int | None = None  # the part that holds the reply as the harness got it, where rules changed it

    def part_ids(self) -> list[int]:
        return list(accumulate(self.id_deltas))

    def every_part_id(self) -> list[int]:
        original = self.original.part_ids() if self.original else []
        return self.part_ids() + original + ([self.delivered] if self.delivered else [])


def path_text(path: Path | str) -> str:
    """A path as the record keeps it. A name on disk need not be UTF-8."""
    return str(path).encode(errors="replace").decode()


def milliseconds(seconds: float) -> float:
    """As the record keeps them."""
    return round(seconds * 1000, 1)
