import gzip

import pytest
from aiohttp import web

from seamtap.demo.provider import ScriptedProvider
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.framing import JSON_ARRAY, SSE, EventReader, decode_stream
from seamtap.wire.model import Usage
from seamtap.wire.sse import Event
from tests.rules.conftest import python, shell, write_hooks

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


def test_a_reply_that_streams_as_a_json_array_meets_the_hooks_and_is_recorded(seamtap):
    format, path = FORMATS["gemini"], "/v1beta/models/m:streamGenerateContent"
    reply = format.compose("m", "Cleaning up.", [shell("rm -rf build"), shell("ls")], Usage(5, 7))
    write_hooks(seamtap, 'def drop_rm(e): return [c for c in e["calls"] if "rm" not in c["input"]["command"]]')
    array = [event.data for event in format.stream(reply, 4)]
    with ScriptedProvider(lambda _: web.json_response(array)).in_thread() as provider:
        tap = seamtap.serve(provider.url, config={"rules": [{"onToolCall": python("drop_rm", timeoutMs=60_000)}]})
        got = tap.post(path, {"contents": [{"role": "user", "parts": [{"text": "Go."}]}]}).json
    parts = [part for chunk in got for part in chunk["candidates"][0]["content"]["parts"]]
    assert parts[0] == {"text": "Cleaning up."}
    assert [part["functionCall"]["args"] for part in parts if "functionCall" in part] == [{"command": "ls"}]
    assert seamtap.calls(1)[0]["output_tokens"] == 7
