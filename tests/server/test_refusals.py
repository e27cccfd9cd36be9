import gzip
import json

import brotli

from seamtap.wire.encoding import zstd
from tests.samples import ANTHROPIC, SAMPLES

LIMIT = 128 * 2**20


def test_a_foreign_host_or_origin_gets_403(tap, upstream):
    names = ["site.example", "localhost.example", "127.0.0.1.example", f"site.example:{tap.port}", "notlocalhost"]
    foreign = [{"host": name} for name in names] + [{"origin": f"https://{name}"} for name in names]
    for headers in [*foreign, {"origin": "null"}, {"host": "["}, {"origin": "http://["}]:
        for sample in SAMPLES:
            assert sample.post(tap, headers=headers).status == 403, headers
        assert tap.request("OPTIONS", "/v1/messages", headers=headers).status == 403, headers
    assert upstream.seen == []


def test_each_name_of_loopback_is_let_in(tap):
    for host in ("localhost", f"LOCALHOST:{tap.port}", f"127.0.0.1:{tap.port}", f"[::1]:{tap.port}"):
        assert ANTHROPIC.post(tap, headers={"host": host}).status == 200, host


def test_a_websocket_upgrade_gets_426(tap, upstream):
    upgrade = {"connection": "Upgrade", "upgrade": "WebSocket", "sec-websocket-version": "13"}
    assert tap.request("GET", "/v1/responses", headers=upgrade).status == 426
    assert upstream.seen == []


def test_an_offer_to_upgrade_to_http2_is_ignored(tap, upstream):
    """Java's client and `curl --http2` make it on every plain call."""
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": "h2c", "http2-settings": ""}
    assert ANTHROPIC.post(tap, headers=offer).status == 200
    assert json.loads(upstream.seen[0].body) == ANTHROPIC.request()


def test_a_body_past_the_limit_is_refused_before_it_is_read(tap, upstream):
    answer = tap.post("/v1/messages", b"{", {"content-length": str(LIMIT + 1)})
    assert answer.status == 413
    assert "128 MB" in answer.json["error"]["message"]
    assert upstream.seen == []


def test_the_limit_holds_after_decompression(seamtap, tap, upstream):
    spaces = b" " * (LIMIT + 1)
    bodies = {"gzip": gzip.compress(spaces, 1), "zstd": zstd.compress(spaces), "br": brotli.compress(spaces, quality=1)}
    for encoding, body in bodies.items():
        assert tap.post("/v1/messages", body, {"content-encoding": encoding}).status == 413
    assert upstream.seen == []
    assert [call["outcome"] for call in seamtap.calls(3)] == ["blocked"] * 3


def test_runaway_nesting_is_refused(tap, upstream):
    for depth in (300, 1_000_000):
        for opener, closer in ((b"[", b"]"), (b'{"a":', b"}")):
            answer = tap.post("/v1/messages", b'{"messages":%b1%b}' % (opener * depth, closer * depth))
            assert answer.status == 413
            assert "nested" in answer.json["error"]["message"]
    assert upstream.seen == []


def test_brackets_in_text_are_no_nesting(tap):
    for text in ("[" * 100_000, '\\"[{' * 50_000, "\\" + '"' + "{" * 999):
        assert ANTHROPIC.post(tap, text=text).status == 200
