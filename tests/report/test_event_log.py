"""The event log, live and exported, and `seamtap sniff`."""

import json
import os
import secrets
import time

import pytest

from tests.report.conftest import PRICES, Chat, objects, words
from tests.running import eventually

CALL = ["before_provider_request", "after_provider_response", "message_end"]


def events_in(path):
    text, decoder, events = path.read_text(encoding="utf-8"), json.JSONDecoder(), []
    while text := text.lstrip():
        event, end = decoder.raw_decode(text)
        events.append(event)
        text = text[end:]
    return events


@pytest.fixture
def tap(seamtap, model):
    return seamtap.serve(model.url, config={"prices": PRICES, "logDir": "logs"})


def test_the_live_log_is_the_exported_one(seamtap, tap):
    key, log = secrets.token_hex(16), seamtap.cwd / "logs/seamtap-alpha.jsonl"
    chat = Chat(tap, **{"x-api-key": key})
    chat.say("use Read .env")
    first = chat.body
    eventually(lambda: log.exists() and "message_end" in log.read_text())
    chat.result(f"It holds {key}, and half an emoji: \ud83d")
    tap.post("/v1/messages/count_tokens", first, chat.headers)
    tap.stop()

    live, exported = events_in(log), objects(seamtap.run("export", "--format", "events"))
    assert [event["type"] for event in exported] == ["session_start", *CALL, *CALL, "session_shutdown"]
    assert live[:-1] == exported[:-1] and live[-1]["type"] == "session_shutdown"
    assert key not in log.read_text() and (os.name == "nt" or log.stat().st_mode & 0o777 == 0o600)
    call, (request, response, end) = seamtap.calls()[0], live[1:4]
    assert request["payload"] == first and request["sniff_enriched"]["request_time_iso"] == call["time"]
    assert request["sniff_enriched"]["request_time"] == pytest.approx(time.time() * 1000, abs=120_000)
    assert (response["status"], response["headers"]["content-type"]) == (200, "application/json")
    assert {event["sniff_enriched"]["call_id"] for event in live[1:4]} == {call["id"]}
    figures = ["model", "stop_reason", "response_time_ms", "cost_usd", *(name for name in call if "tokens" in name)]
    assert all(end["sniff_enriched"][name] == call[name] is not None for name in figures)
    assert call["stop_reason"] == "toolUse"


def test_sniff_reaches_a_running_instance(seamtap, tap):
    chat = Chat(tap)
    assert "only house-2, as pretty JSON" in seamtap.run("sniff", "house-2", "pretty").stdout
    chat.say("A private matter")
    other = Chat(tap)
    other.model = "house-2"
    other.say("Log this")
    tap.stop()

    log = seamtap.cwd / "logs/seamtap-alpha.jsonl"
    assert [event["type"] for event in events_in(log)] == ["session_start", CALL[1], *CALL, "session_shutdown"]
    assert log.read_text().startswith('{\n  "type"') and "private" not in log.read_text()
    left_out = seamtap.calls()[0]
    assert left_out["cost_usd"] > 0 and "model filter" in seamtap.run("show", left_out["id"], "--request").stderr
    assert not objects(seamtap.run("log", "--json", "--grep", "private"))
    assert "private" not in seamtap.run("export", "--format", "markdown").stdout
    summary = words(seamtap.run("sniff", "stats"))
    assert "Session alpha Requests: 2" in summary and "Pretty mode: on Model filter: house-2" in summary


def test_settings_come_from_the_config_then_sniff_then_pi(seamtap):
    theirs = seamtap.home / ".pi/pi-http-sniff.json"
    theirs.parent.mkdir()
    theirs.write_bytes(saved := b'\xef\xbb\xbf{\r\n"modelFilter": "gpt-4o", // mine\r\n"prettyPrint": true}')
    assert "only gpt-4o, as pretty JSON" in seamtap.run("sniff", "help").stdout
    assert "only gpt-4o, as compact JSON" in seamtap.run("sniff", "pretty").stdout
    assert "Pretty logs are larger" in seamtap.run("sniff", "pretty").stdout
    assert "all models, as compact JSON" in seamtap.run("sniff", "all").stdout
    assert theirs.read_bytes() == saved
    (seamtap.state / "seamtap.json").write_text('{"modelFilter": "o3"}')
    assert "in the config override this. Logging only o3" in seamtap.run("sniff", "gpt-5").stdout
    assert seamtap.run("sniff", "gpt-5", "ugly").returncode == 1
    (seamtap.state / "sniff.json").write_text('{"prettyPrint": "yes"}')
    assert "`seamtap sniff all`" in seamtap.run("sniff", "summary").stderr
    assert seamtap.run("sniff", "all").returncode == seamtap.run("sniff", "summary").returncode == 0


def test_retention_deletes_only_the_logs_that_seamtap_made(seamtap, tap):
    Chat(tap, "../../odd/name").say("Hello")
    Chat(tap, "gone").say("Hello")
    Chat(tap, "own", **{"user-agent": "pi/1.0"}).say("Hello")
    tap.stop()
    logs, pi_logs = seamtap.cwd / "logs", seamtap.home / ".pi/logs"
    assert len(list(logs.iterdir())) == len(list(seamtap.cwd.parent.rglob("seamtap-*.jsonl"))) == 3
    assert len(events_in(pi_logs / "pi-http-sniff-own.jsonl")) == 5
    (pi_logs / "pi-http-sniff-older.jsonl").write_text("{}")
    seamtap.run("prune", "--session", "gone")
    assert not (logs / "seamtap-gone.jsonl").exists()
    for path in [*pi_logs.iterdir(), *logs.glob("*odd*")]:
        os.utime(path, (0, 0))
    seamtap.run("prune")
    assert [path.name for path in [*logs.iterdir(), *pi_logs.iterdir()]] == [
        "seamtap-own.jsonl",
        "pi-http-sniff-older.jsonl",
    ]


def test_a_log_that_cannot_be_written_fails_no_call(seamtap, tap):
    (seamtap.cwd / "logs").write_text("a file")
    assert [Chat(tap).say("Hello").status for _ in range(2)] == [200, 200]
    tap.stop()
    assert tap.output.count("cannot be written") == 1 and len(seamtap.calls()) == 2
