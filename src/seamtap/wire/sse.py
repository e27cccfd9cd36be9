"""Server-sent events. Bytes in, events out; the events' raw bytes add up to the input, however it was cut."""

import re
from dataclasses import dataclass

from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json

# A lone CR ends a line only once the next byte shows that no LF follows.
_BLANK_LINE = re.compile(rb"\n\n|\r\n\r\n|\n\r\n|\r\r\n|\n\r(?=[^\n])|\r\r(?=[^\n])")
_BOM = b"\xef\xbb\xbf"


@dataclass(slots=True)
class Event:
    raw: bytes
    name: str | None
    payload: bytes
    data: Json  # empty unless the payload is a JSON object

    @classmethod
    def parse(cls, raw: bytes) -> "Event":
        name, lines = None, []
        for line in raw.removeprefix(_BOM).splitlines():
            field, _, value = line.partition(b":")
            if field == b"data":
                lines.append(value.removeprefix(b" "))
            elif field == b"event":
                name = value.strip().decode(errors="replace")
        payload = b"\n".join(lines)
        return cls(raw, name, payload, jsonio.as_object(jsonio.loads_or_text(payload)))

    @classmethod
    def of(cls, data: Json, name: str | None = None) -> "Event":
        payload = jsonio.dumps(data)
        head = f"event: {name}\n".encode() if name else b""
        return cls(b"%bdata: %b\n\n" % (head, payload), name, payload, data)


class EventParser:
    def __init__(self) -> None:
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[Event]:
        resume_at = max(0, len(self._pending) - 3)
        self._pending += chunk
        ends = [match.end() for match in _BLANK_LINE.finditer(self._pending, resume_at)]
        if not ends:
            return []
        whole = bytes(self._pending[: ends[-1]])
        del self._pending[: ends[-1]]
        return [Event.parse(whole[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    def close(self) -> list[Event]:
        """The last event, where the stream ended without a blank line."""
        rest, self._pending = bytes(self._pending), bytearray()
        return [Event.parse(rest)] if rest else []


def is_event_stream(content_type: str, start: bytes) -> bool:
    """The ChatGPT backend streams with no content type, so the first bytes count too."""
    return "event-stream" in content_type or start.lstrip(_BOM + b"\r\n").startswith((b"event:", b"data:", b":"))
