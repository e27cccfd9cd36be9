"""Where did the tokens go, what changed, and where did the agent see that?"""

import json
import secrets
import time

import pytest
from aiohttp import web
from hypothesis import given
from hypothesis import strategies as st

from seamtap.report.diff import diff
from seamtap.report.pieces import pieces
from seamtap.report.sessions import parent_of, sessions
from seamtap.store.reader import Filter, read_calls
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.harness.user_text import split_typed
from seamtap.wire.prompt.prompt import Prompt
from tests.report.conftest import Chat, objects, words
from tests.samples import ANTHROPIC, SAMPLES, TEXT

BIG_FILE = "all is well\n" * 2000 + 'host = "Wombat-7.Überall"\n'


@pytest.fixture
def worked(seamtap, tap):
    main = Chat(tap)
    main.say("use Read big.log")
    main.result(BIG_FILE)
    main.say("use mcp__tracker__find Count the open bugs.")
    helper = Chat(tap, **{"x-claude-code-agent-id": "scout"})
    helper.model = "house-2"
    helper.say("Count the open bugs.")
    main.result("12 bugs")
    main.say("Thanks")
    tap.stop()
    return seamtap


def test_context_adds_up_to_the_providers_count_and_price(worked):
    calls = [call for call in worked.calls() if not call["agent"]]
    (found,) = objects(worked.run("context", "--json"))
    groups = {(group["section"], group["name"]): group for group in found["groups"]}
    counted = sum(calls[-1][f"{name}_tokens"] for name in ("input", "cache_read", "cache_write"))
    assert sum(group["tokens"] for group in groups.values()) == found["tokens"] == counted
    paid = sum(call["cost_usd"] - call["output_tokens"] * 50 / 1e6 for call in calls)
    assert sum(group["cost_usd"] for group in groups.values()) == pytest.approx(paid)
    assert groups["tool definitions", "MCP server tracker"]["items"] == 2
    largest = found["largest"][0]
    assert (largest["name"], largest["preview"]) == ("messages[2] result of Read", "task: big.log")
    # It was written to the cache once, and read three times.
    assert largest["cost_usd"] == pytest.approx(largest["tokens"] * (12 + 3) / 1e6, rel=0.05)
    assert "~ marks estimates" in worked.run("context").stdout

    read, find = objects(worked.run("summary", "--by", "tool", "--json"))
    assert (read["tool"], read["results"], find["tool"]) == ("Read", 1, "mcp__tracker__find")
    assert read["carried_tokens"] == pytest.approx(4 * read["result_tokens"], rel=0.05)
    assert read["cost_usd"] == pytest.approx(largest["cost_usd"], rel=0.05)
    assert "the largest new block is messages[2] result of Read" in worked.run("show", calls[1]["id"]).stdout


def test_summary_by_key_and_since(worked):
    (whole,) = objects(worked.run("summary", "--json", "--since", "1h"))
    expected = {
        "model": {"house-1": 5, "house-2": 1},
        "agent": {None: 5, "scout": 1},
        "session": {"alpha": 6},
        "project": {None: 6},
    }
    for key, counts in expected.items():
        rows = objects(worked.run("summary", "--by", key, "--json"))
        assert {row[key]: row["calls"] for row in rows} == counts
        assert sum(row["cost_usd"] for row in rows) == pytest.approx(whole["cost_usd"])
    times = sorted(call["response_time_ms"] for call in worked.calls())
    assert whole["response_time_median_ms"] == pytest.approx((times[2] + times[3]) / 2)
    assert whole["response_time_p95_ms"] == times[-1]
    days = [objects(worked.run("summary", "--by", "day", "--json", env={"TZ": zone})) for zone in ("AAA-13", "BBB+12")]
    assert days[0][0]["day"] > days[1][0]["day"]
    assert "no call was made" in worked.run("summary", "--since", "2999-01-01").stderr
    wrong = worked.run("summary", "--since", "lately")
    assert wrong.returncode == 1 and "7d" in wrong.stderr


def test_grep_finds_the_call_that_brought_a_text(worked):
    ids = [call["id"] for call in worked.calls()]

    def hits(text, *more):
        found = objects(worked.run("log", "--json", "--grep", text, *more))
        return [(ids.index(hit["id"]), hit["match"]["place"]) for hit in found]

    assert hits('"wombat-7.üBERALL"') == hits("Ü") == [(1, "messages[2] result of Read")]
    assert hits("Answer 2.") == [(1, "reply, text")]
    assert hits("open bugs") == [(2, "messages[4] user text"), (3, "messages[0] user text")]
    assert hits("open bugs", "--limit", "1") == hits("open bugs", "--model", "*2") == [(3, "messages[0] user text")]
    assert hits("ephemeral") == hits("all.is") == []
    assert 'result of Read: host = "Wombat-7.Überall"' in worked.run("log", "--grep", "wombat").stdout


def test_diff_follows_the_conversation_past_a_subagent(worked):
    ids = [call["id"] for call in worked.calls()]
    text = worked.run("diff", ids[4]).stdout
    assert f"From {ids[2]} to {ids[4]}" in text and "2 added at the end" in text and "+12 bugs" in text
    assert 'model: "house-1" -> "house-2"' in worked.run("diff", ids[0], ids[3]).stdout
    first = worked.run("diff", ids[3])
    assert first.returncode == 1 and "first call of its conversation" in first.stderr


def test_sessions_have_a_title_for_as_long_as_its_prompt_is_kept(worked, monkeypatch):
    monkeypatch.setenv("SEAMTAP_HOME", str(worked.state))
    with read_calls() as reader:
        (session,) = sessions(reader)
        calls = list(reader.calls(Filter(session="alpha", model_calls_only=True)))
        (helper,) = (call for call in calls if call.conversation != calls[0].id)
        parent, tool_call = parent_of(reader, helper)
    assert (session.title, session.calls) == ("use Read big.log", 6)
    assert session.cost_usd == pytest.approx(sum(call["cost_usd"] for call in worked.calls()))
    assert (len(calls), helper.agent, parent) == (6, "scout", calls[0].id) and tool_call

    worked.run("prune", "--config", worked.write_config({"retention": {"days": 0}}))
    assert b"big.log" not in (worked.state / "calls.db").read_bytes()
    for command in ("context", "diff"):
        assert "no longer stored" in worked.run(command).stderr
    assert objects(worked.run("summary", "--by", "tool", "--json"))
    worked.run("prune", "--session", "alpha")
    with read_calls() as reader:
        assert not sessions(reader) and not reader.db.execute("SELECT * FROM tool_totals").fetchall()


def test_every_format_has_a_context_and_can_be_searched(seamtap, provider):
    by_path = {sample.path(): sample for sample in SAMPLES}
    provider.script = lambda seen: web.json_response(by_path[seen.path].whole)
    tap = seamtap.serve(provider.url)
    for sample in SAMPLES:
        sample.post(tap, text="A needle.")
    tap.stop()
    for text in ("NEEDLE", TEXT):
        assert len(objects(seamtap.run("log", "--json", "--grep", text))) == 4
    for call in seamtap.calls():
        (group,) = objects(seamtap.run("context", call["id"], "--json"))[0]["groups"]
        assert (group["name"], group["tokens"]) == ("typed by the user", 140)


def test_what_is_left_of_a_subscription(seamtap, provider):
    later = int(time.time()) + 3600
    told = {
        "anthropic-ratelimit-unified-5h-utilization": "0.37",
        "anthropic-ratelimit-unified-5h-reset": str(later),
        "anthropic-ratelimit-unified-7d-utilization": "nan",
    }
    codex = {
        "x-codex-primary-used-percent": "90",
        "x-codex-primary-window-minutes": "10080",
        "x-codex-primary-reset-at": "9",
    }
    provider.script = lambda seen: web.json_response(
        ANTHROPIC.whole, headers=told if "messages" in seen.path else codex
    )
    tap = seamtap.serve(provider.url)
    ANTHROPIC.post(tap, headers={"authorization": "Bearer " + "-".join(["sk", "ant", "oat01", secrets.token_hex(20)])})
    SAMPLES[2].post(tap, headers={"chatgpt-account-id": "made-up"})
    tap.stop()
    limits = objects(seamtap.run("summary", "--json"))[0]["limits"]
    assert [(each["window"], each["left"], each["resets"]) for each in limits] == [
        ("5 hours", 0.63, later),
        ("7 days", 0.1, 9),
    ]
    text = words(seamtap.run("summary"))
    assert "Claude limit (5 hours): 63% left" in text and "it has reset since" in text


_MESSAGES = st.lists(st.tuples(st.sampled_from(["user", "assistant"]), st.text("ab\n", min_size=1, max_size=3)))


@given(_MESSAGES, _MESSAGES)
def test_a_diff_accounts_for_every_block(one, other):
    def request(messages):
        body = {"messages": [{"role": role, "content": text} for role, text in messages]}
        return Prompt.parse(FORMATS["anthropic"], json.dumps(body).encode())

    def untouched(request, changed):
        return [(piece.role, piece.text) for piece in pieces(request) if piece not in changed]

    old, new = request(one), request(other)
    found = diff(old, new)
    kept = untouched(old, [change.before for change in found.changes])
    assert kept == untouched(new, [change.after for change in found.changes]) and len(kept) == found.same
    assert (found.first_rewrite() is None) == (other[: len(one)] == one)


@given(st.lists(st.sampled_from(["<system-reminder>", "</system-reminder>", "\n", "fix it", "<div>", "</div>"])))
def test_typed_and_added_text_lose_nothing(bits):
    runs = split_typed("".join(bits))
    assert "".join("".join(run for _, run in runs).split()) == "".join("".join(bits).split())
    assert all(
        run.startswith("<system-reminder>") and run.endswith("</system-reminder>") for typed, run in runs if not typed
    )


def test_the_tools_in_a_namespace_are_named_each(seamtap, provider):
    def namespace(name, *tools):
        return {"type": "namespace", "name": name, "tools": [{"type": "function", "name": each} for each in tools]}

    tools = {"type": "additional_tools", "tools": [namespace("functions", "exec"), namespace("mcp__tracker", "find")]}
    tap = seamtap.serve(provider.url)
    tap.post("/v1/responses", {"model": "gpt-5", "input": [tools, {"role": "user", "content": "Hi."}]})
    tap.stop()
    assert "exec, mcp__tracker__find" in seamtap.run("show").stdout
    assert "MCP server tracker" in seamtap.run("context").stdout
