import gzip
import json
import zlib

import brotli
import pytest

from seamtap.wire.encoding import zstd
from tests.samples import ANTHROPIC, SAMPLES, TEXT, TOKENS, encode, tokens_of

ENCODINGS = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress, "deflate": zlib.compress}


def shown(seamtap, call, part):
    result = seamtap.run("show", call["id"], f"--{part}")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def each_byte(data):
    return [data[at : at + 1] for at in range(len(data))]


def test_a_stream_split_at_every_byte_gives_the_same_reply_and_record(seamtap, tap, upstream):
    for sample in SAMPLES:
        whole = b"".join(sample.events)
        for chunks in ([whole], each_byte(whole)):
            upstream.script = lambda call, chunks=chunks: call.stream(chunks, pause=0.0001)
            assert sample.post(tap, stream=True).body == whole
    calls = seamtap.calls(8)
    assert [tokens_of(call) for call in calls] == [TOKENS] * 8
    replies = [shown(seamtap, call, "response") for call in calls]
    assert replies[::2] == replies[1::2]
    assert all(TEXT.encode() in encode(reply) for reply in replies)


def test_a_lone_surrogate_survives_both_ways(seamtap, tap, upstream):
    cut = "cut \ud83d"
    for sample in SAMPLES:
        events = [event.replace("é".encode(), b"\\ud83d") for event in sample.events]
        upstream.script = lambda call, events=events: call.stream(events)
        assert sample.post(tap, stream=True, text=cut).body == b"".join(events)
        assert json.loads(upstream.seen[-1].body) == sample.request(True, cut)
    for sample, call in zip(SAMPLES, seamtap.calls(4), strict=True):
        assert tokens_of(call) == TOKENS
        assert shown(seamtap, call, "request") == sample.request(True, cut)
        assert "caf\\ud83d" in json.dumps(shown(seamtap, call, "response"))
        assert "cut " in seamtap.run("show", call["id"]).stdout


def test_a_gzip_reply_of_any_status_decodes_and_is_recorded_as_text(seamtap, tap, upstream):
    error = encode({"error": {"message": "Not now."}})
    replies = {200: ANTHROPIC.body, 404: error, 429: error}
    for status, body in replies.items():
        packed = gzip.compress(body)
        upstream.script = lambda call, reply=(packed, status, [("content-encoding", "gzip")]): call.reply(*reply)
        for sample in SAMPLES:
            answer = sample.post(tap, headers={"accept-encoding": "gzip"})
            assert (answer.status, answer.headers["content-encoding"], answer.body) == (status, "gzip", packed)
    calls = seamtap.calls(12)
    assert [call["outcome"] for call in calls[4:]] == ["error"] * 8
    assert [shown(seamtap, call, "response") for call in calls[::5]] == [json.loads(each) for each in replies.values()]


@pytest.mark.parametrize("name", ENCODINGS)
def test_compressed_requests_and_replies_cross_and_are_read(seamtap, tap, upstream, name):
    pack, header = ENCODINGS[name], ("content-encoding", name)
    for sample in SAMPLES:
        for stream, reply in ((False, pack(sample.body)), (True, pack(b"".join(sample.events)))):
            upstream.script = lambda call, stream=stream, reply=reply: (
                call.stream(each_byte(reply), [header]) if stream else call.reply(reply, headers=[header])
            )
            request = pack(encode(sample.request(stream)))
            assert tap.post(sample.path(stream), request, dict([header])).body == reply
            assert (upstream.seen[-1].body, upstream.seen[-1].headers["content-encoding"]) == (request, name)
    calls = seamtap.calls(8)
    assert [(call["outcome"], tokens_of(call)) for call in calls] == [("complete", TOKENS)] * 8
    assert shown(seamtap, calls[4], "request") == SAMPLES[2].request()


def test_a_stream_with_no_content_type_is_read(seamtap, tap, upstream):
    for sample in SAMPLES:
        body = b"".join(sample.events)
        upstream.script = lambda call, body=body: (call.head(200, []), call.wfile.write(body), call.hang_up())
        assert sample.post(tap, stream=True).body == body
    assert [(call["outcome"], tokens_of(call)) for call in seamtap.calls(4)] == [("complete", TOKENS)] * 4


def test_what_cannot_be_read_is_still_forwarded_and_recorded(seamtap, tap, upstream):
    odd = [b"<html>", b"\xff\xfe", b"[]", b'{"usage":[],"content":7,"choices":[1],"output":"x","model":{}}', b""]
    encodings = [{}, {"content-encoding": "gzip"}, {"content-encoding": "invented"}]
    for sample in SAMPLES:
        for body in odd:
            for headers in encodings:
                upstream.script = lambda call, headers=headers: call.reply(call.body, headers=headers.items())
                assert tap.post(sample.path(), body, headers).body == body
    tap.stop()
    assert len(seamtap.calls()) == len(SAMPLES) * len(odd) * len(encodings)
