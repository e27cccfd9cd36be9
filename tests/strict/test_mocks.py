"""The mocks themselves: each serves its vendor's SDK, and refuses a history that has been damaged."""

import json

import pytest

from tests.running import Endpoint

from . import PROVIDERS, Call, Reply
from .clients import API_ERRORS, CLIENTS

TOOLS = {"read": {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]}}


@pytest.fixture(params=PROVIDERS)
def up(request):
    with PROVIDERS[request.param]() as provider:
        yield provider


def one_step(up, stream=False):
    client = CLIENTS[up.format](up.url, up.key, stream=stream, tools=TOOLS)
    calls = [Call("read", {"path": "a"}), Call("read", {"path": "b"})]
    up.will(Reply("Reading both.", calls, input_tokens=900, cached_tokens=600))
    client.say("Read a and b")
    heard = client.ask()
    client.give(heard, "one", "two")
    client.ask()
    return heard


@pytest.mark.parametrize("stream", [False, True])
def test_the_vendors_sdk_finishes_a_tool_loop(up, stream):
    heard = one_step(up, stream)
    assert (heard.text, [call[2] for call in heard.calls]) == ("Reading both.", [{"path": "a"}, {"path": "b"}])
    assert (heard.input_tokens, heard.cached_tokens, heard.output_tokens) == (900, 600, 30)
    assert len(up.turns[1].results) == 2
    assert up.turns[1].signatures == list(up.signed)[:1]


def history_of(body):
    return body.get("messages") or body.get("input") or body["contents"]


DAMAGE = {
    "unknown field": lambda body: body.update(client_metadata={}),
    "unknown field in a message": lambda body: history_of(body)[-1].update(extra=1),
    "no result": lambda body: history_of(body).pop(),
    "no call": lambda body: history_of(body).pop(-3 if "input" in body or "reasoning_effort" in body else -2),
}


def send_again(up, text):
    request = up.turns[-1]
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return Endpoint(int(up.url.rpartition(":")[2])).post(request.path, text.encode(), headers).status


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_request_is_refused(up, damage):
    one_step(up)
    body = json.loads(up.turns[-1].raw)
    assert send_again(up, json.dumps(body)) == 200
    DAMAGE[damage](body)
    assert send_again(up, json.dumps(body)) == 400


@pytest.mark.parametrize("up", ["anthropic", "responses", "gemini"], indirect=True)
def test_a_signature_of_another_origin_is_refused(up):
    one_step(up)
    up.signed.clear()
    assert send_again(up, up.turns[-1].text) == 400


def test_a_wrong_key_is_refused(up):
    client = CLIENTS[up.format](up.url, "made-up-other")
    client.say("Hello")
    with pytest.raises(API_ERRORS, match="key"):
        client.ask()
