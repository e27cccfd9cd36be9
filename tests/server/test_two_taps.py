"""A call that crosses two taps, as when a launched harness is pointed at `seamtap serve`."""

import json
import secrets
import sys

import pytest

from seamtap.demo.provider import Say, ScriptedProvider, ToolCall
from tests.running import Seamtap

# Two turns of one conversation, by Anthropic's SDK. It prints the first reply's headers and its tool call's input.
CLIENT = """
import anthropic, json, sys
client = anthropic.Anthropic(api_key="made-up-key-0123456789", max_retries=0)
messages = [{"role": "user", "content": sys.argv[1]}]
ask = lambda: client.messages.with_raw_response.create(model="claude-sonnet-4-5", max_tokens=9, messages=messages)
first = ask()
blocks = [block.to_dict() for block in first.parse().content]
result = {"type": "tool_result", "tool_use_id": blocks[-1]["id"], "content": sys.argv[1]}
messages += [{"role": "assistant", "content": blocks}, {"role": "user", "content": [result]}]
ask()
print(json.dumps([list(first.headers), blocks[-1]["input"]]))
"""


def echo(seen):
    return Say("", calls=[ToolCall("Bash", {"command": json.loads(seen.plain)["messages"][0]["content"]})])


@pytest.fixture
def provider():
    with ScriptedProvider(echo).in_thread() as running:
        yield running


@pytest.fixture
def user(tmp_path):
    with Seamtap(tmp_path) as seamtap:
        yield seamtap


def converse(user, upstream, *flags, text="Hello"):
    done = user.run("run", *flags, sys.executable, "-c", CLIENT, text, env={"ANTHROPIC_BASE_URL": upstream})
    assert done.returncode == 0, done.stderr
    assert "Calls:" in done.stderr
    return json.loads(done.stdout)


def write_config(user, name, **keys):
    (path := user.home / name).parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(keys))
    return path


def test_each_call_is_recorded_once_and_neither_end_sees_the_second_tap(user, provider):
    direct_headers, _ = converse(user, provider.url)
    last = user.serve(provider.url)
    middle = user.serve(last.url)
    headers, _ = converse(user, f"{provider.url}/replaced", "--target", middle.url)
    middle.stop(), last.stop()

    calls = user.calls()
    assert len(calls) == len(provider.seen) == 4
    assert [call["cost_usd"] for call in calls[2:]] == [call["cost_usd"] for call in calls[:2]]
    assert headers == direct_headers
    assert dict(provider.seen[2].headers) == dict(provider.seen[0].headers)
    assert provider.seen[2].plain == provider.seen[0].plain


def test_a_rule_that_both_taps_have_runs_once_and_the_others_run_too(user, provider):
    shared, own = ({"onRequest": {"injectSystem": text}} for text in ("Be brief.", "Be kind."))
    serving = user.serve(provider.url, config={"rules": [shared, own]})
    write_config(user, ".seamtap/seamtap.json", rules=[shared])
    converse(user, serving.url)
    assert [(seen.plain.count(b"Be brief."), seen.plain.count(b"Be kind.")) for seen in provider.seen] == [(1, 1)] * 2


@pytest.mark.parametrize("cloaking", ["first", "second", "both", "second, passed by --target"])
def test_the_cloaking_of_either_tap_holds(user, provider, cloaking):
    secret = f"ghp_{secrets.token_hex(18)}"
    serving = user.serve(provider.url, *["--cloak"] * (cloaking != "first"))
    flags = ["--cloak"] * (cloaking in ("first", "both")) + ["--target", provider.url] * ("--target" in cloaking)
    _, called = converse(user, serving.url, *flags, text=f"echo {secret}")
    serving.stop()

    assert called == {"command": f"echo {secret}"}
    assert len(user.calls()) == 2 and "Values hidden" in user.run("summary").stdout
    assert not any(secret.encode() in seen.plain for seen in provider.seen)


def test_taps_that_hide_different_things_hide_both_and_explain_it_once(user, provider):
    serving = user.serve(provider.url, "--cloak", config={"privacy": {"terms": ["Nightjar"]}})
    config = write_config(user, "own.json", privacy={"terms": ["Kestrel"]})
    converse(user, provider.url, "--cloak", text="Good morning")
    _, called = converse(user, serving.url, "--config", config, text="echo Nightjar Kestrel")

    assert called == {"command": "echo Nightjar Kestrel"}
    assert not any(word in seen.plain for seen in provider.seen for word in (b"Nightjar", b"Kestrel"))
    alone, _, first, second = (json.loads(seen.plain) for seen in provider.seen)
    assert second["messages"][:1] == first["messages"]
    assert first["system"] == second["system"] and len(first["system"]) == len(alone["system"])


def test_a_caller_that_claims_to_be_a_tap_is_recorded_and_its_claim_goes_no_further(user, provider):
    serving = user.serve(provider.url)
    body = {"model": "claude-sonnet-4-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hello"}]}
    for claim in ('{"secret": "guessed", "taps": 1}', "{"):
        assert serving.post("/v1/messages", body, {"x-seamtap-handover": claim}).status == 200
    assert len(user.calls(2)) == 2
    assert not any("x-seamtap-handover" in seen.headers for seen in provider.seen)


def test_a_provider_on_the_port_of_a_killed_tap_gets_nothing_meant_for_that_tap(user, provider):
    serving = user.serve(provider.url)
    serving.process.kill(), serving.process.wait()
    (listing,) = (user.state / "taps").iterdir()
    listing.rename(listing.with_stem(provider.url.rpartition(":")[2]))
    converse(user, provider.url)
    assert not any("seamtap" in name for seen in provider.seen for name in seen.headers)


def test_a_run_from_a_subfolder_has_its_projects_config_and_calls(user, provider):
    root, secret = user.cwd, f"ghp_{secrets.token_hex(18)}"
    (root / ".git").mkdir()
    (root / "seamtap.json").write_text('{"privacy": {"enabled": true}}')
    assert user.run("trust").returncode == 0
    user.cwd = root / "src"
    user.cwd.mkdir()
    converse(user, user.serve(provider.url).url, text=f"echo {secret}")
    assert {call["project"] for call in user.calls()} == {str(root)}
    assert not any(secret.encode() in seen.plain for seen in provider.seen)
