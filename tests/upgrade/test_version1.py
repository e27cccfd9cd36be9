"""A store that the first release made opens whole, and its conversations go on unchanged."""

import json
import shutil
import sqlite3
import time
from contextlib import closing

import pytest

from seamtap.store.packing import decompress
from seamtap.store.reader import Filter, read_calls
from tests.agents import AGENTS
from tests.upgrade.story import ENV, FIXTURE, HOOKS, RULES, SECRETS, Provider, filled

FACTS = json.loads(filled((FIXTURE / "facts.json").read_text()))
HISTORIES = ("messages", "input", "contents")


@pytest.fixture
def upgraded(seamtap):
    """The store, as if it had been made within the last day, so that nothing in it ever expires."""
    shutil.copytree(FIXTURE, seamtap.state, ignore=shutil.ignore_patterns("facts.json"))
    age = (time.time() - FACTS["made"]) // 86_400 * 86_400
    with closing(sqlite3.connect(seamtap.state / "calls.db", isolation_level=None)) as db:
        db.execute("UPDATE calls SET time = time + ?", (age,))
        db.execute("UPDATE sessions SET started = started + ?1, ended = ended + ?1", (age,))
        db.execute("UPDATE tool_totals SET period = period + ?", (age,))
    with closing(sqlite3.connect(seamtap.state / "pins.db", isolation_level=None)) as db:
        db.execute("UPDATE books SET used = used + ?", (age,))
    seamtap.env |= ENV
    (seamtap.cwd / "hooks.py").write_text(HOOKS)
    return seamtap


def test_the_fixture_holds_no_secret_and_no_path():
    kept = [path.read_bytes() for path in FIXTURE.iterdir()]
    with closing(sqlite3.connect(f"{(FIXTURE / 'calls.db').as_uri()}?immutable=1", uri=True)) as db:
        query = "SELECT data FROM parts UNION SELECT exchange FROM bodies UNION SELECT response FROM bodies"
        kept += [decompress(blob) for (blob,) in db.execute(query)]
    unwanted = [*SECRETS.values(), "/tmp/", "/home/", "/Users/"]
    assert [text for text in unwanted if text.encode() in b"".join(kept)] == []


def test_the_record_opens_whole(upgraded, monkeypatch):
    for old, new in zip(FACTS["calls"], upgraded.calls(), strict=True):
        assert {name: new[name] for name in old} | {"time": old["time"]} == old
    summary = json.loads(upgraded.run("summary", "--json").stdout)
    assert {name: summary[name] for name in FACTS["summary"]} == FACTS["summary"] | {
        "cost_usd": pytest.approx(FACTS["summary"]["cost_usd"])
    }
    for command in ("show", "context", "diff", "misses", "summary --by tool", "export --format html"):
        result = upgraded.run(*command.split())
        assert (result.returncode, bool(result.stdout)) == (0, True), result.stderr
    monkeypatch.setenv("SEAMTAP_HOME", str(upgraded.state))
    with read_calls() as reader:
        requests = {call.id: reader.bodies(call).request.decode() for call in reader.calls(Filter())}
    assert requests == FACTS["requests"]


@pytest.mark.parametrize("rules", [[], RULES], ids=["without its rules and flags", "with its rules"])
def test_each_conversation_goes_on_byte_for_byte(upgraded, rules):
    with Provider().in_thread() as provider:
        tap = upgraded.serve(provider.url, config={"rules": rules})
        for saved in FACTS["conversations"]:
            is_cloaked, is_ruled = saved["kind"] in ("cloaked", "both"), saved["kind"] in ("ruled", "both")
            if rules and not is_ruled:
                continue
            agent = next(make() for make in AGENTS if make.name == saved["format"])
            agent.history = list(saved["history"])
            agent.headers = {"x-claude-code-session-id": f"resumed-{saved['kind']}-{agent.name}"}
            got = agent.ask(tap, filled("Log in to @ADDED@ again.") if is_cloaked else "Once more.")
            sent, name = provider.seen[-1].body.decode(), (saved["kind"], saved["format"])
            assert got.status == 200, name
            if rules or not is_ruled:
                assert sent.startswith(saved["sent"].removesuffix("]}")), name
            else:  # what a rule made of old messages stands, whatever becomes of the system prompt
                old, new = (_conversation_in(body) for body in (saved["sent"], sent))
                assert new[: len(old)] == old, name
            if is_cloaked:
                assert [secret for secret in SECRETS.values() if secret in sent] == [], name
                assert got.calls[0]["input"] == {"command": filled("login @PASSWORD@")}, name
        tap.stop()
    assert len(upgraded.calls()) == len(FACTS["calls"]) + len(provider.seen)


def _conversation_in(body):
    history = next(value for name, value in json.loads(body).items() if name in HISTORIES)
    return [message for message in history if message.get("role") not in ("system", "developer")]


def test_a_cloaked_conversation_stays_cloaked_after_its_pins_have_expired(upgraded):
    with closing(sqlite3.connect(upgraded.state / "pins.db", isolation_level=None)) as db:
        db.execute("UPDATE books SET used = used - 200 * 86400")
    assert upgraded.run("prune").returncode == 0
    with Provider().in_thread() as provider:
        tap = upgraded.serve(provider.url)
        for saved in (each for each in FACTS["conversations"] if each["kind"] == "cloaked"):
            agent = next(make() for make in AGENTS if make.name == saved["format"])
            agent.history = list(saved["history"])
            assert agent.ask(tap, "Once more.").status == 200
            assert [secret for secret in SECRETS.values() if secret.encode() in provider.seen[-1].body] == []
