"""One damaged row, or one odd call, costs nothing but itself."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from seamtap.cli.main import main
from seamtap.viewer.app import _answer
from tests.samples import ANTHROPIC, SAMPLES, encode
from tests.store.filled import sql

BUDGET = {"rules": [{"onRequest": {"budget": {"usd": 50, "per": "day"}}}]}
COMMANDS = (
    *("log", "log --json", "log --grep Hello", "log --model c*", "show", "show --response", "misses", "context"),
    *("summary", "summary --json", *(f"summary --by {key}" for key in ("model", "day", "project", "session", "tool"))),
    *(f"export --format {name}" for name in ("events", "har", "markdown", "html", "csv")),
    *("sniff summary", "prune"),
)


def converse(tap, upstream, turns):
    upstream.script = lambda call: call.reply(ANTHROPIC.body)
    request = ANTHROPIC.request()
    for turn in range(turns):
        assert tap.post("/v1/messages", request, {"x-claude-code-session-id": "one"}).status == 200
        request["messages"] += [
            {"role": "assistant", "content": ANTHROPIC.whole["content"]},
            {"role": "user", "content": f"Turn {turn}."},
        ]


def test_a_truncated_manifest_stops_neither_recording_nor_retention_nor_a_budget(seamtap, tap, upstream):
    converse(tap, upstream, 2)
    tap.stop()
    sql(seamtap, "UPDATE calls SET time = time - 40 * 86400 WHERE seq = 1")
    sql(seamtap, "UPDATE bodies SET manifest = substr(manifest, 1, 9) WHERE call = 2")
    tap = seamtap.serve(upstream.url, config=BUDGET)
    converse(tap, upstream, 3)
    tap.stop()
    calls = seamtap.calls()
    assert (len(calls), sql(seamtap, "SELECT min(call) FROM bodies")) == (5, [(2,)])
    shown = seamtap.run("show", calls[1]["id"]).stdout
    assert "request is damaged" in shown and "café" in shown


def test_a_damaged_message_is_stored_again_when_it_comes_again(seamtap, tap, upstream):
    converse(tap, upstream, 2)
    tap.stop()
    sql(seamtap, "UPDATE parts SET data = substr(data, 1, 9)")
    converse(tap := seamtap.serve(upstream.url), upstream, 2)
    tap.stop()
    assert json.loads(seamtap.run("show", "--request").stdout) == json.loads(upstream.seen[-1].body)


@pytest.mark.parametrize("junk", ["x'28b52ffd00'", "CAST(x'7bff' AS TEXT)", "-1e300"])
def test_every_reader_copes_with_junk_in_any_column(seamtap, tap, upstream, junk, monkeypatch, capsys):
    converse(tap, upstream, 3)
    tap.stop()
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    monkeypatch.chdir(seamtap.cwd)
    ids, whole = [call["id"] for call in seamtap.calls()], (seamtap.state / "calls.db").read_bytes()
    pages = [("", {}), ("usage", {}), ("search", {"q": "Hello"}), ("session", {"id": "one"})]
    pages += [("call", {"id": id, "tab": tab}) for id in ids[1:] for tab in ("messages", "diff", "context", "http")]
    # Columns are spoilt a few at a time, which keeps this quick and leaves the rest of the row to lean on them.
    for table, where in (("calls", "seq = 2"), ("bodies", "call = 2"), ("parts", "id = 3"), ("sessions", "1")):
        keys = ("seq", "id", "call", "digest")
        columns = [name for _, name, *_ in sql(seamtap, f"PRAGMA table_info({table})") if name not in keys]
        for some in filter(None, (columns[start::3] for start in range(3))):
            (seamtap.state / "calls.db").write_bytes(whole)
            sql(seamtap, f"UPDATE {table} SET {', '.join(f'{name} = {junk}' for name in some)} WHERE {where}")
            for command in (*COMMANDS, f"show {ids[1]}"):
                monkeypatch.setattr("sys.argv", ["seamtap", *command.split()])
                with pytest.raises(SystemExit) as ended:
                    main()
                output = capsys.readouterr()
                assert ended.value.code == 0 or "damaged" in output.err, (some, command, output.err)
            assert {_answer(name, query).status for name, query in pages} <= {200, 404}, some


def test_a_store_without_its_counters_goes_on_recording(seamtap, tap, upstream):
    converse(tap, upstream, 1)
    seamtap.calls(1)
    sql(seamtap, "DELETE FROM counters")
    converse(tap, upstream, 2)
    tap.stop()
    assert len(seamtap.calls()) == 3


@pytest.mark.parametrize("field", ["thread", "previous_response_id", "metadata", "model", "tools"])
def test_invalid_utf8_in_one_request_costs_its_batch_nothing(seamtap, tap, upstream, field):
    bodies = {sample.path(): sample.body for sample in SAMPLES}
    upstream.script = lambda call: call.reply(bodies[call.path])

    def post(number):
        sample = SAMPLES[number % 4]
        body = encode(sample.request(text=f"Call {number}.") | ({field: "ODD"} if number in range(4, 8) else {}))
        return tap.post(sample.path(), body.replace(b"ODD", b"\xff\xfe"), {"content-type": "application/json"}).status

    with ThreadPoolExecutor(12) as pool:
        assert set(pool.map(post, range(12))) == {200}
    tap.stop()
    assert [call["output_tokens"] for call in seamtap.calls()] == [30] * 12
    exported = seamtap.run("export", "--format", "har").stdout
    assert all(f"Call {number}." in exported for number in (*range(4), *range(8, 12)))
    assert exported.count("caf") == 12
    assert "Please report" not in tap.output


def test_a_row_that_the_store_refuses_costs_its_batch_nothing(seamtap, tap, upstream):
    converse(tap, upstream, 1)
    seamtap.calls(1)
    refuse = "WHEN new.session = 'odd' BEGIN SELECT RAISE(ABORT, 'refused'); END"
    sql(seamtap, f"CREATE TRIGGER refuse BEFORE INSERT ON calls {refuse}")
    for session in ("before", "odd", "after"):
        ANTHROPIC.post(tap, headers={"x-claude-code-session-id": session})
    tap.stop()
    assert [call["session"] for call in seamtap.calls()] == ["one", "before", "after"]
    assert "debug.log" in tap.output


def test_a_recorder_that_is_stuck_holds_no_call_for_good(seamtap, upstream):
    tap = seamtap.serve(upstream.url, config=BUDGET | {"logDir": "logs"})
    (seamtap.cwd / "logs").mkdir()
    os.mkfifo(seamtap.cwd / "logs" / "seamtap-one.jsonl")  # opening it waits for a reader
    converse(tap, upstream, 1)
    assert len(upstream.seen) == 1
