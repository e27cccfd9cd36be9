"""The facts of one call: what was received, what each attempt sent, and what came back. The recorder sees only this."""

import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field, replace

from seamtap.scope import Scope
from seamtap.store.records import Hidden, Outcome, Rewrite, Step
from seamtap.upstream.handover import Handover
from seamtap.upstream.target import Upstream
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.http.captured import CapturedReply, Chunk, read_chunks
from seamtap.wire.http.messages import Headers, HttpReply, HttpRequest


@dataclass(slots=True)
class Attempt:
    """One try at sending a call."""

    upstream: Upstream
    sent: HttpRequest
    rule: str | None = None  # that asked for this try
    is_cloaked: bool = False
    is_translated: bool = False  # it was written anew for its provider, and so is its reply for the harness
    reuses_connection: bool = True
    started: float = 0.0
    answered: float = 0.0  # when its headers came, or it failed
    status: int | None = None
    error: str | None = None
    provider_url: str | None = None  # where the upstream sent it, if that is another tap

    @property
    def url(self) -> str:
        return self.upstream.url_for(self.sent)


@dataclass(slots=True)
class Call:
    scope: Scope
    received: HttpRequest  # as the harness sent it
    upstream: Upstream  # where the harness meant it to go
    handover: Handover | None = None  # where another tap passed it on. That one records it
    meets_cloaking_tap: bool = False  # the harness's own upstream is a tap that cloaks
    hidden: list[Hidden] = field(default_factory=list)
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    time: float = field(default_factory=time.time)
    started: float = field(default_factory=lambda: time.perf_counter())
    ended: float = 0.0

    cloaks: bool = False  # it is to be cloaked
    body_changed: bool = False  # by rules
    rewrite: Rewrite | None = None
    attempts: list[Attempt] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    # The last reply: the provider's, or where there is none, seamtap's or a rule's own.
    status: int | None = None
    reply_headers: Headers = field(default_factory=Headers)
    chunks: list[Chunk] = field(default_factory=list)
    reply_size: int = 0
    answered_by_rule: bool = False  # so no provider billed it
    delivered: bytes | None = None  # the assembled reply as the harness got it, where rules changed it
    ending: Outcome | None = None  # where it was not the provider's last byte that ended the call
    error: str | None = None

    @property
    def last_attempt(self) -> Attempt:
        """For a call that went nowhere, the attempt that the harness meant."""
        return self.attempts[-1] if self.attempts else Attempt(self.upstream, self.received)

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return len(self.received.body) + self.reply_size + 4096

    def add_attempt(self, attempt: Attempt) -> None:
        if self.attempts:  # only the last one's body is recorded
            self.attempts[-1].sent = self.attempts[-1].sent.without_body()
        attempt.started = time.perf_counter()
        self.attempts.append(attempt)

    def without_request_bodies(self) -> "Call":
        attempts = [replace(each, sent=each.sent.without_body()) for each in self.attempts]
        return replace(self, received=self.received.without_body(), attempts=attempts)

    def capture(self, reply: HttpReply) -> HttpReply:
        """Returns the same reply, and keeps a copy of each chunk for the record."""
        self.status, self.reply_headers, self.chunks, self.reply_size = reply.status, reply.headers, [], 0
        return HttpReply(reply.status, reply.headers, self._keep(reply.chunks), reply.reason)

    def read_reply(self) -> CapturedReply:
        content_type, encoding = (self.reply_headers.get(name, "") for name in ("content-type", "content-encoding"))
        endpoint = self.last_attempt.sent.endpoint
        return read_chunks(endpoint, content_type, encoding, self.chunks, was_cut=self.ending is not None)

    async def _keep(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self.reply_size += len(chunk)
            if self.reply_size <= MAX_BODY:
                self.chunks.append((time.perf_counter(), chunk))
            yield chunk
