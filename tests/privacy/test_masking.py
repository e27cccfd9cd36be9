"""What the record keeps out, with no flags, and what happens when a vault cannot be used."""

import base64
import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.agents import Anthropic, Chat
from tests.running import eventually

from .planted import at_rest, letters, password, private_key, sent


def test_a_password_from_one_run_is_masked_bare_in_the_next_until_it_is_forgotten(seamtap, provider):
    secret = password()
    for text in (f"DB_PASSWORD={secret}", f"Log in with {secret} now"):
        tap = seamtap.serve(provider.url)
        Chat().ask(tap, text)
        tap.stop()
    assert "Log in with [redacted] now" in seamtap.run("show").stdout
    assert secret not in at_rest(seamtap.state) and not (seamtap.state / "vault.db").exists()
    assert seamtap.run("cloak", "forget", input=secret).stdout == "Forgot 1 value(s).\n"


def test_secrets_in_odd_places_and_forms_are_masked(seamtap, provider):
    tap, token, wide, attached = seamtap.serve(provider.url), "gh" + "p_" + letters(36), password(), password()
    key = "".join(private_key()[1]) + letters(600)
    file = {
        "type": "base64",
        "media_type": "text/plain",
        "data": base64.b64encode(f"password={attached}".encode()).decode(),
    }
    tap.post(f"/hooks/{token}/v1/chat/completions", Chat().request())
    for content in (key, "\0".join(f"DB_PASSWORD={wide}\r\n"), json.dumps({"password": "тайныйпароль"})):
        Chat().ask(tap, content)
    Anthropic().ask(tap, [{"type": "document", "source": file}])
    tap.stop()
    stored = at_rest(seamtap.state) + json.dumps(seamtap.calls())
    for value in (token, key[100:140], json.dumps("\0".join(wide))[1:-1], "u0442", file["data"][12:]):
        assert value not in stored
    assert "/hooks/[redacted]/v1" in at_rest(seamtap.state)


def test_a_learnt_word_leaves_the_records_settings_alone(seamtap, provider):
    tap, agent = seamtap.serve(provider.url), Anthropic()
    agent.extra = {"thinking": {"type": "adaptive"}}
    agent.ask(tap, "POSTGRES_PASSWORD=adaptive")
    tap.stop()
    request = json.loads(seamtap.run("show", "--request").stdout)
    assert request["thinking"] == {"type": "adaptive"} and "PASSWORD=[redacted]" in json.dumps(request)


@pytest.mark.parametrize("layout", [[], ["all", "pretty"]], ids=["compact", "pretty"])
def test_add_reaches_event_logs_and_paths(seamtap, provider, layout):
    word, logs = "marzipan-otter", seamtap.cwd / "logs"
    if layout:
        seamtap.run("sniff", *layout)
    tap = seamtap.serve(provider.url, config={"logDir": "logs"})
    tap.post(
        f"/{word}/v1/chat/completions", Chat().request() | {"messages": [{"role": "user", "content": f"A\n{word}"}]}
    )
    (log,) = eventually(lambda: [each for each in logs.glob("*") if word in each.read_text()])
    before = log.read_text()
    assert seamtap.run("cloak", "add", input=word).returncode == 0
    assert log.read_text() == before.replace(word, "[redacted]") and log.stat().st_mode & 0o777 == 0o600
    assert word not in at_rest(seamtap.state)


def test_with_a_damaged_vault_the_record_takes_no_bodies(seamtap, provider):
    seamtap.run("cloak", "add", input="marzipan-otter")
    (seamtap.state / "vault.db").write_bytes(b"damaged " * 999)
    tap = seamtap.serve(provider.url, "--no-cloak")
    assert Chat().ask(tap, "It is marzipan-otter").status == 200
    tap.stop()
    assert "marzipan" not in at_rest(seamtap.state) and "without its bodies" in tap.output and seamtap.calls()


def test_a_locked_vault_delays_only_a_call_with_something_new(seamtap, provider):
    tap, old, new = seamtap.serve(provider.url, "--cloak"), password(), password()
    Chat().ask(tap, f"password={old}")
    with closing(sqlite3.connect(seamtap.state / "vault.db")) as db, ThreadPoolExecutor(1) as pool:
        db.execute("BEGIN EXCLUSIVE")
        waiting = pool.submit(Anthropic().ask, tap, f"password={new}")
        assert [Chat().ask(tap, text).status for text in ("Hello", f"Use {old}")] == [200, 200]
        assert waiting.result().status == 503
    assert Anthropic().ask(tap, f"password={new}").status == 200
    assert old not in sent(provider) and new not in sent(provider)
