"""Each stated limit, passed under a cap on memory and time."""

import gzip
import json
import socket
import time

import brotli
import psutil
import pytest
from backports import zstd

from tests.agents import Anthropic
from tests.rules.conftest import program

MEMORY_MB, SECONDS = 700, 10
BOMB = bytes(600 * 2**20)


@pytest.fixture(params=["plain", "cloak", "rule"])
def tap(request, seamtap, provider):
    seamtap.command = ["prlimit", f"--data={2 * MEMORY_MB * 10**6}", *seamtap.command]
    configs = {"cloak": {"privacy": {"enabled": True}}, "rule": {"rules": [{"onRequest": {"exec": "cat"}}]}}
    tap = seamtap.serve(provider.url, config=configs.get(request.param, {}))
    yield tap
    assert (Anthropic().ask(tap, "Hi.").text, len(provider.seen)) == ("Hello.", 1)
    with open(f"/proc/{tap.process.pid}/status") as status:
        assert next(int(line.split()[1]) for line in status if line.startswith("VmHWM")) < MEMORY_MB * 1000
    assert (tap.stop(), "Traceback" in tap.output, "report this" in tap.output) == (0, False, False)


def refused(tap, body, headers=None):
    started = time.monotonic()
    answer = tap.post("/v1/messages", body, headers)
    assert (answer.status, time.monotonic() - started < SECONDS) == (413, True), answer.body[:300]
    return answer.json["error"]["message"]


def test_a_body_past_128_mb(tap):
    assert "128 MB" in refused(tap, None, {"content-length": str(2**40)})
    assert "128 MB" in refused(tap, (BOMB[: 2**20] for _ in range(130)))
    packers = {
        "gzip": lambda data: gzip.compress(data, 1),
        "zstd": zstd.compress,
        "br": lambda data: brotli.compress(data, quality=1),
    }
    for name, pack in packers.items():
        assert "128 MB" in refused(tap, pack(BOMB), {"content-encoding": name})


def test_nesting_past_256_levels(tap):
    for depth in (300, 10_000_000):
        for opener, closer in ((b"[", b"]"), (b'{"a":', b"}")):
            body = b'{"messages":[{"role":"user","content":%b1%b}]}' % (opener * depth, closer * depth)
            assert "256 levels" in refused(tap, body)


def test_a_header_past_64_kb(tap):
    with socket.create_connection(("127.0.0.1", tap.port), timeout=SECONDS) as line:
        line.sendall(b"POST /v1/messages HTTP/1.1\r\nhost: localhost\r\nx-long: %b\r\n\r\n" % (b"a" * 70_000))
        assert b" 400 " in (answer := line.recv(9999))
        assert b"65536" in answer


def test_a_hook_that_prints_without_end(seamtap, provider):
    endless = program("import sys; [sys.stdout.buffer.write(bytes(2**20)) for _ in iter(int, 1)]")
    tap = seamtap.serve(provider.url, config={"rules": [{"onRequest": endless}]})
    assert Anthropic().ask(tap, "Hi.").text == "Hello."
    assert "128 MB" in tap.output
    assert psutil.Process(tap.process.pid).memory_info().rss < MEMORY_MB * 10**6


@pytest.mark.parametrize(
    ("text", "words"),
    [(json.dumps({"privacy": {"terms": ["word"] * 10**7}}), "128 KB"), ("[" * 50_000, "20 levels")],
    ids=["size", "nesting"],
)
def test_a_config_past_its_limits(seamtap, text, words):
    (seamtap.cwd / "config.json").write_text(text)
    started = time.monotonic()
    result = seamtap.run("check", "config.json")
    assert (result.returncode, words in result.stderr, time.monotonic() - started < SECONDS) == (1, True, True)
