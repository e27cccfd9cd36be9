"""Seeing what is hidden, and correcting it."""

import base64
import json
import os
import pty
import subprocess

import pytest

from seamtap.demo.provider import Say
from tests.agents import Anthropic, Chat, assert_append_only
from tests.running import eventually

from .planted import PLACEHOLDER, last_result, password, shell


def listed(seamtap, *args):
    return [json.loads(line) for line in seamtap.run("cloak", "list", "--json", *args).stdout.splitlines()]


def run_tool(agent, tap, provider, command, output):
    provider.script = lambda seen: Say(calls=[shell(command)])
    got = agent.ask(tap, "Go on.")
    provider.script = lambda seen: Say("Done.")
    agent.answer(tap, got, output)
    return last_result(provider.seen[-1])


def test_list_tells_why_where_and_how_far_and_no_value(seamtap, provider):
    tap, secret, token = seamtap.serve(provider.url, "--cloak"), password(), password()
    first, second = Anthropic(), Anthropic()
    first.headers, second.headers = ({"x-claude-code-session-id": name} for name in ("first", "second"))
    view = run_tool(first, tap, provider, f"vault read --token={token} db", f"DB_PASSWORD={secret}\nold: {secret}")
    second.ask(tap, "Write to kim.ito@harbour-mail.net")
    tap.stop()
    row = next(each for each in listed(seamtap) if each["placeholder"] in view)
    assert (row["kind"], row["reach"], row["count"]) == ("secret", "everywhere", 2)
    assert row["reason"] and row["first_seen"] == "$ vault read --token=*** db"
    assert [each["kind"] for each in listed(seamtap, "--session", "sec")] == ["email"]
    table = seamtap.run("cloak", "list").stdout
    assert row["placeholder"] in table and not any(value in table for value in (secret, token, "harbour"))

    piped = seamtap.run("cloak", "list", "--reveal")
    assert piped.returncode == 1 and "only on a terminal" in piped.stderr and not piped.stdout
    ours, theirs = pty.openpty()
    subprocess.run([*seamtap.command, "cloak", "list", "--reveal"], env=seamtap.env, stdout=theirs, check=True)
    assert secret in os.read(ours, 65536).decode()
    for end in (ours, theirs):
        os.close(end)


def test_allow_takes_effect_in_a_running_session_until_the_value_is_added(seamtap, provider):
    tap, agent, other = seamtap.serve(provider.url, "--cloak"), Chat(), password()
    file = f"DB_PASSWORD='{password(8)}!{password(8)}'\nAPI_TOKEN={other}\n"
    piece = PLACEHOLDER.search(run_tool(agent, tap, provider, "cat .env", file))[0]
    assert "Allowed 1 value" in seamtap.run("cloak", "allow", piece.lower()).stdout
    assert PLACEHOLDER.sub("#", run_tool(agent, tap, provider, "cat .env", file)) == file.replace(other, "#")
    assert_append_only(provider.seen)
    assert [each["reach"] for each in listed(seamtap)] == ["allowed", "allowed", "everywhere"]
    eventually(lambda: file.split()[0] in seamtap.run("show", "last").stdout)
    provider.script = lambda seen: Say(piece)
    assert agent.ask(tap, "What was it?").text == file.split("'")[1][:8]

    seamtap.run("cloak", "add", input=file)
    agent.ask(tap, "And now?")
    assert file.split("'")[1][:8] not in provider.seen[-1].plain.decode()


def test_an_allowed_value_is_not_hidden_as_the_base64_of_its_decoded_form(seamtap, provider):
    tap, text = seamtap.serve(provider.url, "--cloak"), "API_TOKEN=" + base64.b64encode(password(15).encode()).decode()
    seamtap.run("cloak", "allow", *PLACEHOLDER.findall(run_tool(Chat(), tap, provider, "env", text)))
    assert run_tool(Chat(), tap, provider, "printenv", text) == text


def test_allow_refuses_what_is_no_placeholder_without_repeating_it(seamtap):
    result = seamtap.run("cloak", "allow", secret := password())
    assert result.returncode == 1 and "cloak list" in result.stderr and secret not in result.stderr
    assert seamtap.run("cloak", "list").returncode == 0 and not (seamtap.state / "vault.db").exists()


@pytest.mark.parametrize("words", ["forget --all", "allow PII_SECRET_000000000001", "list --reveal"])
def test_an_agent_cannot_weaken_protection(seamtap, provider, words):
    result = seamtap.run("run", "--target", provider.url, "sh", "-c", f"seamtap cloak {words}")
    assert result.returncode == 1 and "shell of a tapped agent" in result.stderr
