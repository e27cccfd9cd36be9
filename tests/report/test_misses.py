"""Each cache miss gets its cause and its price."""

import json
import sqlite3
from contextlib import closing

import pytest
from aiohttp import web

from seamtap.demo.provider import Say
from tests.report.conftest import PRICES, Chat, objects, tool, words

SHOUT = """
import json

def shout(envelope):
    text = json.dumps(envelope)
    return json.loads(text.replace("Rule 7:", "RULE 7:")) if "louder" in text else None
"""


def causes(seamtap, session):
    found = objects(seamtap.run("misses", "--json", "--session", session))
    return [(miss["cause"], miss["by"], miss["place"]) for miss in found]


def test_what_the_harness_changed_is_named(seamtap, tap):
    def after_two_turns(session):
        chat = Chat(tap, session)
        chat.system, chat.tools[0]["description"] = f"{session}\n{chat.system}", session
        chat.say("use Read a.py")
        chat.result("a long file\n" * 600)
        return chat

    after_two_turns("steady").say("Go on")
    chat = after_two_turns("system")
    chat.system = chat.system.replace("Rule 200: keep", "Rule 200: paint")
    chat.say("Go on")
    chat = after_two_turns("tools")
    chat.tools.insert(0, tool("Write"))
    chat.say("Go on")
    chat = after_two_turns("model")
    chat.model = "house-2"
    chat.say("Go on")
    chat = after_two_turns("edit")
    chat.messages[0]["content"][0]["text"] = "use Read b.py"
    chat.say("Go on")
    chat = after_two_turns("compact")
    chat.messages = []
    chat.say("A summary of all so far. " * 300)
    tap.stop()

    assert causes(seamtap, "steady") == []
    assert "No cache misses" in seamtap.run("misses", "--session", "steady").stdout
    assert causes(seamtap, "system") == [("system", "the harness", "system prompt")]
    assert causes(seamtap, "tools") == [("tools", "the harness", "definition of Write")]
    assert causes(seamtap, "model") == [("model", "the harness", None)]
    assert causes(seamtap, "edit") == [("history", "the harness", "messages[0] user text")]
    assert [cause for cause, *_ in causes(seamtap, "compact")] == ["compaction"]
    text = seamtap.run("misses", "--session", "system").stdout
    assert "-Rule 200: keep the build green.\n  +Rule 200: paint the build green.\n" in text

    before, call = objects(seamtap.run("log", "--json", "--session", "model"))[-2:]
    (miss,) = objects(seamtap.run("misses", "--json", "--session", "model"))
    assert miss["lost_tokens"] == before["cache_read_tokens"] + before["cache_write_tokens"]
    assert miss["cost_usd"] == pytest.approx(miss["lost_tokens"] * (12 - 1) / 1e6, rel=0.001)
    assert "changed the model from house-1 to house-2" in seamtap.run("show", call["id"]).stdout


def test_time_a_setting_and_no_reason(seamtap, tap, cache, model):
    chat, script = Chat(tap), model.script
    chat.say("Hello")
    cache.forget()
    chat.say("Still there?")
    cache.forget()
    chat.settings = {"thinking": {"type": "enabled", "budget_tokens": 2000}}
    chat.say("Think")
    model.script = lambda seen: web.json_response({"error": {"message": "Busy"}}, status=529)
    assert chat.say("After lunch").status == 529
    cache.forget()
    model.script = script
    chat.say("After lunch")
    tap.stop()
    with closing(sqlite3.connect(seamtap.state / "calls.db")) as db, db:
        db.execute("UPDATE calls SET time = time - 2400 WHERE seq <= 3")
    assert causes(seamtap, "alpha") == [
        ("unknown", None, None),
        ("setting", "the harness", "thinking"),
        ("expired", None, None),
    ]
    assert "40 minutes passed since the previous call, and it lasts 5 minutes" in words(seamtap.run("misses"))


def test_a_rule_and_cloaking_are_named_across_restarts(seamtap, model):
    (seamtap.cwd / "hooks.py").write_text(SHOUT)
    rules = [{"name": "shout", "onRequest": {"python": "./hooks.py:shout"}}]
    chat = Chat(seamtap.serve(model.url, config={"prices": PRICES, "rules": rules}))
    chat.say("Write to ada.lovelace@analytical-engines.io. " + "And more. " * 600)
    chat.say("louder")
    chat.tap.stop()
    shown = seamtap.run("show").stdout
    assert "SYSTEM  [changed by shout, onRequest]" in shown and "-Rule 7: keep" in shown and "+RULE 7: keep" in shown
    chat.tap = seamtap.serve(model.url, "--cloak", config={"prices": PRICES, "rules": rules})
    chat.headers["x-claude-code-session-id"] = "resumed"
    chat.say("Go on")
    chat.tap.stop()
    assert causes(seamtap, "alpha") == [("system", "rule shout", "system prompt")]
    assert [by for _, by, _ in causes(seamtap, "resumed")] == ["cloaking"]
    assert "1 email in messages[0]" in seamtap.run("show").stdout
    assert "Values hidden: 1 (1 email)" in words(seamtap.run("summary"))


def test_a_server_with_no_cache_never_misses(seamtap, provider):
    provider.script = lambda seen: Say(f"Answer {len(provider.seen)}.")
    tap, messages = seamtap.serve(provider.url), []
    for _ in range(3):
        messages.append({"role": "user", "content": "words " * 2000})
        answer = tap.post("/v1/chat/completions", {"model": "local", "messages": messages})
        messages.append(json.loads(answer.body)["choices"][0]["message"])
    tap.stop()
    assert objects(seamtap.run("misses", "--json")) == []
    assert "2 added at the end" in seamtap.run("diff").stdout
