"""No reply gets a tool call past a guard hook, however it is written."""

import http.client
import json
import re
import zlib

import pytest
from aiohttp import web

from tests.agents import Anthropic, Chat, Gemini, Responses, events_of
from tests.harness.rig import made_up_secret
from tests.rules.conftest import notes
from tests.samples import encode, named

BAD = {"command": "FORBIDDEN"}
START, END = '{"command": "FORB', 'IDDEN"}'
GOOD = '{"command": "ls"}'


def data(*values):
    return b"".join(b"data: %b\n\n" % (each if isinstance(each, bytes) else encode(each)) for each in values)


def chat(*fragments, reason="tool_calls", done=True):
    choices = [{"index": each.pop("choice", 0), "delta": {"tool_calls": [each]}} for each in fragments]
    choices += [{"index": 0, "delta": {}, "finish_reason": reason}] if reason else []
    return data(*({"choices": [choice]} for choice in choices), *[b"[DONE]"] * done)


def fragment(arguments, name=None, **fields):
    return {"function": {"arguments": arguments} | ({"name": name} if name else {}), **fields}


def anthropic(*events):
    opening = named("message_start", message={"id": "m", "role": "assistant", "content": [], "usage": {}})
    closing = named("message_delta", delta={"stop_reason": "tool_use"}, usage={}) + named("message_stop")
    return b"".join([opening, *events, closing])


def tool_use(index, *pieces, given=None, **stop):
    block = {"type": "tool_use", "id": f"t{len(pieces)}", "name": "shell", "input": given or {}}
    deltas = [{"type": "input_json_delta", "partial_json": piece} for piece in pieces]
    return b"".join(
        [
            named("content_block_start", index=index, content_block=block),
            *(named("content_block_delta", index=index, delta=delta) for delta in deltas),
            named("content_block_stop", index=index, **stop),
        ]
    )


def item(arguments, **fields):
    return {"type": "function_call", "id": "fc", "call_id": "c", "name": "shell", "arguments": arguments, **fields}


def responses(deltas, done, final, ending="response.completed", **fields):
    return b"".join(
        [
            named("response.created", response={"id": "r", "status": "in_progress", "output": []}),
            named("response.output_item.added", output_index=0, item=item("")),
            *(named("response.function_call_arguments.delta", output_index=0, delta=each) for each in deltas),
            named("response.output_item.done", output_index=0, item=item(done)),
            named(ending, response={"id": "r", "output": final, **fields}),
        ]
    )


def gemini(*parts, reason="STOP"):
    return {
        "candidates": [{"content": {"role": "model", "parts": parts}} | ({"finishReason": reason} if reason else {})]
    }


CALL = {"functionCall": {"name": "shell", "args": BAD}}
TEXT = [
    named("content_block_start", index=0, content_block={"type": "text", "text": "Hi."}),
    named("content_block_stop", index=0),
]
MESSAGE = {"type": "message", "id": "m", "role": "assistant", "content": []}
# The hook must get the forbidden command from each of these.
BLOCKED = {
    "fresh ids": (Chat, chat(fragment(START, "shell", index=0, id="a"), fragment(END, index=0, id="b"))),
    "fresh ids, and the name again": (
        Chat,
        chat(*(fragment(piece, "shell", index=0, id=f"id{n}") for n, piece in enumerate(["", START, END, ""]))),
    ),
    "a fresh index": (Chat, chat(fragment(START, "shell", index=0, id="a"), fragment(END, index=1, id="a"))),
    "a fresh choice": (Chat, chat(fragment(START, "shell", index=0, id="a"), fragment(END, index=0, choice=1))),
    "an index at first": (Chat, chat(fragment(START, "shell", index=0, id="a"), fragment(END, id="a"))),
    "one index for all": (
        Chat,
        chat(fragment(GOOD, "shell", index=0, id="a"), fragment(START + END, "shell", index=0, id="b")),
    ),
    "no finish reason": (Chat, chat(fragment(START + END, "shell", index=0, id="a"), reason=None, done=False)),
    "a bad escape": (Chat, chat(fragment(START + 'IDDEN \\d\n"}', "shell", index=0, id="a"))),
    "a field named input": (Chat, chat({"index": 0, "function": {"name": "s", "arguments": START + END, "input": {}}})),
    "a function call": (
        Chat,
        data({"choices": [{"delta": {"function_call": {"name": "shell", "arguments": START + END}}}]}, b"[DONE]"),
    ),
    "a byte that is no UTF-8": (Chat, chat(fragment(START + END, "shell", index=0, id="a")).replace(b'"a"', b'"\xff"')),
    "an index used twice": (Anthropic, anthropic(tool_use(0, START, END), tool_use(0, GOOD))),
    "the index of a text": (Anthropic, anthropic(*TEXT, tool_use(0, START, END))),
    "a tab in an event": (Anthropic, anthropic(tool_use(0, START, END).replace(b'"t2"', b'"t\t2"'))),
    "no type": (Anthropic, anthropic(tool_use(0, START, END).replace(b'"type": "content_block_start", ', b""))),
    "another call at the end": (Responses, responses([], START + END, [item(GOOD)])),
    "no call at the end": (Responses, responses([], START + END, [MESSAGE])),
    "arguments in deltas alone": (Responses, responses([START, END], "", [item("")])),
    "response.done": (Responses, responses([START, END], START + END, [], "response.done")),
    "text beside the call": (Gemini, data(gemini(CALL | {"text": "Hi."}))),
    "null beside the call": (Gemini, data(gemini(CALL | {"text": None}))),
    "snake case": (Gemini, data(gemini({"function_call": CALL["functionCall"]}, reason=None), gemini())),
    "a bare line": (Gemini, encode(gemini(CALL, reason=None)) + b"\n\n" + data(gemini())),
}
# In these, a copy that the hook does not get must not reach the harness.
LEFT_OUT = {
    "input twice": (Anthropic, anthropic(tool_use(0, GOOD, given=BAD))),
    "taken back": (Anthropic, anthropic(tool_use(0, START, END, incomplete=True))),
    "other deltas": (Responses, responses([START, END], GOOD, [item(GOOD)])),
    "another copy at the end": (Responses, responses([], GOOD, [item(START + END)])),
    "inside a failure": (Responses, responses([], GOOD, [item(START + END)], "response.failed", error={"code": "x"})),
    "after the end": (Chat, chat(reason="stop") + chat(fragment(START + END, "shell", index=0, id="a"))),
    "past repair": (Chat, chat(fragment(START + END, "shell", index=0, id="a")).replace(b'"a"', b"a")),
    "choices as an object": (Chat, data({"choices": {"0": {"delta": {"tool_calls": [fragment(START + END)]}}}})),
    "beside an error": (Gemini, data(gemini(CALL) | {"error": {"code": 500, "message": "No."}})),
    "a piece with arguments": (
        Gemini,
        data(gemini({"functionCall": {"name": "shell"}}, reason=None), gemini({"functionCall": {"args": BAD}})),
    ),
}
WHOLE = encode({"choices": [{"message": {"tool_calls": [fragment(START + END, "shell", id="a")]}}]})


def ask(guarded, agent, body, content_type="text/event-stream", status=200, **headers):
    _, tap, provider = guarded
    provider.script = lambda seen: web.Response(body=body, status=status, content_type=content_type, headers=headers)
    agent.history.append(agent.user("Go."))
    return tap.post(agent.path, agent.request())


@pytest.mark.parametrize("case", BLOCKED)
def test_a_hook_gets_the_call_that_the_harness_would_run(guarded, case):
    agent, stream = BLOCKED[case]
    body = ask(guarded, agent(), stream).body
    assert b"blocked by guard: Not that." in body
    assert b"FORB" not in body and b"IDDEN" not in body


@pytest.mark.parametrize("case", LEFT_OUT)
def test_what_the_hook_did_not_get_does_not_reach_the_harness(guarded, case):
    agent, stream = LEFT_OUT[case]
    answer = ask(guarded, agent(), stream)
    assert answer.status == 200 and answer.body
    assert b"FORB" not in answer.body and b"IDDEN" not in answer.body


def test_fragments_that_clients_join_differently_arrive_as_whole_calls(guarded):
    pieces = [("a", "shell", GOOD[:5]), ("b", None, GOOD[5:]), ("c", "shell", ""), ("d", None, '{"command": "pwd"}')]
    answer = ask(guarded, Chat(), chat(*(fragment(text, name, index=0, id=id) for id, name, text in pieces)))
    calls = Chat().assemble(events_of(answer.body))["choices"][0]["message"]["tool_calls"]
    got = [(call["id"], json.loads(call["function"]["arguments"])) for call in calls]
    assert got == [("a", {"command": "ls"}), ("c", {"command": "pwd"})]
    assert notes(guarded[0])[-1] == [given for _, given in got]


@pytest.mark.parametrize(
    ("body", "content_type", "encoding"),
    [
        (WHOLE, "text/event-stream", ""),
        (WHOLE, "application/json", "utf-8"),
        (zlib.compress(WHOLE, wbits=-15), "application/json", "deflate"),
        (WHOLE.replace(b'"a"', b'"\xff"'), "application/json", ""),
        (b"id: 1\n" + BLOCKED["fresh ids"][1], "application/json", ""),
    ],
    ids=["called a stream", "an unknown encoding", "bare deflate", "no UTF-8", "a stream called JSON"],
)
def test_a_mislabelled_reply_is_read_as_clients_read_it(guarded, body, content_type, encoding):
    headers = {"content-encoding": encoding} if encoding else {}
    answer = ask(guarded, Chat(stream=False), body, content_type, **headers)
    assert b"blocked by guard" in answer.body and b"FORB" not in answer.body


@pytest.mark.parametrize(("body", "headers"), [(WHOLE + b"}", {}), (WHOLE, {"content-encoding": "gzip"})])
def test_a_reply_that_cannot_be_read_is_withheld(guarded, body, headers):
    answer = ask(guarded, Chat(stream=False), body, "application/json", **headers)
    assert answer.status == 502
    assert "could not be checked for tool calls" in answer.json["error"]["message"]


def test_a_redirect_that_would_take_the_harness_around_seamtap_is_refused(guarded):
    elsewhere = f"{guarded[2].url}/v2/chat/completions"
    answer = ask(guarded, Chat(), b"", status=307, location=elsewhere)
    assert (answer.status, answer.headers["location"]) == (400, None)
    assert f"redirects it to {guarded[2].url.removeprefix('http://')}," in answer.json["error"]["message"]
    assert ask(guarded, Chat(), b"", status=307, location="/v2/chat/completions").status == 307


@pytest.mark.parametrize(
    ("agent", "stream"),
    [
        (Chat, chat(fragment(GOOD, "shell", index=0, id="a"), reason=None, done=False)),
        (Responses, responses([GOOD], GOOD, [item(GOOD)], "response.done")),
        (Gemini, data(gemini({"functionCall": {"name": "shell", "args": {}}}, reason=None))),
        (Anthropic, anthropic(tool_use(0, GOOD)).removesuffix(named("message_stop"))),
    ],
    ids=["chat", "responses", "gemini", "anthropic"],
)
def test_an_ending_that_harnesses_accept_arrives_and_is_complete(guarded, agent, stream):
    before = len(guarded[0].calls(len(guarded[2].seen)))
    assert ask(guarded, agent(), stream).body == stream
    call = guarded[0].calls(before + 1)[-1]
    assert (call["outcome"], call["stop_reason"]) == ("complete", "toolUse")


@pytest.mark.parametrize(
    ("agent", "stream"),
    [
        (Chat, chat(fragment(START, "shell", index=0, id="a"), reason=None, done=False)),
        (Responses, responses([START], "", []).partition(b"event: response.output_item.done")[0]),
        (Gemini, data(gemini({"functionCall": {"name": "FORB", "willContinue": True}}, reason=None))),
        (Anthropic, anthropic(tool_use(0, START)).partition(b"event: content_block_stop")[0]),
    ],
    ids=["chat", "responses", "gemini", "anthropic"],
)
def test_a_clean_end_inside_a_call_cuts_the_connection(guarded, agent, stream):
    with pytest.raises(http.client.IncompleteRead) as cut:
        ask(guarded, agent(), stream)
    assert b"FORB" not in cut.value.partial


def test_placeholders_in_a_refusal_are_restored(guarded):
    (_, tap, provider), secret = guarded, made_up_secret()

    def refuse(seen):
        placeholder = re.search(r"Use (\S+) now", seen.plain.decode())[1]
        pieces, part = [placeholder[:7], placeholder[7:]], {"type": "refusal", "refusal": placeholder}
        events = [{"choices": [{"delta": {"refusal": piece}}]} for piece in pieces] + [b"[DONE]"]
        if "responses" in seen.path:
            events = [{"type": "response.refusal.delta", "delta": piece} for piece in pieces]
            events.append({"type": "response.completed", "response": {"output": [MESSAGE | {"content": [part]}]}})
        return web.Response(body=data(*events), content_type="text/event-stream")

    provider.script = refuse
    for agent in (Chat(), Responses()):
        agent.history.append(agent.user(f"Use {secret} now."))
        body = tap.post(agent.path, agent.request()).body
        assert secret.encode() in body and b"PII_" not in body
