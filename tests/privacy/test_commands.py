"""`seamtap cloak` and the cloaked half of `seamtap demo`."""

import json
import re

import pytest

from seamtap.demo.provider import Say
from tests.agents import Chat

from .planted import PLACEHOLDER, at_rest, password, sent


def test_add_hides_a_value_from_then_on_and_masks_old_calls(seamtap, provider):
    tap, agent, word = seamtap.serve(provider.url, "--cloak"), Chat(), "marzipan-otter"
    provider.script = lambda seen: Say(seen.blocks("text")[-1].text, piece=3)
    agent.ask(tap, f"Remember {word}")
    seamtap.calls(1)
    assert word in sent(provider) and word in at_rest(seamtap.state)

    added = seamtap.run("cloak", "add", input=f"\ufeff{word}\r\n\r\n")
    assert added.returncode == 0 and "Added 1 value" in added.stdout and word not in at_rest(seamtap.state)
    assert "Remember [redacted]" in seamtap.run("show", "last").stdout
    provider.seen.clear()
    assert agent.ask(tap, f"Again {word}").text == f"Again {word}"
    assert word not in sent(provider)

    assert seamtap.run("cloak", "forget", input=word).stdout == "Forgot 1 value(s).\n"
    agent.ask(tap, "And now?")
    assert f"Remember {word}" in provider.seen[-1].plain.decode()


def test_forgetting_everything_leaves_a_running_conversation_whole(seamtap, provider):
    tap, agent, secret = seamtap.serve(provider.url, "--cloak"), Chat(), password()
    provider.script = lambda seen: Say(seen.blocks("text")[1].text)
    agent.ask(tap, f"password={secret}")
    assert seamtap.run("cloak", "forget", "--all").stdout == "Forgot 1 value(s).\n"
    assert "0 value(s), 0 of them" in seamtap.run("cloak", "status").stdout
    assert agent.ask(tap, "Again").text == f"password={secret}" and secret not in sent(provider)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_add_reads_an_env_file_as_people_save_it(seamtap, encoding):
    lines = ["FIRST=heron-blue # a comment", "# more", "PORT=8080", "DEBUG=true", 'export LAST="two words"', "EMPTY="]
    (seamtap.cwd / ".env").write_bytes("\r\n".join(lines).encode(encoding))
    added = seamtap.run("cloak", "add", ".env")
    assert "Added 2 value" in added.stdout and "PORT, DEBUG" in added.stderr
    scan = seamtap.run("cloak", "scan", "--json", input="heron-blue 8080\ntrue two words")
    found = [json.loads(line) for line in scan.stdout.splitlines()]
    assert [(each["line"], each["column"], each["length"]) for each in found] == [(1, 1, 10), (2, 6, 9)]


@pytest.mark.parametrize(
    ("args", "text", "words"),
    [
        (["add"], "", "has no value"),
        (["add"], "ab", "under 3 characters"),
        (["forget"], "", "--all"),
        (["scan", "missing.txt"], "", "cannot read"),
        (["add", "hunter2-typed-here"], "", "never as an argument"),
    ],
)
def test_bad_input_gets_a_clear_error(seamtap, args, text, words):
    result = seamtap.run("cloak", *args, input=text)
    assert result.returncode == 1 and words in result.stderr and "Traceback" not in result.stderr
    assert "hunter2" not in result.stderr and not (seamtap.state / "vault.db").exists()


def test_scan_and_status_tell_no_value(seamtap):
    secret = password()
    (seamtap.cwd / "a.txt").write_text(f"Project Falcon\n\x1b[2J {secret}\n")
    (seamtap.cwd / ".env").write_text(f"A=1\nDB_PASSWORD={secret}\n")
    config = ["--config", seamtap.write_config({"privacy": {"enabled": True, "terms": ["Project Falcon"]}})]
    assert seamtap.run("cloak", "scan", "a.txt", ".env", *config).stdout.splitlines() == [
        "a.txt:1:1: term: ***",
        "a.txt:2:6: secret: \\u001b[2J ***",
        ".env:2:13: secret: DB_PASSWORD=***",
    ]
    status = seamtap.run("cloak", "status", *config).stdout
    assert re.match(r"cloaking: +on\nstrict: +on\n", status) and "1 term(s)" in status and "Falcon" not in status
    assert not (seamtap.state / "vault.db").exists()


def test_verify_passes_and_keeps_nothing(seamtap):
    result = seamtap.run("cloak", "verify", "--config", seamtap.write_config({"privacy": {"kinds": ["email"]}}))
    assert result.returncode == 0 and [line[:3] for line in result.stdout.splitlines()] == ["ok "] * 5
    assert not seamtap.state.exists()


def test_the_demo_shows_both_sides(seamtap):
    ran = dict(re.findall(r"(the model wrote|your shell ran) +PGPASSWORD=(\w+)", seamtap.run("demo").stdout))
    assert [bool(PLACEHOLDER.fullmatch(value)) for value in ran.values()] == [True, False]
