"""The official SDKs, through the real command, on strict providers of each other format."""

import base64
import json
import re
import secrets
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import product

import pytest

from tests.harness.rig import made_up_secret
from tests.running import Seamtap

from . import PROVIDERS, Call, Fail, Reply
from .clients import API_ERRORS, CLIENTS
from .provider import ANSWER
from .routing import TARGETS, assert_append_only, assert_never_sent, config_for, fallback_to

DIRECTIONS = [(source, target) for target in PROVIDERS for source in CLIENTS if source != target]
DIALECTS = [(source, target) for target in ("deepseek", "kimi", "mistral") for source in CLIENTS if source != "chat"]
directions = pytest.mark.parametrize(("source", "target"), DIRECTIONS)
streamed_and_not = pytest.mark.parametrize("stream", [False, True], ids=["whole", "streamed"])

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(256))).decode()
PDF = base64.b64encode(b"%PDF-1.4\n" + bytes(range(256))).decode()
READ = {"type": "object", "properties": {"path": {"type": "string"}, "pages": {"type": "string"}}, "required": ["path"]}
TOOLS = {"read": READ, "clock": {"type": "object", "properties": {}}}


@dataclass
class Route:
    client: object
    up: object
    home: object  # the client's own vendor


@pytest.fixture(scope="module")
def taps(tmp_path_factory):
    """One `seamtap serve --cloak` for each target, started when it is first needed."""
    with ExitStack() as stack:
        home, started = stack.enter_context(PROVIDERS["anthropic"]()), {}

        def start(target):
            if target not in started:
                up = stack.enter_context(TARGETS[target]())
                user = stack.enter_context(Seamtap(tmp_path_factory.mktemp(target)))
                started[target] = user.serve(home.url, "--cloak", config=config_for(up), env={"UP_KEY": up.key}), up
            return *started[target], home

        yield start


@pytest.fixture
def stream():
    return True


@pytest.fixture
def route(taps, source, target, stream):
    tap, up, home = taps(target)
    up.forget()
    client = CLIENTS[source](tap.url, home.key, stream=stream, tools=TOOLS)
    client.say(f"This is task {secrets.token_hex(2)}.")
    yield Route(client, up, home)
    assert not up.refusals
    assert not home.requests
    assert_never_sent(up, home.key)


def error_of(client, **extra):
    with pytest.raises(API_ERRORS) as caught:
        client.ask(**extra)
    error = caught.value
    words = f"{error} {error.code}" if hasattr(error, "code") else str(error)
    return getattr(error, "status_code", None) or error.code, words, error.response.headers


@streamed_and_not
@pytest.mark.parametrize(("source", "target"), DIRECTIONS + DIALECTS)
def test_a_tool_loop_keeps_its_calls_reasoning_and_history(route):
    client, up = route.client, route.up
    both = [Call("read", {"path": "é/😀.txt"}), Call("read", {"path": 'b"\\\n'})]
    up.will(Reply("Reading both.", both, input_tokens=900, cached_tokens=600), Call("clock", {}))

    heard = client.ask()
    assert (heard.text, heard.stop) == ("Reading both.", client.stops[1])
    assert [call[1:] for call in heard.calls] == [(call.name, call.input) for call in both]
    assert heard.calls[0][0] != heard.calls[1][0]
    assert (heard.input_tokens, heard.cached_tokens, heard.output_tokens) == (900, 600, 30)
    client.give(heard, "first file", "second file")
    heard = client.ask()
    assert [call[1:] for call in heard.calls] == [("clock", {})]
    client.give(heard, "")
    heard = client.ask()
    assert (heard.text, heard.calls, heard.stop) == (ANSWER, [], client.stops[0])
    client.say("Thank you.")
    client.ask()

    first, second, third, last = up.turns
    assert (first.model, first.tools["read"]) == (up.model, READ)
    assert "first file" in second.results[0] and "second file" in second.results[1]
    assert third.signatures == list(up.signed)[:2]
    assert last.signatures == list(up.signed)[:3]
    assert bool(up.signed) == (getattr(up, "dialect", "") not in ("openai", "mistral"))
    assert_append_only(up.turns)
    assert not [signature for signature in up.signed if signature in str(client.history)]


@streamed_and_not
@directions
def test_a_secret_is_cloaked_and_restored(route):
    client, up, typed, read = route.client, route.up, made_up_secret(), made_up_secret()

    def use_both(request):
        names = re.search(r"Deploy with (\w+)", request.text)[1], re.search(r"TOKEN=(\w+)", request.results[0])[1]
        return Reply(f"Using {names[0]}.", [Call("read", {"path": " ".join(names)})])

    up.will(Call("read", {"path": ".env"}), use_both)
    client.say(f"Deploy with {typed} now")
    client.give(client.ask(), f"GITHUB_TOKEN={read}")
    heard = client.ask()
    assert (heard.text, heard.calls[0][2]) == (f"Using {typed}.", {"path": f"{typed} {read}"})
    client.give(heard, "done")
    client.ask()
    assert_never_sent(up, typed, read)
    assert_append_only(up.turns)
    assert up.turns[-1].signatures == list(up.signed)[:2]


@pytest.mark.parametrize(("source", "target"), [each for each in DIRECTIONS if each[0] == "gemini"])
def test_text_that_came_in_pieces_goes_back_whole(route):
    pieces = [{"text": text} for text in ("It", " ", "is Ro", "me.")]
    route.client.history.append({"role": "model", "parts": pieces})
    route.client.say("Go on.")
    route.client.ask()
    assert "It is Rome." in route.up.turns[0].text


@directions
def test_images_and_documents_arrive_as_such(route):
    route.client.say("Look at these.", ("image/png", PNG), ("application/pdf", PDF))
    route.client.ask()
    assert [base64.urlsafe_b64decode(data) for data in route.up.turns[0].images] == list(
        map(base64.b64decode, (PNG, PDF))
    )


@pytest.mark.parametrize(("source", "target"), [each for each in DIRECTIONS + DIALECTS if each[0] != "chat"])
def test_an_image_in_a_result_arrives_as_an_image(route, target):
    client, up = route.client, route.up
    if target == "deepseek":
        pytest.skip("its models take no images")
    up.will(Reply(calls=[Call("read", {"path": "a.png"}), Call("read", {"path": "b.txt"})]))
    client.give(client.ask(), ("image/png", PNG), "plain text")
    client.ask()
    assert [base64.urlsafe_b64decode(data) for data in up.turns[1].images] == [base64.b64decode(PNG)]
    assert up.turns[1].text.count(up.turns[1].images[0]) == 1


@directions
def test_awkward_names_and_schemas_are_taken_and_restored(route):
    client, up = route.client, route.up
    long = "mcp__a-server-with-a-long-name__" + "and_a_tool_with_a_longer_one_" * 2
    schema = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "type": "object",
        "properties": {
            "kind": {"const": "file"},
            "size": {"type": ["integer", "null"], "exclusiveMinimum": 0},
            "tags": {"type": "array"},
            "owner": {"$ref": "#/$defs/person"},
        },
        "$defs": {"person": {"type": "object", "properties": {"name": {"type": "string"}}}},
    }
    either = {"anyOf": [READ, {"type": "object", "properties": {"url": {"type": "string"}}}]}
    client.tools = {f"{long}a": schema, f"{long}b": either, "9.lives": {"type": "object"}}
    up.will(lambda request: Reply(calls=[Call(name, {"kind": "file"}) for name in request.tools]))
    heard = client.ask()
    assert [call[1] for call in heard.calls] == list(client.tools)
    client.give(heard, "a", "b", "c")
    assert client.ask().text == ANSWER


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize(("source", "target"), DIRECTIONS + DIALECTS)
def test_sampling_and_limits_are_fitted(route, source, target, thinking):
    route.client.thinking, route.client.max_output = thinking, 20_000
    sampling = {"temperature": 0.2, "top_p": 0.9} | ({"top_k": 40} if source in ("anthropic", "gemini") else {})
    assert route.client.ask(**sampling).text == ANSWER


@directions
def test_structured_output_is_the_targets_own(route, source):
    schema = {"type": "object", "properties": {"choice": {"type": "string"}}, "required": ["choice"]}
    capitals = json.loads(json.dumps(schema).replace('"object"', '"OBJECT"').replace('"string"', '"STRING"'))
    asked = {
        "anthropic": {"output_config": {"format": {"type": "json_schema", "schema": schema}}},
        "chat": {"response_format": {"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}}},
        "responses": {"text": {"format": {"type": "json_schema", "name": "answer", "schema": schema}}},
        "gemini": {"response_mime_type": "application/json", "response_json_schema": capitals},
    }
    route.client.tools = {}
    route.up.will(Reply('{"choice": "flash"}'))
    assert json.loads(route.client.ask(**asked[source]).text) == {"choice": "flash"}
    assert route.up.turns[0].output_schema["properties"] == schema["properties"]


@streamed_and_not
@directions
def test_a_reply_that_reached_the_limit_says_so(route):
    route.up.will(Reply("It begins and", truncated=True))
    heard = route.client.ask()
    assert (heard.text, heard.stop) == ("It begins and", route.client.stops[2])


@streamed_and_not
@directions
def test_an_error_keeps_its_status_words_and_wait(route):
    route.up.will(Fail(429, "Slow down a little.", wait=7), Fail(503, "Back soon."))
    status, message, headers = error_of(route.client)
    assert (status, headers["retry-after"]) == (429, "7") and "Slow down a little." in message
    status, message, _ = error_of(route.client)
    assert status == 503 and "Back soon." in message


@directions
def test_a_broken_stream_gets_no_ending(route):
    route.up.will(Reply("A long sentence, of which only the first part will ever arrive. " * 4, cut=True))
    before = len(route.client.history)
    with pytest.raises(Exception, match=r"(?i)incomplete|ended before|broke|closed|connection"):
        route.client.ask()
    assert len(route.client.history) == before


@pytest.mark.parametrize(("source", "target"), [each for each in DIRECTIONS if each[0] != "chat"])
def test_counting_tokens_generates_nothing(route):
    route.client.say("word " * 2000)
    assert 1500 < route.client.count() < 4000
    assert not route.up.turns


@directions
def test_an_unknown_models_limits_are_learnt(seamtap, source, target):
    with PROVIDERS[source]() as home, PROVIDERS[target](max_output=8192, window=20_000) as up:
        up.model = "a-new-model"
        tap = seamtap.serve(home.url, config=config_for(up), env={"UP_KEY": up.key})
        client = CLIENTS[source](tap.url, home.key, stream=True, max_output=128_000)
        client.say("Hello")
        assert client.ask().text == ANSWER
        lessons = len(up.refusals)
        client.say("Again")
        assert client.ask().text == ANSWER
        assert len(up.refusals) == lessons <= 2

        client.say("word " * 20_000)
        status, message, _ = error_of(client)
        assert status == 400 and re.search(r"prompt is too long: \d+ tokens > \d+ maximum", message)
        assert up.refusals[-1] in message
        assert source not in ("chat", "responses") or "context_length_exceeded" in message


@pytest.mark.parametrize(("source", "target"), list(product(CLIENTS, PROVIDERS)))
def test_a_fallback_in_mid_loop_and_the_way_back(seamtap, source, target, stream):
    with PROVIDERS[source]() as home, PROVIDERS[target]() as up:
        tap = seamtap.serve(home.url, config=config_for(up, fallback_to(up)), env={"UP_KEY": up.key})
        client = CLIENTS[source](tap.url, home.key, stream=stream, tools=TOOLS)
        busy, step = Fail(529, "Overloaded"), Call("read", {"path": "a"})
        home.will(step, busy, step, busy)
        up.will(step, step)
        client.say("Read on")
        for number in range(4):
            client.give(client.ask(), f"result {number}")
        assert client.ask().text == ANSWER
        assert (home.refusals, up.refusals, len(up.turns)) == ([], [], 2)
        assert home.turns[-1].signatures == list(home.signed)[:2]
        assert up.turns[-1].signatures == list(up.signed)[:1]
        assert_append_only(home.turns)
        assert_append_only(up.turns)
        assert_never_sent(up, home.key)
        assert_never_sent(home, up.key)

        client.sdk = client.connect(home.url, home.key)
        client.say("And now without seamtap")
        assert client.ask().text == ANSWER
