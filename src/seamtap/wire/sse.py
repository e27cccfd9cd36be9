"""Server-sent events. Bytes in, events out; the events' raw bytes add up to the input, however it was cut."""

import re
from contextlib import suppress
from dataclasses import dataclass

from seamtap.wire import jsonio
from seamtap.wire.jsonio import Json

# A lone CR ends a line only once the next byte shows that no LF follows.
_BLANK_LINE = re.compile(rb"\n\n|\r\n\r\n|\n\r\n|\r\r\n|\n\r(?=[^\n])|\r\r(?=[^\n])")
# Nearly every stream has no CR, and one line of data to an event. These two read it in half the time.
_USUAL_BLANK_LINE = re.compile(rb"\n\n")
_USUAL_EVENT = re.compile(rb"(?:event: ([\w.]+)\n)?data: (.*)\n\n")
_BOM, _CR = b"\xef\xbb\xbf", ord("\r")


@dataclass(slots=True)
class Event:
    raw: bytes
    name: str | None
    payload: bytes
    data: Json  # empty unless the payload is a JSON object
    is_malformed: bool = False  # it may hold JSON that some clients read, and others skip or fail on

    @classmethod
    def parse(cls, raw: bytes) -> "Event":
        usual = _CR not in raw and _USUAL_EVENT.fullmatch(raw)
        name, payload, is_odd = (usual[1], usual[2], False) if usual else _read_lines(raw)
        data = jsonio.loads_or_text(payload)
        if is_broken := not isinstance(data, dict) and b"{" in payload:
            with suppress(jsonio.UnreadableError):
                data = jsonio.loads_repaired(payload)
        label = None if name is None else name.decode("utf-8", "replace")
        return cls(raw, label, payload, jsonio.as_object(data), is_broken or is_odd)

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
        blank_line = _USUAL_BLANK_LINE if self._pending.find(_CR, resume_at) < 0 else _BLANK_LINE
        ends = [match.end() for match in blank_line.finditer(self._pending, resume_at)]
        if not ends:
            return []
        whole = bytes(self._pending[: ends[-1]])
        del self._pending[: ends[-1]]
        return [Event.parse(whole[start:end]) for start, end in zip([0, *ends], ends, strict=False)]

    def close(self) -> list[Event]:
        """The last event, where the stream ended without a blank line."""
        rest, self._pending = bytes(self._pending), bytearray()
        return [Event.parse(rest)] if rest else []


def _read_lines(raw: bytes) -> tuple[bytes | None, bytes, bool]:
    """Finds the name and the payload, and whether a BOM or JSON stands outside any field, as Gemini's errors do."""
    name, lines, stray = None, [], []
    for line in raw.removeprefix(_BOM).splitlines():
        field, _, value = line.partition(b":")
        if field == b"data":
            lines.append(value.removeprefix(b" "))
        elif field == b"event":
            name = value.strip()
        elif field not in (b"", b"id", b"retry"):
            stray.append(line)
    has_stray_json = any(b"{" in line for line in stray)
    return name, b"\n".join(lines or (stray if has_stray_json else [])), has_stray_json or raw.startswith(_BOM)


def is_event_stream(content_type: str, start: bytes) -> bool:
    """The first bytes count too: the ChatGPT backend streams with no content type, and gateways mislabel JSON."""
    start = start.lstrip(_BOM + b" \r\n")
    is_labelled = "event-stream" in content_type and not start.startswith((b"{", b"["))
    return is_labelled or start.startswith((b"event:", b"data:", b"id:", b"retry:", b":"))
