"""What the harness gets, through the real proxy."""

import asyncio
import http.client
import json
import threading

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ToolCall
from tests.agents import Chat, Responses, assert_append_only
from tests.samples import encode

from .planted import PLACEHOLDER, last_result, password, private_key, read_through_a_tool, sent, shell


@pytest.mark.parametrize("stream", [True, False])
def test_a_file_with_quotes_and_line_breaks_comes_back_exactly(tap, upstream, agent, stream):
    (key, lines), first, second = private_key(), password(), password()
    file = f'{key}\n{json.dumps({"private_key": key})}\nDB_PASSWORD="{first}\'$;{second}"\n'
    agent.stream = stream
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say(view, [shell(view), shell(view)], piece=1))
    assert [got.text, *(call["input"]["command"] for call in got.calls)] == [file] * 3
    view = last_result(upstream.seen[-1])
    assert all(PLACEHOLDER.fullmatch(line) for line in view.splitlines()[1:10])
    assert PLACEHOLDER.sub("#", view).endswith('DB_PASSWORD="#\'$;#"\n')
    agent.answer(tap, got, "ok", "ok")
    assert not any(value in sent(upstream) for value in (*lines, first, second))
    assert_append_only(upstream.seen)


def test_a_readers_line_numbers_stay_outside_the_placeholders(tap, upstream, agent):
    key, _ = private_key()
    numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(key.splitlines(), 1))

    def write_it(view):
        return Say(calls=[shell("\n".join(line.partition("\t")[2] for line in view.splitlines()))])

    assert read_through_a_tool(agent, tap, upstream, numbered, write_it).calls[0]["input"]["command"] == key


def test_interleaved_tool_calls(tap, upstream):
    secrets = [password(), password()]

    def interleaved(view):
        arguments = [json.dumps({"command": name}) for name in PLACEHOLDER.findall(view)]
        calls = [{"index": n, "id": f"c{n}", "function": {"name": "shell", "arguments": ""}} for n in (0, 1)]
        calls += [
            {"index": n, "function": {"arguments": pair[n]}} for pair in zip(*arguments, strict=True) for n in (0, 1)
        ]
        choices = [{"delta": {"tool_calls": [call]}} for call in calls] + [{"delta": {}, "finish_reason": "tool_calls"}]
        events = [encode({"id": "c", "choices": [{"index": 0, **choice}]}) for choice in choices] + [b"[DONE]"]
        return web.Response(body=b"".join(b"data: %b\n\n" % each for each in events), content_type="text/event-stream")

    got = read_through_a_tool(Chat(), tap, upstream, "A_PASSWORD={}\nB_PASSWORD={}".format(*secrets), interleaved)
    assert [call["input"]["command"] for call in got.calls] == secrets


@pytest.mark.parametrize("mangle", [str.lower, str.title, lambda name: name.replace("_", "\\_")])
def test_a_changed_case_or_escaped_underscores_are_restored(tap, upstream, agent, mangle):
    secret = password()

    def say(view):
        written = mangle(PLACEHOLDER.search(view)[0])
        return Say(written, [shell(written)], piece=2)

    got = read_through_a_tool(agent, tap, upstream, f"password={secret}", say)
    assert (got.text, got.calls[0]["input"]["command"]) == (secret, secret)


@pytest.mark.parametrize("garble", [lambda name: name[:-1], lambda name: name[:-12] + "0" * 12])
@pytest.mark.parametrize("stream", [True, False])
def test_a_call_with_a_garbled_placeholder_is_dropped(tap, upstream, agent, stream, garble):
    agent.stream = stream
    file = f"password={password()}"
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say("Writing.", [shell(garble(view))]))
    assert (got.status, got.calls, got.stop) == (200, [], "stop")
    assert got.text.startswith("Writing.") and "was dropped" in got.text


def test_a_web_tool_keeps_the_placeholder(tap, upstream, agent):
    file = f"password={password()}"
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say(calls=[ToolCall("WebFetch", {"url": view})]))
    assert got.calls[0]["input"]["url"] == last_result(upstream.seen[-1]) != file


def test_only_what_the_request_held_is_restored_unless_it_leans_on_hidden_state(tap, upstream):
    secret = password()
    read_through_a_tool(Responses(), tap, upstream, f"password={secret}", Say)
    name = PLACEHOLDER.search(last_result(upstream.seen[-1]))[0]
    upstream.script = lambda seen: Say(name)
    assert Responses().ask(tap, "Guess.").text == name
    continuing, compacted = Responses(), Responses()
    continuing.extra = {"previous_response_id": "resp_1"}
    compacted.history = [{"type": "compaction", "encrypted_content": "opaque"}]
    assert [agent.ask(tap, "Go on.").text for agent in (continuing, compacted)] == [secret, secret]


def test_a_file_that_holds_a_placeholder_comes_back_holding_it(tap, upstream, agent):
    secret = password()
    read_through_a_tool(type(agent)(), tap, upstream, f"password={secret}", Say)
    name = PLACEHOLDER.search(last_result(upstream.seen[-1]))[0]
    file = f"{secret} {name} {name.lower()} PII_EMAIL_000000000000 " + name.replace("_", "\\_")
    got = read_through_a_tool(agent, tap, upstream, file, lambda view: Say(view, [shell(view)], piece=5))
    assert (got.text, got.calls[0]["input"]["command"]) == (file, file)


def test_text_is_not_held_back_for_the_end_of_the_stream(tap, upstream):
    secret, seen_it = password(), threading.Event()

    async def script(seen):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(seen.connection)
        delta = {"content": f"{seen.blocks('text')[-1].text} and"}
        await response.write(b"data: %b\n\n" % encode({"choices": [{"index": 0, "delta": delta}]}))
        await asyncio.to_thread(seen_it.wait, 20)
        return response

    upstream.script, agent = script, Chat()
    agent.history.append(agent.user(f"password={secret}"))
    connection = http.client.HTTPConnection("127.0.0.1", tap.port, timeout=15)
    connection.request("POST", agent.path, json.dumps(agent.request()))
    assert f"password={secret} and" in connection.getresponse().readline().decode()
    seen_it.set()
    connection.close()


def test_an_invented_placeholder_is_dropped_though_nothing_was_hidden(tap, upstream, agent):
    upstream.script = lambda seen: Say(calls=[shell("echo DB_PASSWORD=PII_SECRET_000000000001 > .env")])
    got = agent.ask(tap, "Write the file.")
    assert (got.calls, "was dropped" in got.text) == ([], True)
