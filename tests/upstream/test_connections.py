import http.client
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.running import eventually
from tests.samples import ANTHROPIC, SAMPLES
from tests.sockets import open_call


def test_upstream_connections_are_pooled(tap, upstream):
    upstream.script = lambda call: call.stream(ANTHROPIC.events)
    for _ in range(5):
        ANTHROPIC.post(tap, stream=True)
    assert len({seen.port for seen in upstream.seen}) == 1


def test_a_pooled_connection_that_the_provider_closed_is_replaced(tap, upstream):
    upstream.script = lambda call: (call.reply(), call.hang_up())
    assert {sample.post(tap).status for sample in SAMPLES * 5} == {200}


def test_a_pooled_connection_that_closes_as_it_is_used_is_replaced(tap, upstream):
    upstream.script = lambda call: call.hang_up() if len(upstream.seen) == 2 else call.reply()
    assert [ANTHROPIC.post(tap).status for _ in range(2)] == [200, 200]


def test_a_call_that_a_fresh_connection_drops_is_not_sent_twice(tap, upstream):
    upstream.script = lambda call: call.hang_up()
    assert (ANTHROPIC.post(tap).status, len(upstream.seen)) == (502, 1)


def test_a_long_silence_ends_nothing(seamtap, upstream, tmp_path):
    """seamtap's clock runs a thousand times too fast here, so each pause is a quarter of an hour to it."""
    (tmp_path / "sitecustomize.py").write_text(
        "import asyncio, uvloop\n"
        "class Hurried(asyncio.SelectorEventLoop):\n"
        "    def call_at(self, when, *rest, **options):\n"
        "        wait = when - self.time()\n"
        "        return super().call_at(self.time() + wait / 1000 if wait > 45 else when, *rest, **options)\n"
        "uvloop.run = lambda main: asyncio.Runner(loop_factory=Hurried).run(main)\n"
    )
    tap = seamtap.serve(upstream.url, env={"PYTHONPATH": str(tmp_path)})
    halves = [ANTHROPIC.events[0], b"".join(ANTHROPIC.events[1:])]
    upstream.script = lambda call: (time.sleep(0.9), call.stream(halves, pause=0.9))
    assert ANTHROPIC.post(tap, stream=True).body == b"".join(halves)


def test_an_unreachable_provider_gives_502_in_the_vendors_shape(seamtap):
    with socket.socket() as nobody:
        nobody.bind(("127.0.0.1", 0))
        origin = f"http://127.0.0.1:{nobody.getsockname()[1]}"
        tap = seamtap.serve(origin)
        anthropic, chat, responses, gemini = answers = [sample.post(tap) for sample in SAMPLES]
    for answer in answers:
        assert answer.status == 502
        assert origin in answer.json["error"]["message"]
        assert "refused" in answer.json["error"]["message"]
    assert (anthropic.json["type"], anthropic.json["error"]["type"]) == ("error", "api_error")
    assert chat.json["error"]["type"] and responses.json["error"]["type"]
    assert gemini.json["error"]["code"] == 502 and gemini.json["error"]["status"]
    assert [(call["status"], call["outcome"]) for call in seamtap.calls(4)] == [(502, "error")] * 4


def test_a_port_in_use_gets_a_clear_error(seamtap, upstream):
    result = seamtap.run("--target", "http://127.0.0.1:1", "--port", upstream.port)
    assert result.returncode == 1
    assert f"port {upstream.port} is in use" in result.stderr
    assert "Traceback" not in result.stderr


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::1]"])
def test_a_target_that_is_seamtap_itself_gets_a_clear_error(seamtap, host):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    result = seamtap.run("--target", f"http://{host}:{port}/v1", "--port", port)
    assert result.returncode == 1
    assert "seamtap itself" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=["SIGINT", "SIGTERM"])
def test_a_signal_lets_an_open_call_finish_and_records_it(seamtap, tap, upstream, number):
    upstream.script = lambda call: call.stream(ANTHROPIC.events, pause=0.1)
    response = open_call(tap, ANTHROPIC.path(), ANTHROPIC.request(True)).getresponse()
    tap.process.send_signal(number)
    assert response.read() == b"".join(ANTHROPIC.events)
    assert tap.process.wait(20) == 0
    assert [call["outcome"] for call in seamtap.calls()] == ["complete"]


def test_a_signal_cuts_a_call_that_does_not_finish_and_records_it(seamtap, tap, upstream):
    over = threading.Event()
    upstream.script = lambda call: (call.begin_stream(), call.chunk(ANTHROPIC.events[0]), over.wait(30))
    response = open_call(tap, ANTHROPIC.path(), ANTHROPIC.request(True)).getresponse()
    eventually(lambda: upstream.seen)
    assert tap.stop() == 0
    over.set()
    with pytest.raises((http.client.IncompleteRead, ConnectionError)):
        response.read()
    assert [(call["outcome"], call["input_tokens"]) for call in seamtap.calls()] == [("aborted", 100)]


@pytest.mark.parametrize(("rules", "tries"), [([], 2), ([{"onError": {"retry": 2, "backoffMs": 1}}], 4)])
def test_a_pool_of_connections_that_drop_costs_one_more_try_which_is_recorded(seamtap, upstream, rules, tries):
    tap, together = seamtap.serve(upstream.url, config={"rules": rules}), threading.Barrier(8)
    upstream.script = lambda call: (together.wait(20), call.reply())
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda _: ANTHROPIC.post(tap), range(8)))
    pooled, upstream.script = {seen.port for seen in upstream.seen}, lambda call: call.hang_up()
    assert ANTHROPIC.post(tap).status == 502
    assert [seen.port in pooled for seen in upstream.seen[8:]] == [True] + [False] * (tries - 1)
    tap.stop()
    assert seamtap.run("show").stdout.count("closed the connection without a reply") >= tries
