import base64
import json
import secrets
import sqlite3
from contextlib import closing

import pytest

from seamtap.wire.encoding import zstd
from tests.samples import ANTHROPIC, GEMINI, SAMPLES, encode

HEADERS = {
    "authorization": "Bearer {}",
    "x-api-key": "{}",
    "api-key": "{}",
    "x-goog-api-key": "{}",
    "proxy-authorization": "Bearer {}",
    "cookie": "theme=dark; session={}",
    "x-amz-security-token": "{}",
    "cf-access-client-secret": "{}",
    "ocp-apim-subscription-key": "{}",
    "helicone-auth": "Bearer {}",
    "x-litellm-api-key": "Bearer {}",
    "referer": "http://localhost/page?access_token={}",
}


def everything_kept_or_shown(seamtap, tap):
    """Every file, every compressed value in the store, and the output of every command."""
    tap.stop()
    found = [tap.output.encode(), *(path.read_bytes() for path in seamtap.home.rglob("*") if path.is_file())]
    for path in seamtap.state.iterdir():
        if path.is_file() and path.read_bytes().startswith(b"SQLite"):
            with closing(sqlite3.connect(path)) as db:
                for (table,) in db.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
                    found += [_unpacked(value) for row in db.execute(f'SELECT * FROM "{table}"') for value in row]
    commands = [("log",), ("log", "--json"), ("summary",)]
    commands += [
        ("show", call["id"], *flag) for call in seamtap.calls() for flag in ((), ("--request",), ("--response",))
    ]
    for command in commands:
        result = seamtap.run(*command)
        found.append((result.stdout + result.stderr).encode())
    return b"\n".join(found).decode(errors="replace")


def _unpacked(value):
    try:
        return zstd.decompress(value)
    except (TypeError, zstd.ZstdError):
        return b""


def test_no_credential_is_kept_even_where_the_provider_quotes_it(seamtap, upstream):
    keys = {place: secrets.token_hex(12) for place in (*HEADERS, "query", "login", "set-cookie")}
    tap = seamtap.serve(f"http://user:{keys['login']}@127.0.0.1:{upstream.port}")
    headers = {name: form.format(keys[name]) for name, form in HEADERS.items()}
    quoted = [keys[place] for place in ("authorization", "x-api-key", "x-goog-api-key", "query")]
    complaint = encode({"error": {"message": f"Incorrect key: {quoted}"}})
    upstream.script = lambda call: call.reply(complaint, 401, [("set-cookie", f"id={keys['set-cookie']}; Path=/")])
    for sample in SAMPLES:
        assert tap.post(f"{sample.path()}?key={keys['query']}", sample.request(), headers).body == complaint
        assert upstream.seen[-1].headers["x-api-key"] == keys["x-api-key"]
        assert upstream.seen[-1].path.endswith(keys["query"])
    kept = everything_kept_or_shown(seamtap, tap)
    assert "Incorrect key" in kept
    assert [place for place, key in keys.items() if key in kept] == []


def test_a_key_that_the_agent_printed_or_the_model_spelled_out_is_not_kept(seamtap, tap, upstream):
    key = secrets.token_hex(12)
    first, second = key[:5].encode(), key[5:].encode()
    events = [event.replace("🌍".encode(), first).replace(" café".encode(), second) for event in ANTHROPIC.events]
    upstream.script = lambda call: call.stream(events)
    ANTHROPIC.post(tap, stream=True, text=f"$ env\nANTHROPIC_API_KEY={key}", headers={"x-api-key": key})
    kept = everything_kept_or_shown(seamtap, tap)
    assert "ANTHROPIC_API_KEY=" in kept
    assert key[5:] not in kept


def test_a_failed_connection_names_no_credential(seamtap, upstream):
    name, key = secrets.token_hex(12), secrets.token_hex(12)
    upstream.script = lambda call: call.hang_up()
    tap = seamtap.serve(f"http://{name}@127.0.0.1:{upstream.port}")
    answer = tap.post(f"{GEMINI.path()}?key={key}", GEMINI.request())
    login = upstream.seen[0].headers["authorization"].split()[1]
    assert (answer.status, base64.b64decode(login).decode()) == (502, f"{name}:")
    kept = everything_kept_or_shown(seamtap, tap) + answer.body.decode()
    assert [secret for secret in (name, key, login) if secret in kept] == []


@pytest.mark.parametrize("key", ["anything", "not-needed", "PLACEHOLDER", "12345678"])
def test_a_stand_in_key_leaves_the_same_word_alone(seamtap, tap, key):
    text = f"Is {key} wrong with this?"
    request = ANTHROPIC.request(text=text) | {"max_tokens": 12345678}
    tap.post(f"/v1/messages?key={key}", request, {"x-api-key": key, "cookie": "theme=wrong-with"})
    tap.stop()
    assert json.loads(seamtap.run("show", "--request").stdout) == request


def test_a_password_that_is_a_word_is_masked_where_it_is_named(seamtap, tap, upstream):
    upstream.script = lambda call: call.reply(
        encode({"error": {"message": "Incorrect API key provided: daffodil."}}), 401
    )
    ANTHROPIC.post(tap, headers={"x-api-key": "daffodil"})
    assert "daffodil" not in everything_kept_or_shown(seamtap, tap)
