"""A fault inside seamtap itself."""

import http.client
import secrets

import pytest

from tests.samples import SAMPLES

# Every rule's replacement fails, quoting what it was given; so does reading a request that has a header `x-break`.
BREAK = """
import seamtap.rules.reply, seamtap.wire.http.messages
def fail(self, piece): raise KeyError(piece + open("quoted").read())
seamtap.rules.reply.Replacing.feed = fail
with_model = seamtap.wire.http.messages.HttpRequest.with_model
seamtap.wire.http.messages.HttpRequest.with_model = lambda self, model: (
    fail(self, "") if "x-break" in self.headers else with_model(self, model)
)
"""
STICK = """
import time, seamtap.record.recorder as recorder
recorder._LONGEST_STALL, recorder.CallWriter.write = 0.5, lambda *_: time.sleep(999)
"""
RULES = [{"onRequest": {"setModel": "other"}, "onStreamChunk": {"replace": {"from": "a", "to": "b"}}}]


@pytest.fixture
def broken(seamtap, upstream, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(BREAK)
    (seamtap.cwd / "quoted").write_text(secrets.token_hex(8))
    return seamtap.serve(upstream.url, config={"rules": RULES}, env={"PYTHONPATH": str(tmp_path)})


def test_a_fault_before_the_reply_is_an_error_in_the_vendors_shape(seamtap, broken, upstream):
    log = seamtap.state / "debug.log"
    for sample in SAMPLES:
        answer = sample.post(broken, headers={"x-break": "1"})
        assert (answer.status, answer.headers["x-should-retry"]) == (500, "false")
        assert f"Please report this, with {log}" in answer.json["error"]["message"]
    assert ([call["outcome"] for call in seamtap.calls(4)], upstream.seen) == (["error"] * 4, [])
    assert log.read_text().count("KeyError") == 4 and "in fail" in log.read_text()
    assert (seamtap.cwd / "quoted").read_text() not in log.read_text() + broken.output
    assert log.stat().st_mode & 0o777 == 0o600


def test_a_fault_in_mid_stream_cuts_the_connection(seamtap, broken, upstream):
    for sample in SAMPLES:
        upstream.script = lambda call, sample=sample: call.stream(sample.events)
        with pytest.raises((http.client.IncompleteRead, ConnectionError)):
            sample.post(broken, stream=True)
    assert [call["outcome"] for call in seamtap.calls(4)] == ["error"] * 4
    assert "Please report this" in broken.output and "Traceback" not in broken.output


def test_the_debug_log_is_capped(seamtap, broken):
    for _ in range(1200):
        SAMPLES[0].post(broken, headers={"x-break": "1"})
    sizes = [path.stat().st_size for path in seamtap.state.glob("debug.log*")]
    assert len(sizes) == 2 and sum(sizes) < 530_000


def test_a_fault_in_a_command_goes_to_the_debug_log_without_its_message(seamtap, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import seamtap.cli.commands.log as log\nlog.run = lambda _: {}['quoted']"
    )
    result = seamtap.run("log", env={"PYTHONPATH": str(tmp_path)})
    assert result.returncode == 1 and "Please report this" in result.stderr and "quoted" not in result.stderr
    assert "KeyError" in (seamtap.state / "debug.log").read_text()


def test_a_recorder_that_is_stuck_does_not_hold_up_the_exit(seamtap, provider, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(STICK)
    tap = seamtap.serve(provider.url, env={"PYTHONPATH": str(tmp_path)})
    assert SAMPLES[0].post(tap).status == 200
    assert tap.stop() == 0 and "may not be recorded" in tap.output
