"""Each retention reaches its own calls, and no others."""

import os
import time

from tests.agents import Anthropic
from tests.samples import ANTHROPIC
from tests.store.filled import enter_project, save_users_config, sql
from tests.store.test_store import noise


def work(seamtap, upstream, session, texts=("Hello.",), config=None):
    tap = seamtap.serve(upstream.url, config=config)
    for text in texts:
        ANTHROPIC.post(tap, text=text, headers={"x-claude-code-session-id": session})
    tap.stop()


def age(seamtap, days):
    sql(seamtap, "UPDATE calls SET time = time - ? * 86400", days)
    for path in seamtap.home.rglob("*.jsonl"):
        os.utime(path, (then := path.stat().st_mtime - days * 86_400, then))


def kept(seamtap):
    return dict(sql(seamtap, "SELECT session, count(*) FROM bodies JOIN calls ON seq = call GROUP BY 1"))


def logged(seamtap):
    return {path.stem.removeprefix("seamtap-") for path in seamtap.home.rglob("*.jsonl")}


def test_days_reach_only_the_projects_own_bodies_and_logs(seamtap, upstream):
    save_users_config(seamtap, {"logDir": "logs"})
    for name, config in (("long", {"retention": {"days": 365}}), ("usual", {}), ("short", {"retention": {"days": 7}})):
        enter_project(seamtap, name, config)
        work(seamtap, upstream, name)
    age(seamtap, 10)
    work(seamtap, upstream, "new")
    assert set(kept(seamtap)) == logged(seamtap) == {"long", "usual", "new"}

    age(seamtap, 100)
    (seamtap.home / "long").rename(seamtap.home / "on a disk that is away")
    enter_project(seamtap, "usual")
    assert seamtap.run("prune").returncode == 0
    assert seamtap.run("prune", "--config", seamtap.write_config({"retention": {"days": 0}})).returncode == 0
    assert set(kept(seamtap)) == logged(seamtap) == {"long"}

    age(seamtap, 300)
    work(seamtap, upstream, "last")
    assert set(kept(seamtap)) == logged(seamtap) == {"last"}


def test_size_reaches_only_the_projects_own_calls(seamtap, upstream):
    texts = [noise(turn, 200_000) for turn in range(45)]  # 100 KB each, once compressed
    save_users_config(seamtap, {"retention": {"maxGb": 0.001}})
    enter_project(seamtap, "large", {"retention": {"days": 365}})
    work(seamtap, upstream, "large", texts[:15])
    enter_project(seamtap, "usual", {})
    work(seamtap, upstream, "usual", texts[15:30])
    enter_project(seamtap, "small", {"retention": {"maxGb": 0.0005}})
    work(seamtap, upstream, "small", texts[30:])
    left = kept(seamtap)
    assert (left["large"], left["usual"] in (7, 8, 9), left["small"] in (3, 4)) == (15, True, True), left


def test_a_retention_that_was_set_after_the_projects_last_call_holds(seamtap, upstream):
    enter_project(seamtap, "late", {})
    work(seamtap, upstream, "late")
    enter_project(seamtap, "late", {"retention": {"days": 365}})
    (seamtap.cwd / "src").mkdir()
    sql(seamtap, "UPDATE calls SET project = project || '/src'")  # as the first release noted it
    age(seamtap, 100)
    enter_project(seamtap, "other")
    work(seamtap, upstream, "other")
    assert set(kept(seamtap)) == {"late", "other"}
    enter_project(seamtap, "late", {"retention": {"days": 50}})
    assert "1 call" in seamtap.run("prune").stdout


def test_a_subfolders_file_and_a_named_file_reach_only_the_calls_made_under_them(seamtap, upstream):
    enter_project(seamtap, "repo", {})
    work(seamtap, upstream, "root")
    work(seamtap, upstream, "named", config={"retention": {"days": 365}})
    age(seamtap, 10)
    (seamtap.cwd / "scratch").mkdir()
    seamtap.cwd /= "scratch"
    (seamtap.cwd / "seamtap.json").write_text('{"retention": {"days": 1}}')
    assert seamtap.run("trust").returncode == 0
    work(seamtap, upstream, "scratch")
    work(seamtap, upstream, "one-off", config={"retention": {"days": 1}})
    age(seamtap, 2)
    assert seamtap.run("prune").returncode == 0
    assert set(kept(seamtap)) == {"root", "named"}


def converse(seamtap, provider, session):
    tap, agent = seamtap.serve(provider.url), Anthropic()
    agent.headers = {"x-claude-code-session-id": session}
    agent.ask(tap, f"Hello from {session}.")
    agent.ask(tap, "Go on.")
    tap.stop()
    return sql(seamtap, "SELECT count(*) FROM books", file="pins.db")[0][0]


def test_pins_go_with_their_session_or_once_unused_but_never_for_size(seamtap, provider):
    def books():
        return sql(seamtap, "SELECT count(*) FROM books", file="pins.db")[0][0]

    enter_project(seamtap, "long", {"retention": {"days": 365}})
    each = converse(seamtap, provider, "long")
    enter_project(seamtap, "tiny", {"retention": {"days": 1, "maxGb": 1e-9}})
    converse(seamtap, provider, "gone")
    assert converse(seamtap, provider, "tiny") == 3 * each > 0
    assert seamtap.run("prune", "--session", "gone").returncode == 0
    for days, left in ((80, 2), (100, 1), (400, 0)):
        sql(seamtap, "UPDATE books SET used = ?", time.time() - days * 86_400, file="pins.db")
        assert seamtap.run("prune").returncode == 0
        assert books() == left * each


def test_an_agent_cannot_erase_a_session_or_choose_a_retention(seamtap, upstream):
    work(seamtap, upstream, "spent")
    config = seamtap.write_config({"retention": {"days": 0}})
    for words in (("--session", "spent"), ("--config", config)):
        result = seamtap.run("run", "--target", upstream.url, *seamtap.command, "prune", *words)
        assert (result.returncode, "tapped agent" in result.stderr) == (1, True)
    assert kept(seamtap) == {"spent": 1}
