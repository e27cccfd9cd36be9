import http.client
import queue

import pytest

from tests.running import eventually
from tests.samples import SAMPLES
from tests.sockets import open_call


def chunked(call, start):
    call.begin_stream()
    call.chunk(start)


def with_a_length(call, start):
    call.head(200, [("content-type", "text/event-stream"), ("content-length", 99_999)])
    call.wfile.write(start)


def until_close(call, start):
    call.head(200, [("content-type", "text/event-stream")])
    call.wfile.write(start)


def outcomes(seamtap, tap):
    tap.stop()
    return [call["outcome"] for call in seamtap.calls()]


@pytest.mark.parametrize("framing", [chunked, with_a_length, until_close])
def test_when_the_provider_breaks_off_the_connection_is_cut(seamtap, tap, upstream, framing):
    for sample in SAMPLES:
        start = sample.events[0] + sample.events[1][:20]
        upstream.script = lambda call, start=start: (framing(call, start), call.hang_up())
        with pytest.raises(http.client.IncompleteRead) as cut:
            sample.post(tap, stream=True)
        assert cut.value.partial == start
    assert outcomes(seamtap, tap) == ["incomplete"] * 4


def test_a_clean_end_with_no_final_event_is_incomplete(seamtap, tap, upstream):
    for sample in SAMPLES:
        upstream.script = lambda call, sample=sample: call.stream(sample.events[:2])
        open_call(tap, sample.path(True), sample.request(True)).getresponse().read(len(b"".join(sample.events[:2])) + 1)
    assert outcomes(seamtap, tap) == ["incomplete"] * 4


def test_an_error_inside_a_200_stream_is_an_error(seamtap, tap, upstream):
    for sample in SAMPLES:
        events = [sample.events[0], sample.failure]
        upstream.script = lambda call, events=events: call.stream(events)
        assert sample.post(tap, stream=True).body == b"".join(events)
    assert outcomes(seamtap, tap) == ["error"] * 4


@pytest.mark.parametrize(("events", "outcome"), [(0, "aborted"), (2, "aborted"), (None, "complete")])
def test_when_the_harness_hangs_up_the_upstream_call_is_closed(seamtap, tap, upstream, events, outcome):
    """Before the reply, in the middle of it, and right after its final event, as Codex does."""
    heard = queue.Queue()
    for count, sample in enumerate(SAMPLES, 1):
        start = b"".join(sample.events[:events])
        upstream.script = lambda call, start=start: (start and chunked(call, start), heard.put(call.rfile.read(1)))
        connection = open_call(tap, sample.path(True), sample.request(True))
        eventually(lambda count=count: len(upstream.seen) == count)
        if start:
            assert connection.getresponse().read(len(start)) == start
        connection.close()
        assert heard.get(timeout=10) == b""
    assert outcomes(seamtap, tap) == [outcome] * 4
