"""What the provider gets, through the real proxy."""

import base64
import hashlib
import json
import re
import secrets
import uuid
from urllib.parse import quote

import pytest
from aiohttp import web
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seamtap.demo.provider import Say, ToolCall
from seamtap.wire.encoding import zstd
from tests.agents import Anthropic, Chat, Gemini, Responses, assert_append_only

from .planted import PLACEHOLDER, last_result, letters, password, read_through_a_tool, sent, shell, vendor_token

JSON = {"content-type": "application/json"}


@pytest.mark.parametrize("flaw", ["encoding", "json", "list", "cut zstd"])
def test_a_body_that_cannot_be_read_is_refused(tap, upstream, agent, flaw):
    agent.history.append(agent.user(f"password={password()}"))
    body = json.dumps(agent.request()).encode()
    body, headers = {
        "encoding": (body, {"content-encoding": "rot13"}),
        "json": (body[:-2], {}),
        "list": (b"\xff\xfe" + body[1:], {}),
        "cut zstd": (zstd.compress(body)[:-9], {"content-encoding": "zstd"}),
    }[flaw]
    answer = tap.post(agent.path, body, JSON | headers)
    assert answer.status == agent.refusal and "cannot be cloaked" in answer.json["error"]["message"]
    assert not upstream.seen


def test_an_upload_is_refused_and_other_paths_are_cloaked(tap, upstream):
    secret = password()
    assert tap.post("/v1/files", f"--x\r\n\r\npassword={secret}".encode()).status >= 400 and not upstream.seen
    tap.post(f"/v1/embeddings?note={secret}", {"model": "m", "input": [f"password={secret}"]}, {"x-repo": secret})
    tap.post("/v1/messages/count_tokens", {"model": "m", "messages": [{"role": "user", "content": secret}]})
    assert tap.request("GET", "/v1/models").status == 200
    assert len(upstream.seen) == 3 and secret not in sent(upstream)


def test_a_compressed_request_with_a_lone_surrogate_is_cloaked(tap, upstream, agent):
    secret = password()
    agent.history.append(agent.user(f"\ud83d 日本語 password={secret} \ud83d {secret}"))
    body = zstd.compress(json.dumps(agent.request()).encode())
    assert tap.post(agent.path, body, JSON | {"content-encoding": "zstd"}).status == 200
    assert PLACEHOLDER.sub("#", upstream.seen[0].blocks("text")[-1].text) == "\ud83d 日本語 password=# \ud83d #"


def with_strangers(value, secret):
    """Unknown fields in every object, under the names that other proxies skip, and unknown blocks in every list."""
    if isinstance(value, list):
        blocks = value and all(isinstance(each, dict) and not {"id", "function"} <= each.keys() for each in value)
        stranger = [{"type": "novel", "id": secret, "url": secret, "data": secret}] if blocks else []
        return [with_strangers(each, secret) for each in value] + stranger
    if isinstance(value, dict):
        novel = {"novel": {"id": secret, "url": secret, "data": [secret], "signature": secret, secret: 1}}
        return {key: with_strangers(each, secret) for key, each in value.items()} | novel
    return value


def test_no_string_of_a_request_is_overlooked(tap, upstream, agent):
    secret = vendor_token()
    agent.system = f"Use {secret}"
    call = ToolCall("shell", {"id": secret, "url": secret, "data": secret, "type": secret})
    upstream.script = lambda seen: Say(secret, [call])
    got = agent.ask(tap, "Hello")
    agent.history[0] = agent.user(secret)  # so that no pin is found
    agent.history += agent.results([(got.calls[0], secret)])
    request = with_strangers(agent.request(), secret)
    upstream.seen.clear()
    assert tap.post(agent.path, request, {"x-workspace": f"remote {secret}"}).status == 200
    assert re.findall(f".{{0,70}}{secret[:30]}", sent(upstream)) == []
    name = PLACEHOLDER.search(upstream.seen[0].headers["x-workspace"])[0]
    assert upstream.seen[0].plain.decode().count(name) == json.dumps(request).count(secret)


def test_a_key_gives_its_value_away(tap, upstream, agent):
    secret = password()
    agent.extra = {"novel": {"db_password": secret}}
    agent.ask(tap, f"Try {secret} now")
    assert secret not in sent(upstream)


def test_a_short_password_stays_hidden_wherever_it_comes_back(tap, upstream, agent):
    secret = password(5)
    got = read_through_a_tool(agent, tap, upstream, f"DB_PASSWORD={secret}\n", lambda view: Say(calls=[shell(view)]))
    assert got.calls[0]["input"]["command"] == f"DB_PASSWORD={secret}\n"
    upstream.script = lambda seen: Say(f"It is {last_result(seen)}")
    assert agent.answer(tap, got, secret).text == f"It is {secret}"
    assert_append_only(upstream.seen)
    upstream.script = lambda seen: Say("Hello.")
    for fresh in (f"Summary of the work so far: it was ({secret}).", f"Subagent, log in with\n{secret}"):
        type(agent)().ask(tap, fresh)
    assert secret not in sent(upstream)
    type(agent)().ask(tap, f"abc{secret}def")
    assert f"abc{secret}def" in sent(upstream)


def test_a_known_value_is_hidden_in_each_of_its_spellings(tap, upstream):
    head, tail = password(8), password(9)
    secret = f"{head}@#%{tail}"
    Anthropic().ask(tap, f"DB_PASSWORD='{secret}'")
    encoded = [base64.b64encode(f"{'u' * n}:{secret}\n".encode()).decode() for n in range(3)]
    wrapped = base64.encodebytes(f"{'#' * 45}{secret}{'#' * 99}".encode()).decode()
    views = []
    for text in (quote(secret, safe=""), json.dumps(f"\n{secret}"), f"\x1b[31m{tail}\x1b[0m", *encoded, wrapped):
        got = read_through_a_tool(Chat(), tap, upstream, text, lambda view: views.append(view) or Say(view))
        assert got.text == text and PLACEHOLDER.search(views[-1])
    assert head not in sent(upstream) and tail not in sent(upstream)
    assert all(PLACEHOLDER.fullmatch(view) for view in views[3:6])
    assert [bool(PLACEHOLDER.fullmatch(line)) for line in views[6].split()] == [True, True, False]


def test_binary_data_ids_and_signatures_are_left_alone(tap, upstream):
    run = vendor_token()
    Chat().ask(tap, run)
    data, url = f"iVBORw0KGgo/{run}/AAAA", f"https://images.test/a.png?key={run}"
    anthropic, chat, responses, gemini = agents = [kind(stream=False) for kind in (Anthropic, Chat, Responses, Gemini)]
    images = [{"type": "base64", "media_type": "image/png", "data": data}, {"type": "url", "url": url}]
    thinking = [{"type": "thinking", "thinking": run, "signature": run}, {"type": "redacted_thinking", "data": run}]
    anthropic.extra = {"mcp_servers": [{"type": "url", "name": "own", "url": url, "authorization_token": run}]}
    content = [*thinking, {"type": "tool_use", "id": run, "name": "shell", "input": {}}]
    upstream.script = lambda seen: web.json_response({"type": "message", "content": content, "stop_reason": "tool_use"})
    got = anthropic.ask(tap, [{"type": "image", "source": source} for source in images])
    anthropic.history += anthropic.results([(got.calls[0], [{"type": "image", "source": images[0]}])])
    upstream.script = lambda seen: Say("Hello.")
    chat.history = [
        chat.user([{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{data}"}}]),
        {"role": "assistant", "tool_calls": [{"id": run, "function": {"name": "shell", "arguments": "{}"}}]},
        *chat.results([({"id": run}, "ok")]),
    ]
    responses.history = [
        responses.user([{"type": "input_image", "image_url": url}]),
        {"type": "reasoning", "id": run, "summary": [], "encrypted_content": run},
        {"type": "function_call", "call_id": run, "name": "shell", "arguments": "{}"},
        *responses.results([({"id": run}, "ok")]),
    ]
    gemini.history = [
        {"role": "user", "parts": [{"inlineData": {"mimeType": "image/png", "data": data}}]},
        {"role": "model", "parts": [{"functionCall": {"id": run, "name": "shell"}, "thoughtSignature": run}]},
        *gemini.results([({"name": "shell"}, "ok")]),
    ]
    for agent in agents:
        request = json.dumps(agent.request() | agent.extra)
        assert agent.send(tap).status == 200
        assert upstream.seen[-1].plain.decode().count(run) == request.count(run), agent


def test_ordinary_code_is_left_alone(tap, upstream, agent):
    code = "\n".join(
        [
            "password = get_password()",
            "def login(token: str, api_key: str | None = None) -> None: ...",
            f"commit {hashlib.sha1(b'a').hexdigest()}",
            f'id = "{uuid.uuid5(uuid.NAMESPACE_DNS, "a")}"',
            f'"integrity": "sha512-{base64.b64encode(hashlib.sha512(b"a").digest()).decode()}"',
            "SELECT * FROM pii_report_20240101",
        ]
    )
    read_through_a_tool(agent, tap, upstream, code, Say)
    assert last_result(upstream.seen[-1]) == code


def test_the_note_is_added_once_and_never_changes(tap, upstream, agent):
    for _ in range(3):
        agent.ask(tap, f"password={password()}")
    assert [seen.plain.count(b"copy its placeholder exactly") for seen in upstream.seen] == [1, 1, 1]
    assert_append_only(upstream.seen)


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text(max_size=30), min_size=2, max_size=4), st.integers(1, 40))
def test_no_planted_value_leaves_and_the_text_comes_back(tap, upstream, agent, noise, piece):
    secret, email = password(), f"{letters(7).lower()}@harbour-mail.net"
    text = f"API_SECRET={secret}\nmail {email}\n" + secret.join(noise)
    upstream.seen.clear()
    got = read_through_a_tool(type(agent)(), tap, upstream, text, lambda view: Say(view, [shell(view)], piece=piece))
    assert secret not in sent(upstream) and email not in sent(upstream)
    assert (got.text, got.calls[0]["input"]["command"]) == (text, text)


def test_one_random_word_is_a_secret_when_printed_and_an_id_in_a_field(tap, upstream, agent):
    printed, field, header = (
        f"V1{secrets.token_hex(2)}StG{secrets.token_hex(2)}XR8Z{secrets.token_hex(2)}qZ" for _ in "123"
    )
    agent.extra, agent.headers = {"trace": field}, {"x-trace": header}
    agent.ask(tap, printed)
    (seen,) = upstream.seen
    assert (printed.encode() in seen.plain, seen.json["trace"], seen.headers["x-trace"]) == (False, field, header)
