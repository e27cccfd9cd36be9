"""What is known of one call while it is on its way."""

import os
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field

from seamtap.config.load import LoadedConfig
from seamtap.proxy.chain import Handover
from seamtap.store.records import Attempt, Hidden, Outcome, Step, milliseconds
from seamtap.wire.captured import CapturedReply, Chunk, read_chunks
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.http import Headers, HttpReply, HttpRequest


@dataclass(slots=True)
class Call:
    request: HttpRequest  # as the provider last got it, or as the harness sent it if it went nowhere
    id: str = field(default_factory=lambda: os.urandom(6).hex())
    time: float = field(default_factory=time.time)
    started: float = field(default_factory=lambda: time.perf_counter())
    loaded: LoadedConfig | None = None  # the config in force when it began
    project: str | None = None
    ended: float = 0.0
    status: int | None = None
    reply_headers: Headers = field(default_factory=Headers)
    chunks: list[Chunk] = field(default_factory=list)
    reply_size: int = 0
    ending: Outcome | None = None  # where it was not the provider's last byte that ended the call
    error: str | None = None
    notes: list[str] = field(default_factory=list)
    client: str | None = None  # known only where a rule or cloaking had to know
    asked: HttpRequest | None = None  # as the harness sent it, where that differs from `request`
    ruled: bool = False  # rules changed the request's body
    delivered: bytes | None = None  # the assembled reply as the harness got it, where rules changed it
    attempts: list[Attempt] = field(default_factory=list)
    steps: list[Step] = field(default_factory=list)
    cloaks: bool = False  # cloaking is on for this call
    cloaked: bool = False  # and `request` has been through it
    hidden: list[Hidden] = field(default_factory=list)
    rewrote_history: str | None = None
    handover: Handover | None = None  # where another tap passed it on. That one records it
    meets_cloaking_tap: bool = False  # the harness's own upstream is a tap that cloaks
    provider_url: str | None = None  # where the next tap sent it
    answered_by_rule: bool = False  # the reply is a rule's own, so no provider billed it
    reuses_connections: bool = True  # until a pooled one fails it, since the others are then likely dead too

    @property
    def size(self) -> int:
        """About how many bytes it holds."""
        return len(self.request.body) + self.reply_size + 4096

    @property
    def url(self) -> str:
        """Where a provider got it."""
        return self.provider_url or self.request.url

    def start_attempt(self, rule: str | None = None) -> None:
        self.attempts.append(Attempt(self.request.url, milliseconds(time.perf_counter() - self.started), rule=rule))

    def end_attempt(self, status: int | None = None, error: str | None = None) -> None:
        attempt = self.attempts[-1]
        attempt.duration_ms = round(milliseconds(time.perf_counter() - self.started) - attempt.start_ms, 1)
        attempt.status, attempt.error = status, error

    def capture(self, reply: HttpReply) -> HttpReply:
        """The same reply, with a copy of each chunk kept for the record."""
        self.status, self.reply_headers, self.chunks, self.reply_size = reply.status, reply.headers, [], 0
        return HttpReply(reply.status, reply.headers, self._keep(reply.chunks), reply.reason)

    def read_reply(self) -> CapturedReply:
        content_type, encoding = (self.reply_headers.get(name, "") for name in ("content-type", "content-encoding"))
        return read_chunks(self.request.endpoint, content_type, encoding, self.chunks, was_cut=self.ending is not None)

    async def _keep(self, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
        async for chunk in chunks:
            self.reply_size += len(chunk)
            if self.reply_size <= MAX_BODY:
                self.chunks.append((time.perf_counter(), chunk))
            yield chunk
