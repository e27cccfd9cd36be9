"""Reads a reply afterwards, from the chunks in which it came."""

from dataclasses import dataclass, field
from itertools import accumulate

from seamtap.wire import jsonio
from seamtap.wire.encoding import Decoder
from seamtap.wire.format import Format
from seamtap.wire.formats.registry import Endpoint
from seamtap.wire.framing import SSE, decode_stream
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.model import Failure, Reply
from seamtap.wire.sse import Event

Chunk = tuple[float, bytes]  # when it came, and its bytes


@dataclass(slots=True)
class CapturedReply:
    body: bytes = b""  # decompressed, and assembled if it was a model's stream
    streamed: bool = False
    finished: bool = False  # a stream reached its final event, or a clean end that harnesses accept
    first_token_at: float | None = None
    reply: Reply = field(default_factory=Reply)
    failure: Failure | None = None
    unreadable: str | None = None


def read_chunks(
    endpoint: Endpoint, content_type: str, content_encoding: str, chunks: list[Chunk], was_cut: bool = False
) -> CapturedReply:
    captured, format = CapturedReply(), endpoint.format
    plain: list[Chunk] = []
    try:
        decoder = Decoder(content_encoding)
        plain.extend(((at, decoder.feed(chunk)) for at, chunk in chunks) if content_encoding else chunks)
    except UnreadableError as error:
        captured.unreadable = str(error)
    captured.body = b"".join([chunk for _, chunk in plain])
    if not captured.body:
        return captured
    if endpoint.is_model_call and (stream := decode_stream(captured.body, content_type)):
        framing, events = stream
        # Only server-sent events keep their own bytes, which tell in what chunk each one came.
        return _read_events(format, events, plain if framing is SSE else plain[:1], captured, was_cut)
    if isinstance(body := jsonio.loads_or_text(captured.body), dict):
        captured.failure = format.failure(body)
        if endpoint.is_model_call and (not captured.failure or format.is_reply(body)):
            captured.reply, captured.first_token_at = format.reply(body), plain[0][0]
    return captured


def _read_events(
    format: Format, events: list[Event], chunks: list[Chunk], captured: CapturedReply, was_cut: bool
) -> CapturedReply:
    body = format.assemble(events)
    captured.body, captured.streamed, captured.reply = jsonio.dumps(body), True, format.reply(body)
    captured.finished = any(map(format.is_final, reversed(events))) if was_cut else format.is_complete(events)
    if captured.finished and any(block.kind == "tool_call" for block in captured.reply.blocks):
        captured.reply.stop_reason = captured.reply.stop_reason or "toolUse"
    ends = accumulate(len(event.raw) for event in events)
    if token_end := next((end for end, event in zip(ends, events, strict=True) if format.has_token(event)), None):
        received = zip(accumulate(len(chunk) for _, chunk in chunks), chunks, strict=True)
        captured.first_token_at = next((at for size, (at, _) in received if size >= token_end), chunks[-1][0])
    captured.failure = format.failure(body) or format.failure_in(events[-1])
    return captured
