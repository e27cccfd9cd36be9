import http.client
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.samples import ANTHROPIC, SAMPLES, encode, named
from tests.sockets import open_call


def test_every_method_and_path_goes_on_as_written(tap, upstream):
    paths = ["/v1/a%2Fb/%7e?x=%20+&x=&y", "/v1/models/../files//1", "/v1/%E4%BD%A0?beta=true", "/api/hello", "/"]
    sent = [(method, path) for method in ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS") for path in paths]
    assert {tap.request(method, path).status for method, path in sent} == {200}
    assert [(seen.method, seen.path) for seen in upstream.seen] == sent


def test_bodies_cross_byte_for_byte(tap, upstream):
    upstream.script = lambda call: call.reply(call.body)
    odd_json = b'{ "z":1.10, "z":1e400,\r\n"model" : "\\u0061\\/", "invented":[ ] }\n'
    for sample in SAMPLES:
        for body in (odd_json, b'{"broken', bytes(range(256)) * 9000, b"", b"\xef\xbb\xbf{}", b"[]", b"null"):
            assert tap.post(sample.path(), body).body == body
            assert upstream.seen[-1].body == body
    tap.stop()
    assert "report this" not in tap.output


def test_a_chunked_request_arrives_whole(tap, upstream):
    tap.post("/v1/messages", iter([b'{"a":', b"1}"]))
    assert upstream.seen[0].body == b'{"a":1}'


def test_invented_fields_events_and_headers_survive(tap, upstream):
    for sample in SAMPLES:
        events = [b": a comment\n\n", sample.events[0], named("invented", x=[1]), b"data: ?\n\n", *sample.events[1:]]
        upstream.script = lambda call, events=events: call.stream(events, [("x-new", "a"), ("x-new", "b")])
        request = encode({**sample.request(True), "invented": {"x": None}})
        answer = tap.post(sample.path(True), request, {"x-invented": "1"})
        assert (answer.body, answer.headers.get_all("x-new")) == (b"".join(events), ["a", "b"])
        assert (upstream.seen[-1].body, upstream.seen[-1].headers["x-invented"]) == (request, "1")


def test_hop_by_hop_headers_are_dropped_and_none_is_invented(tap, upstream):
    hops = [("connection", "x-hop"), ("x-hop", "1"), ("keep-alive", "timeout=5")]
    upstream.script = lambda call: call.head(200, [*hops, ("content-length", 0)])
    connection = http.client.HTTPConnection("127.0.0.1", tap.port, timeout=20)
    connection.putrequest("POST", "/v1/messages", skip_accept_encoding=True)
    for header in [*hops, ("proxy-authorization", "x"), ("te", "trailers"), ("x-twice", "1"), ("x-twice", "2")]:
        connection.putheader(*header)
    connection.putheader("content-length", "2")
    connection.endheaders(b"{}")
    assert [name.lower() for name, _ in connection.getresponse().getheaders()] == ["content-length"]
    arrived = sorted((name.lower(), value) for name, value in upstream.seen[0].headers.items())
    host = f"127.0.0.1:{upstream.port}"
    assert arrived == [("content-length", "2"), ("host", host), ("x-twice", "1"), ("x-twice", "2")]


@pytest.mark.parametrize("value", ["José".encode(), "José".encode("latin-1")], ids=["utf-8", "latin-1"])
def test_a_header_that_is_not_ascii_keeps_its_letters(seamtap, tap, upstream, value):
    assert ANTHROPIC.post(tap, headers={"x-workspace": value}).status == 200
    assert upstream.seen[0].headers["x-workspace"].encode("latin-1") == "José".encode()
    assert len(seamtap.calls(1)) == 1


def test_redirects_are_not_followed_and_no_cookie_is_kept(seamtap, upstream):
    tap = seamtap.serve(f"http://localhost:{upstream.port}")  # cookie jars ignore bare addresses
    moved = [("location", f"{upstream.url}/elsewhere"), ("set-cookie", "a=1"), ("set-cookie", "b=2")]
    upstream.script = lambda call: call.reply(status=307, headers=moved)
    for _ in range(2):
        answer = ANTHROPIC.post(tap)
        assert (answer.status, answer.headers["location"]) == (307, moved[0][1])
        assert answer.headers.get_all("set-cookie") == ["a=1", "b=2"]
    assert [(seen.path, seen.headers["cookie"]) for seen in upstream.seen] == [("/v1/messages", None)] * 2


def test_each_chunk_goes_on_before_the_next_exists(tap, upstream):
    received = threading.Semaphore(0)
    for sample in SAMPLES:
        halves = [half for event in sample.events for half in (event[:9], event[9:])]

        def in_lockstep(call, halves=halves):
            call.begin_stream()
            for half in halves:
                call.chunk(half)
                received.acquire(timeout=25)
            call.chunk(b"")

        upstream.script = in_lockstep
        response = open_call(tap, sample.path(True), sample.request(True)).getresponse()
        for half in halves:
            assert response.read(len(half)) == half
            received.release()
        assert response.read() == b""


def test_a_slow_529_arrives_as_529(tap, upstream):
    body = encode({"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}})
    upstream.script = lambda call: (time.sleep(1), call.reply(body, 529, [("retry-after", "7")]))
    with ThreadPoolExecutor() as pool:
        for answer in pool.map(lambda sample: sample.post(tap, stream=True), SAMPLES):
            assert (answer.status, answer.body, answer.headers["retry-after"]) == (529, body, "7")


def test_many_open_calls_do_not_queue(tap, upstream):
    together = threading.Barrier(120, timeout=20)  # aiohttp's own pool stops at 100
    upstream.script = lambda call: (together.wait(), call.reply())
    with ThreadPoolExecutor(120) as pool:
        assert set(pool.map(lambda _: ANTHROPIC.post(tap).status, range(120))) == {200}


def test_it_listens_on_ipv6_too(tap):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this system has no IPv6 loopback")
    connection = http.client.HTTPConnection("::1", tap.port, timeout=20)
    connection.request("GET", "/v1/models")
    assert connection.getresponse().status == 200


@pytest.mark.parametrize(
    ("prefix", "path", "arrives"),
    [
        ("/v1", "/v1/messages", "/v1/messages"),
        ("/api/v1/", "/v1/chat/completions", "/api/v1/chat/completions"),
        ("", "/chat/completions", "/v1/chat/completions"),
        ("/anthropic", "/v1/messages?beta=true", "/anthropic/v1/messages?beta=true"),
    ],
)
def test_the_targets_path_is_joined_with_one_v1(seamtap, upstream, prefix, path, arrives):
    seamtap.serve(upstream.url + prefix).post(path, {})
    assert upstream.seen[0].path == arrives
