"""What pins.db holds, whose it is, and what happens when it cannot be trusted."""

import json
import secrets
import sqlite3
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from seamtap.demo.provider import Say, ToolCall
from seamtap.pins.deltas import as_delta, from_delta, is_delta
from tests.agents import Anthropic, assert_append_only
from tests.rules.conftest import calls_then_ends, python, write_hooks

INJECT = {"rules": [{"onRequest": {"injectSystem": "Only for the shop."}}]}
SESSION = "x-claude-code-session-id"


@pytest.fixture
def tap_in(seamtap, provider, tmp_path):
    """Starts a tap in a project of that name."""

    def start(project, *args, config=None, env=None):
        seamtap.cwd = tmp_path / project
        (seamtap.cwd / ".git").mkdir(parents=True, exist_ok=True)
        return seamtap.serve(provider.url, *args, config=config or {}, env=env)

    return start


def says(seen, text):
    return text.encode() in seen.body


def test_projects_that_open_alike_share_no_pins(tap_in, provider, agent):
    shop, blog, other = tap_in("shop", config=INJECT), tap_in("blog"), agent.fork()
    other.ask(blog, "hi")
    agent.ask(shop, "hi")
    unseen = other.fork()
    for each, tap in ((other, blog), (agent, shop), (unseen, tap_in("wiki"))):
        each.ask(tap, "Go on.")
    assert [says(seen, "Only for the shop.") for seen in provider.seen] == [False, True, False, True, False]


@pytest.mark.parametrize("evidence", ["its session", "the id of its first tool call"])
def test_a_conversation_resumed_in_another_project_keeps_its_pins(tap_in, provider, evidence):
    agent, shop = Anthropic(), tap_in("shop", config=INJECT)
    if evidence == "its session":
        agent.headers[SESSION] = "one"
        agent.ask(shop, "hi")
    else:
        provider.script = calls_then_ends("ls")
        agent.answer(shop, agent.ask(shop, "hi"), "a")
    shop.stop()
    agent.ask(tap_in("moved"), "Go on.")
    assert_append_only(provider.seen)


@pytest.fixture
def cloaked(tap_in, provider):
    """An agent that has had a cloaked conversation, and the password in it."""
    agent, password, tap = Anthropic(), f"Xk7{secrets.token_hex(7)}Q", tap_in("shop", "--cloak")
    agent.ask(tap, "hi")
    agent.ask(tap, f"DB_PASSWORD={password}")
    tap.stop()
    return agent, password


def test_cloaking_in_one_project_neither_spreads_to_another_nor_ends_with_it(tap_in, provider, cloaked):
    agent, password = cloaked
    for flags in ((), ("--no-cloak",)):
        other, blog = Anthropic(), tap_in("blog", *flags)
        other.ask(blog, "hi")
        other.ask(blog, "Write to carl.fox@corp.io.")
        assert says(provider.seen[-1], "carl.fox@corp.io")
        blog.stop()
    agent.ask(tap_in("shop"), "Go on.")
    assert not says(provider.seen[-1], password)


def garble_pages(path):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute("UPDATE pages SET data = randomblob(60)")


HARM = {
    "damaged": lambda path: path.write_bytes(secrets.token_bytes(5000)),
    "emptied": lambda path: path.write_bytes(b""),
    "garbled": garble_pages,
    "moved aside": lambda path: [each.unlink() for each in path.parent.glob("pins*")],
}


@pytest.mark.parametrize("harm", HARM)
def test_where_the_pins_cannot_tell_a_resumed_conversation_is_cloaked(seamtap, tap_in, provider, cloaked, harm):
    agent, password = cloaked
    HARM[harm](seamtap.state / "pins.db")
    tap = tap_in("shop")
    Anthropic().ask(tap, "Something new, which makes a new pins.db.")
    tap.stop()
    tap = tap_in("shop")
    assert agent.ask(tap, "Go on.").status == 200
    assert not says(provider.seen[-1], password)
    assert "cannot tell whether it was cloaked" in tap.output
    agent.ask(tap_in("shop", "--no-cloak"), "Go on.")
    assert says(provider.seen[-1], password)


def test_a_new_conversation_is_not_cloaked_for_pins_that_were_moved_aside(seamtap, tap_in, provider, cloaked):
    HARM["moved aside"](seamtap.state / "pins.db")
    agent, tap = Anthropic(), tap_in("shop")
    for text in ("Good morning.", "Write to carl.fox@corp.io."):
        agent.ask(tap, text)
    assert says(provider.seen[-1], "carl.fox@corp.io")


def test_under_another_key_a_cloaked_conversation_is_not_sent_in_the_clear(tap_in, provider, cloaked):
    agent, password = cloaked
    got = agent.ask(tap_in("shop", env={"SEAMTAP_KEY": secrets.token_hex(16)}), "Go on.")
    assert (got.status, "SEAMTAP_KEY" in got.error) == (451, True)
    assert not any(says(seen, password) for seen in provider.seen)


def test_a_cloaked_conversation_is_known_after_the_harness_rewrote_its_opening(tap_in, provider, cloaked):
    agent, password = cloaked
    agent.history[0] = agent.user("Today is another day. hi")
    agent.ask(tap_in("shop"), "Go on.")
    assert not says(provider.seen[-1], password)


def noise(lines):
    return "\n".join(" ".join(secrets.token_hex(3) for _ in range(12)) + " " for _ in range(lines))


def test_pins_hold_what_changed_and_no_copies(seamtap, tap_in, provider, agent):
    password, written = f"Xk7{secrets.token_hex(7)}Q", noise(1500)
    provider.script = lambda seen: Say(noise(1500), [ToolCall("write", {"content": written})], piece=9000)
    config = {"rules": [{"onToolResult": python("stamp")}]}
    seamtap.cwd = seamtap.cwd.parent / "shop"
    seamtap.cwd.mkdir()
    write_hooks(seamtap, "def stamp(e): e['results'][0]['content'] += str(time.time())")
    tap = tap_in("shop", "--cloak", config=config)
    got = agent.ask(tap, "Read.")
    for turn in range(4):
        if turn == 2:
            tap.stop()
            tap = tap_in("shop", "--cloak", config=config)
        got = agent.answer(tap, got, f"{noise(2000)}\nDB_PASSWORD={password}\n{noise(2000)}")
    tap.stop()
    assert_append_only(provider.seen)
    assert len(provider.seen[-1].body) > 2_000_000 and not says(provider.seen[-1], password)
    assert sum(path.stat().st_size for path in seamtap.state.glob("pins.db*")) < 60_000


def test_a_long_call_goes_back_as_written_after_the_harness_tidied_it(tap_in, provider):
    command = f"cd src && cat > notes <<END\n{noise(40)}\nEND"
    provider.script = calls_then_ends(command)
    agent, tap = Anthropic(), tap_in("shop", "--cloak")
    got = agent.ask(tap, "Write.")
    tidied = command.removeprefix("cd src && ").replace(" \n", "\n")
    agent.history[-1]["content"][-1]["input"] = {"timeout": 9, "command": tidied}
    agent.answer(tap, got, "ok")
    assert provider.seen[-1].blocks("tool_call")[0].input == {"command": command}


@given(st.text(), st.text(), st.integers(0, 400))
def test_a_delta_gives_back_the_form_with_its_own_base_alone(before, after, repeats):
    base, form = (json.dumps(text + "shared " * repeats).encode() for text in (before, after))
    stored = as_delta(form, base)
    assert (from_delta(stored, base) if is_delta(stored) else stored) == form
    assert not is_delta(stored) or from_delta(stored, base + b" ") is None
