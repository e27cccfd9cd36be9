import json
import re

import pytest

from seamtap.translate import UntranslatableError

from .support import DIRECTIONS, SCHEMA, Session, blocks_sent, changes_of, said_by, target

FROM_CODEX = ("anthropic", "chat", "gemini")
FROM_CLAUDE = ("chat", "responses", "gemini")


def offered(session, to):
    return [block.name for block in blocks_sent(session.translate(to), "tool")]


def function(name, **more):
    return {"type": "function", "name": name, "parameters": SCHEMA} | more


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_long_and_odd_names_are_shortened_and_restored(source, to):
    names = [f"mcp__{'s' * 40}{n}{'s' * 40}__get" for n in (1, 2)] + ["a.b:c", "1st"]
    session = Session(source, names)
    short = offered(session, to)
    assert len(set(short)) == 4 and all(re.fullmatch(r"[A-Za-z_][\w-]{0,63}", name) for name in short)
    session.step(to, said_by(to, "", [(name, {}) for name in short]))
    assert [call.name for call in session.calls] == names
    session.answer(*"abcd")
    assert [block.name for block in blocks_sent(session.translate(to), "tool_call")] == short


@pytest.mark.parametrize(
    ("to", "pattern"),
    [
        (target("anthropic"), r"[\w-]{1,64}"),
        (target("chat"), r".{1,40}"),
        (target("responses"), r".{1,64}"),
        (target("chat", "devstral-medium"), r"[A-Za-z0-9]{9}"),
    ],
)
@pytest.mark.parametrize("given", [None, "functions.read:0", "call_0", "x" * 200])
def test_ids_are_valid_distinct_and_steady(to, pattern, given):
    session, named = Session("gemini"), {"name": "read"} | ({"id": given} if given else {})
    steps = []
    for _ in range(3):
        session.history += [
            {"role": "model", "parts": [{"functionCall": named | {"args": {}}}] * 2},
            {"role": "user", "parts": [{"functionResponse": named | {"response": {"output": n}}} for n in "ab"]},
        ]
        translation = session.translate(to)
        steps.append([block.id for block in blocks_sent(translation, "tool_call")])
        assert [(b.id, b.text) for b in blocks_sent(translation, "tool_result")] == list(
            zip(steps[-1], "ababab", strict=False)
        )
    assert len(set(steps[2])) == 6 and steps[2][:4] == steps[1] and steps[1][:2] == steps[0]
    assert all(re.fullmatch(pattern, each) for each in steps[2])


@pytest.mark.parametrize("source", ["anthropic", "responses", "gemini"])
def test_a_provider_gets_back_its_own_ids_text_and_arguments(source):
    session, reply = (
        Session(source),
        said_by("chat", "\nLooking. ", [("read", {"path": "é"})], ids=["functions.read:0"]),
    )
    session.step("chat", reply)
    assert re.fullmatch(r"[\w-]{9,40}", session.calls[0].id)
    session.answer("A")
    assert session.sent("chat")["messages"][2] == reply["choices"][0]["message"]


def test_schemas_are_made_acceptable():
    defs = {"$defs": {"n": {"type": ["string", "null"]}}}
    inner = {"a": {"$ref": "#/$defs/n"}, "b": {"const": 1}, "encrypted": {"type": "array", "encrypted": True}}
    schema = defs | {"oneOf": [{"properties": inner, "required": ["a", "b"]}, {"required": ["a"]}]}
    session = Session("anthropic", tools=())
    session.fields["tools"] = [{"name": "t", "input_schema": schema}, {"name": "u", "input_schema": {}}]
    first, second = session.sent("gemini")["tools"][0]["functionDeclarations"]
    made = first["parametersJsonSchema"]
    assert made["properties"] == inner | {"encrypted": {"type": "array", "items": {}}}
    assert made["required"] == ["a"] and made["$defs"] == defs["$defs"] and "oneOf" not in made
    assert second["parametersJsonSchema"] == {"type": "object", "properties": {}}
    assert [tool["strict"] for tool in session.sent("responses")["tools"]] == [False, False]


@pytest.mark.parametrize("to", FROM_CODEX)
def test_free_text_tools_in_namespaces(to):
    patch = {
        "type": "custom",
        "name": "exec",
        "format": {"type": "grammar", "syntax": "lark", "definition": "start: X"},
    }
    spaces = [
        {"type": "namespace", "name": "functions", "tools": [patch, function("clock__sleep")]},
        {"type": "namespace", "name": "clock", "tools": [function("sleep")]},
    ]
    session = Session("responses", ())
    session.history.insert(0, {"type": "additional_tools", "role": "developer", "tools": spaces})
    names = offered(session, to)
    assert len(set(names)) == 3 and "start: X" in blocks_sent(session.translate(to), "tool")[0].text
    session.step(to, said_by(to, "", [("exec", {"input": 'a "b"\n'}), (names[1], {}), (names[2], {})]))
    done = [event.data["item"] for event in session.events if event.name == "response.output_item.done"]
    assert (done[0]["type"], done[0]["input"]) == ("custom_tool_call", 'a "b"\n')
    assert [(item.get("namespace"), item["name"]) for item in done[1:]] == [(None, "clock__sleep"), ("clock", "sleep")]
    calls = blocks_sent(session.translate(to), "tool_call")
    assert [call.name for call in calls] == names and calls[0].input == {"input": 'a "b"\n'}


@pytest.mark.parametrize("to", FROM_CLAUDE)
def test_claude_codes_deferred_tools_are_offered_once_found(to):
    session = Session("anthropic")
    deferred = [{"name": name, "input_schema": SCHEMA, "defer_loading": True} for name in ("hidden", "found")]
    session.fields["tools"] = [*deferred, {"name": "ToolSearch", "input_schema": SCHEMA}]
    assert offered(session, to) == ["ToolSearch"]
    session.step(to, said_by(to, "", [("ToolSearch", {})]))
    session.answer([{"type": "tool_reference", "tool_name": "found"}])
    assert offered(session, to) == ["ToolSearch", "found"]
    assert "found" in blocks_sent(session.translate(to), "tool_result")[0].text
    assert b"defer_loading" not in session.translate(to).request.body


@pytest.mark.parametrize("to", FROM_CODEX)
def test_codex_gets_a_tool_search_call(to):
    session = Session("responses")
    session.fields["tools"] = [{"type": "tool_search", "execution": "client", "parameters": SCHEMA}]
    session.step(to, said_by(to, "", [("tool_search", {"query": "mail"})]))
    call = session.history[-1]
    assert (call["type"], call["execution"], call["arguments"]) == ("tool_search_call", "client", {"query": "mail"})
    found = [{"type": "namespace", "name": "mcp__mail__", "tools": [function("send", defer_loading=True)]}]
    session.history.append({"type": "tool_search_output", "call_id": call["call_id"], "tools": found})
    assert offered(session, to) == ["tool_search", "mcp__mail__send"]
    assert "mcp__mail__send" in blocks_sent(session.translate(to), "tool_result")[0].text


@pytest.mark.parametrize("to", FROM_CODEX)
def test_a_search_tool_among_others_is_left_out_with_its_choice(to):
    session = Session("responses", tool_choice={"type": "web_search"})
    session.fields["tools"] = [function("read"), {"type": "web_search"}]
    assert offered(session, to) == ["read"] and not {"tool_choice", "toolConfig"} & session.sent(to).keys()
    assert "dropped server tool web_search" in changes_of(session.translate(to))


def test_a_call_that_only_searches_uses_the_targets_search_or_fails():
    session = Session("anthropic")
    session.fields["tools"] = [{"type": "web_search_20250305", "name": "web_search"}]
    assert session.sent("gemini")["tools"] == [{"googleSearch": {}}]
    assert session.sent("responses")["tools"] == [{"type": "web_search"}]
    with pytest.raises(UntranslatableError, match="web_search"):
        session.translate("chat")
    reply = said_by("gemini", "It rains.")
    reply["candidates"][0]["groundingMetadata"] = {"groundingChunks": [{"web": {"uri": "https://example.com/a"}}]}
    assert session.step("gemini", reply).blocks[0].text == "It rains.\n\nSources:\n- https://example.com/a"


@pytest.mark.parametrize(
    ("written", "read"),
    [("", {}), ('{"a": "b\nc"}', {"a": "b\nc"}), ('"{\\"a\\": 1}"', {"a": 1}), ('{"a', {"invalid_json": '{"a'})],
)
def test_broken_arguments_never_spoil_the_history(written, read):
    session, reply = Session("anthropic"), said_by("chat", "", [("read", {})])
    reply["choices"][0]["message"]["tool_calls"][0]["function"]["arguments"] = written
    session.step("chat", reply)
    assert session.calls[0].input == read
    assert json.loads(session.sent("chat")["messages"][2]["tool_calls"][0]["function"]["arguments"]) == read


def test_a_subagents_task_reaches_it():
    session = Session("responses")
    task = {"type": "encrypted_content", "encrypted_content": "List the files."}
    session.history.append({"type": "agent_message", "author": "/root", "recipient": "/root/a", "content": [task]})
    assert session.sent("chat")["messages"][-1]["content"].endswith("List the files.")
    task["encrypted_content"] = "gAAAAAB"
    with pytest.raises(UntranslatableError, match="encrypted"):
        session.translate("chat")


@pytest.mark.parametrize("to", ["chat", "responses"])
def test_patterns_that_a_provider_cannot_compile_become_descriptions(to):
    hard = [{"pattern": r"^(?!_)[^\p{Cc}]+$"}, {"pattern": "[a-z]+"}, {"pattern": r"^\d+$"}, {"maxLength": 100_000}]
    easy = {"pattern": "^[a-z]{1,20}$", "maxLength": 20}
    session = Session("anthropic")
    session.fields["tools"] = [{"name": "t", "input_schema": {"properties": dict(enumerate([*hard, easy]))}}]
    (tool,) = session.sent(to)["tools"]
    *moved, kept = tool.get("function", tool)["parameters"]["properties"].values()
    assert [json.loads(each.pop("description")) for each in moved] == hard and not any(moved) and kept == easy


def test_a_model_that_cannot_be_forced_is_left_to_choose():
    session = Session("chat", tool_choice={"type": "function", "function": {"name": "read"}})
    assert session.sent("anthropic")["tool_choice"] == {"type": "tool", "name": "read"}
    assert session.sent(target("anthropic", "claude-opus-5-5"))["tool_choice"] == {"type": "auto"}
