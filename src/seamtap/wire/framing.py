"""How the events of a streamed reply lie in its body: as server-sent events, or as Gemini's JSON array."""

from abc import ABC, abstractmethod

from seamtap.wire import jsonio
from seamtap.wire.encoding import Decoder, known_encodings
from seamtap.wire.sse import Event, EventParser, is_event_stream


class Framing(ABC):
    content_type: str

    @abstractmethod
    def decode(self, body: bytes, content_type: str = "") -> list[Event]:
        """Reads the events of a whole body. Returns none if the body is not framed in this way."""

    @abstractmethod
    def encode(self, events: list[Event], *, first: bool = True, last: bool = True) -> bytes:
        """Writes a whole body, or one piece of it. The first piece must have an event."""


class _ServerSentEvents(Framing):
    content_type = "text/event-stream"

    def decode(self, body: bytes, content_type: str = "") -> list[Event]:
        parser = EventParser()
        events = parser.feed(body) + parser.close() if is_event_stream(content_type, body[:64]) else []
        return events if any(event.data for event in events) else []

    def encode(self, events: list[Event], *, first: bool = True, last: bool = True) -> bytes:
        return b"".join(event.raw for event in events)


class _JsonArray(Framing):
    content_type = "application/json"

    def decode(self, body: bytes, content_type: str = "") -> list[Event]:
        return [] if body[:1] == b"{" else [Event.of(data) for data in jsonio.as_objects(jsonio.loads_or_text(body))]

    def encode(self, events: list[Event], *, first: bool = True, last: bool = True) -> bytes:
        elements = b",".join(event.payload for event in events if event.payload.startswith(b"{"))
        return (b"[" if first else b"," if elements else b"") + elements + (b"]" if last else b"")


SSE, JSON_ARRAY = _ServerSentEvents(), _JsonArray()


def decode_stream(body: bytes, content_type: str = "") -> tuple[Framing, list[Event]] | None:
    """Finds the framing and the events of a whole, decompressed body. Returns None if it is no stream."""
    return next(((each, events) for each in (SSE, JSON_ARRAY) if (events := each.decode(body, content_type))), None)


class EventReader:
    """Decompresses and parses server-sent events as they arrive."""

    def __init__(self, content_encoding: str) -> None:
        self._decoder, self._parser = Decoder(known_encodings(content_encoding)), EventParser()

    def read(self, chunk: bytes | None) -> list[Event]:
        """Returns the events that this chunk completes. None ends the stream. Raises UnreadableError."""
        return self._parser.close() if chunk is None else self._parser.feed(self._decoder.feed(chunk))
