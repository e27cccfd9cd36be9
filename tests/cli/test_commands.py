"""The commands, run as a user runs them, on calls that went through the real proxy."""

import json
import os
import secrets
import signal
import subprocess
import sys
from contextlib import suppress

import pytest
from aiohttp import web

from seamtap.cli.main import parse
from seamtap.demo.provider import Say, ToolCall, Usage
from seamtap.report.units import dollars, duration, short_count

posix_only = pytest.mark.skipif(os.name == "nt", reason="needs signals or a pseudo-terminal")
HOSTILE = "\x1b[2J\x1b]0;title\x07\x9b31m\u202e\r[bold]x[/bold] \ud83d 日本語"
USAGE = Usage(input=1000, output=100, cache_read=2000, cache_write=400)
COST = (1000 * 3 + 100 * 15 + 2000 * 0.3 + 400 * 3.75) / 1e6


def ask(tap, model="claude-sonnet-4-5", session="alpha-1", text="Hi", path="/v1/messages", **headers):
    body = {"model": model, "stream": True, "system": "Be brief.", "messages": [{"role": "user", "content": text}]}
    tap.post(path, body, {"x-claude-code-session-id": session, **headers})
    return body


def start(seamtap, *args, **streams):
    return subprocess.Popen([sys.executable, "-m", "seamtap", *args], env=seamtap.env, cwd=seamtap.cwd, **streams)


def on_terminal(seamtap, *args):
    ours, theirs = os.openpty()
    with start(seamtap, *args, stdout=theirs), open(ours, "rb", buffering=0) as screen:
        os.close(theirs)
        shown = b""
        with suppress(OSError):
            while chunk := screen.read(65536):
                shown += chunk
    return shown.decode().replace("\r\n", "\n")


@pytest.fixture
def tap(seamtap, provider):
    def script(seen):
        if seen.model == "overloaded":
            return web.json_response({"error": {"type": "overloaded_error", "message": "Too busy"}}, status=529)
        return Say("Hello.", [ToolCall("Bash", {"command": "ls\npwd"})], USAGE)

    provider.script = script
    return seamtap.serve(provider.url)


@pytest.fixture
def recorded(seamtap, tap):
    ask(tap)
    ask(tap, path="/v1/messages/count_tokens")
    ask(tap, "overloaded")
    ask(tap, "house-model", "beta-2")
    ask(tap, session="beta-2", authorization="Bearer " + "-".join(["sk", "ant", "oat01", secrets.token_hex(20)]))
    assert tap.stop() == 0
    return seamtap


@pytest.mark.parametrize("argv", [["claude", "--target", "x", "--", "-h"], ["claude", "--help"], ["python", "-c", ""]])
def test_all_after_the_harness_is_its_own(argv):
    assert parse(["run", *argv]).command == parse(["run", "--config", "c", "--", *argv]).command == argv


def test_serve_is_the_default():
    assert (parse([]).module, parse(["--port", "1"]).port) == ("serve", 1)


@pytest.mark.parametrize(
    ("argv", "advice"),
    [
        (["sumary"], "`seamtap summary`"),
        (["run"], "`seamtap run claude`"),
        (["--port", "70000"], "0 to 65535"),
        (["--target", "me:SECRET@host"], "starts with http"),
        (["log", "https://me:SECRET@a.example/?key=SECRET"], "unrecognized"),
        (["log", "--limit", "-1"], "whole number"),
        (["prune", "--session", ""], "expected a name"),
    ],
)
def test_a_wrong_command_line_gets_advice(seamtap, argv, advice):
    result = seamtap.run(*argv)
    assert result.returncode == 2
    assert advice in result.stderr and "SECRET" not in result.stderr


def test_version(seamtap):
    assert seamtap.run("--version").stdout.startswith("seamtap 0.")


@pytest.mark.parametrize(
    ("command", "status"),
    [("log", 0), ("summary", 0), ("stats", 0), ("misses", 0), ("show", 1), ("context", 1), ("diff", 1)],
)
def test_an_empty_record_says_how_to_fill_it(seamtap, command, status):
    result = seamtap.run(command)
    assert (result.returncode, result.stdout) == (status, "")
    assert "seamtap run claude" in result.stderr
    assert not seamtap.state.exists()


def test_serve_names_its_config_and_hides_the_targets_password(seamtap, provider):
    password = secrets.token_hex(8)
    tap = seamtap.serve(provider.url.replace("//", f"//me:{password}@"), config={"protocol": "openai"})
    assert f"OPENAI_BASE_URL={tap.url}/v1" in tap.output.replace('"', "")
    assert "config.json" in tap.output and provider.url in tap.output and password not in tap.output


def test_log(recorded):
    def models(*args):
        return [json.loads(line)["model"] for line in recorded.run("log", "--json", *args).stdout.splitlines()]

    first = recorded.calls()[0]
    assert " ".join(first) == (
        "id time session project agent client purpose protocol model status outcome stop_reason input_tokens "
        "output_tokens total_tokens cache_read_tokens cache_write_tokens cost_usd response_time_ms duration_ms "
        "cost_basis dropped"
    )
    assert (first["total_tokens"], first["cost_usd"]) == (1100, pytest.approx(COST))
    assert models("--limit", "2") == models("--session", "be") == ["house-model", "claude-sonnet-4-5"]
    assert models("--model", "h*") == ["house-model"]
    assert "no call matches" in recorded.run("log", "--model", "none").stderr
    assert recorded.run("log", "--session", "none").returncode == 1

    _, session, priced, other, failed, _, unpriced, _ = recorded.run("log").stdout.splitlines()
    assert session.endswith("session alpha-1")
    assert priced.split()[2:7] == ["claude-sonnet-4-5", "1000", "2400", "100", "$0.0066"]
    assert "POST count_tokens" in other and failed.endswith("529") and unpriced.split()[6] == "?"


def test_summary(recorded):
    figures = json.loads(recorded.run("summary", "--json").stdout)
    assert 0 < figures.pop("response_time_median_ms") <= figures.pop("response_time_p95_ms")
    assert figures == {
        "cache_hit_rate": pytest.approx(2000 / 3400),
        "hook_failures": 0,
        "hidden": {},
        "limits": [],
        "calls": 4,
        "sessions": 2,
        "failed_calls": 1,
        "other_calls": 1,
        "subscription_calls": 1,
        "input_tokens": 3000,
        "output_tokens": 300,
        "total_tokens": 3300,
        "cache_read_tokens": 6000,
        "cache_write_tokens": 1200,
        "cost_usd": pytest.approx(2 * COST),
        "cost_basis": "lower_bound",
        "lower_bound_calls": 0,
        "estimated_calls": 0,
        "blocked_calls": 0,
        "dropped_calls": 0,
        "unpriced_calls": 1,
        "unpriced_models": ["house-model"],
    }
    text = " ".join(recorded.run("stats").stdout.split())
    assert "Estimated cost: >$0.0132" in text and "excludes 1 unpriced call" in text
    assert "what the API would have charged" in text
    one = recorded.run("summary", "--session", "alpha").stdout
    assert "$0.0066" in one and "unpriced" not in one and "subscription" not in one


def test_a_sum_of_unknowns_is_unknown(seamtap, tap):
    ask(tap, "house-model")
    tap.stop()
    assert json.loads(seamtap.run("summary", "--json").stdout)["cost_usd"] is None


def test_show(recorded):
    ids = [call["id"] for call in recorded.calls()]
    text = recorded.run("show", ids[0][:8]).stdout
    assert "SYSTEM\n  Be brief.\n\nUSER\n  Hi\n\nREPLY\n  Hello.\n\n  -> Bash" in text
    assert "  | command:\n  |   ls\n  |   pwd\n" in text
    assert "ERROR\n  Too busy" in recorded.run("show", ids[2]).stdout
    assert "count_tokens" in recorded.run("show", ids[1]).stdout
    assert json.loads(recorded.run("show", "last", "--response").stdout)["content"][0]["text"] == "Hello."
    assert "`seamtap log`" in recorded.run("show", "zz").stderr


@posix_only
def test_recorded_text_stays_text(seamtap, provider, tap):
    provider.script = lambda seen: Say(HOSTILE, [ToolCall(HOSTILE, {HOSTILE: HOSTILE})])
    ask(tap)
    sent = ask(tap, "m\x1b[2J" + "x" * 40, text=HOSTILE)
    tap.stop()
    assert json.loads(seamtap.run("show", "--request").stdout) == sent
    seamtap.env["NO_COLOR"] = "1"
    lines = ["show", "show --request", "show --response", "log", "log --json", "log --grep bold", "summary"]
    lines += ["summary --by model", "context", f"diff {seamtap.calls()[0]['id']} last", "misses", "sniff summary"]
    for args in map(str.split, [*lines, *(f"export --format {name}" for name in ("events", "har", "markdown", "csv"))]):
        shown = on_terminal(seamtap, *args)
        assert shown and all(character.isprintable() for character in shown.replace("\n", "")), args
    assert "[bold]x[/bold] \\ud83d 日本語" in on_terminal(seamtap, "show")
    assert json.loads(on_terminal(seamtap, "show", "--request")) == sent
    assert max(map(len, on_terminal(seamtap, "log").splitlines())) <= 80


@posix_only
def test_follow_prints_each_call_once_and_stops_quietly(seamtap, tap):
    with start(seamtap, "log", "--follow", "--json", stdout=subprocess.PIPE, stderr=subprocess.PIPE) as log:
        try:
            assert b"nothing is recorded" in log.stderr.readline()
            for model in ("one", "two"):
                ask(tap, model)
                assert json.loads(log.stdout.readline())["model"] == model
        finally:
            log.send_signal(signal.SIGINT)
        assert (log.stdout.read(), log.wait()) == (b"", 130)
        assert b"Traceback" not in log.stderr.read()


@posix_only
@pytest.mark.parametrize("command", ["log", "show"])
def test_a_closed_pipe_is_quiet(recorded, command):
    reading, writing = os.pipe()
    os.close(reading)
    process = start(recorded, command, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


def test_prune(recorded):
    assert "Nothing to delete" in recorded.run("prune").stdout
    assert "session beta-2 and its 2 calls" in recorded.run("prune", "--session", "beta").stdout
    assert "3 calls" in recorded.run("prune", "--config", recorded.write_config({"retention": {"days": 0}})).stdout
    assert [call["session"] for call in recorded.calls()] == ["alpha-1"] * 3
    assert "no longer stored" in recorded.run("show").stdout
    assert recorded.run("show", "--request").returncode == 1


def test_demo_shows_a_record_and_keeps_nothing(seamtap, tmp_path):
    (tmp_path / "temporary").mkdir()
    result = seamtap.run("demo", env={"TMPDIR": str(tmp_path / "temporary")})
    assert (result.returncode, result.stderr) == (0, "")
    assert "<- run result" in result.stdout and "Estimated cost:  $0.0667" in result.stdout
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert not seamtap.state.exists() and not list((tmp_path / "temporary").iterdir())


def test_figures_fit_their_columns_and_never_round_to_nothing():
    assert [short_count(n) for n in (9999, 10_000, 99_960, 999_600, None)] == ["9999", "10.0k", "100k", "1.0M", "?"]
    assert [duration(ms) for ms in (999, 999.6, 99_960, 7e5)] == ["999ms", "1.0s", "100s", "12m"]
    assert [dollars(usd) for usd in (0, 1e-6, 1234.5, None)] == ["$0.0000", "<$0.0001", "$1,234.50", "?"]
