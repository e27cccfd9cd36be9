"""What the store holds of a call."""

from itertools import accumulate
from typing import Literal

import msgspec

Outcome = Literal["complete", "error", "blocked", "incomplete", "aborted"]


class CallRow(msgspec.Struct, kw_only=True):
    """A call's figures, which outlive its bodies. The fields are the columns of `calls`."""

    seq: int | None = None  # the order in which calls were written
    id: str
    time: float  # when the request came, in seconds since the epoch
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
    response_time_ms: float | None = None
    duration_ms: float
    usage: str | None = None  # `wire.view.Usage` as JSON: all that pricing needs

    @property
    def total_tokens(self) -> int | None:
        if self.input_tokens is None or self.output_tokens is None:
            return None
        return self.input_tokens + self.output_tokens


class Exchange(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The HTTP around a call's bodies, with credentials masked."""

    url: str
    request_headers: list[tuple[str, str]]
    response_headers: list[tuple[str, str]] = []
    streamed: bool = False
    error: str | None = None
    notes: list[str] = []


class Manifest(msgspec.Struct, omit_defaults=True):
    """The parts that make up a request."""

    # Each id less the one before it. A growing history is then a run of small numbers, which compresses well.
    steps: list[int]
    # The field of each part after the first; the rest are the history. None where the first part is the whole body.
    fields: list[str] | None = None

    def part_ids(self) -> list[int]:
        return list(accumulate(self.steps))
