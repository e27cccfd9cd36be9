import gzip

import pytest

from seamtap.wire.framing import JSON_ARRAY, SSE, EventReader, decode_stream
from seamtap.wire.sse import Event

EVENTS = [Event.of({"n": n}) for n in range(3)]


@pytest.mark.parametrize("framing", [SSE, JSON_ARRAY])
def test_a_stream_reads_back_whether_it_was_written_whole_or_in_pieces(framing):
    body = framing.encode(EVENTS[:1], last=False) + framing.encode(EVENTS[1:], first=False, last=False)
    body += framing.encode([], first=False)
    assert body == framing.encode(EVENTS)
    assert decode_stream(body, framing.content_type) == (framing, EVENTS)


@pytest.mark.parametrize("body", [b"", b"{}", b' {"a": [{}]}', b"[1]", b": ping\n\n", b"<html>"])
def test_other_bodies_are_no_stream(body):
    assert decode_stream(body, "text/event-stream") is None


def test_compressed_events_are_read_as_they_arrive():
    reader = EventReader("gzip")
    chunks = [bytes([byte]) for byte in gzip.compress(SSE.encode(EVENTS))]
    assert [event for chunk in [*chunks, None] for event in reader.read(chunk)] == EVENTS
