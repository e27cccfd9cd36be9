import json

import pytest

from seamtap.wire.formats.gemini import NO_SIGNATURE

from .support import DIRECTIONS, FORMATS, Session, history_of, said_by, target

READ = ("read", {"path": "a"})


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
@pytest.mark.parametrize("calls", [[], [READ, READ]])
def test_a_step_returns_exactly_and_the_harness_never_holds_its_signature(source, to, calls):
    session, reply = Session(source), said_by(to, "Looking.", calls, "c2lnbmVk")
    session.step(to, reply)
    session.answer("A", "B") if calls else session.say("More.")
    assert b"c2lnbmVk" not in b"".join(event.raw for event in session.events)
    own = target(to).format.answers(reply)
    if to == "responses":
        own[1] |= {"status": "completed"}
    start = 2 if to == "chat" else 1
    assert history_of(session.sent(to))[start : start + len(own)] == own


def test_responses_is_asked_for_its_reasoning():
    body = Session("anthropic").sent("responses")
    assert body["store"] is False and body["include"] == ["reasoning.encrypted_content"]


def test_reasoning_without_content_goes_back_with_none_of_its_ids():
    session, reply = Session("anthropic"), said_by("responses", "Looking.", [READ], "x")
    del reply["output"][0]["encrypted_content"]
    session.step("responses", reply)
    assert not any("id" in item for item in session.sent("responses")["input"])


@pytest.mark.parametrize("source", FORMATS)
def test_in_a_fallback_and_back_each_gets_only_its_own(source):
    session = Session(source)
    targets = [(to, target(to, url=f"http://127.0.0.1:{port}")) for to in FORMATS if to != source for port in (1, 2)]
    for number, (format, to) in enumerate(targets):
        session.step(to, said_by(format, "", [READ], f"signed-{number}"))
        session.answer("A")
    for number, (_, to) in enumerate(targets):
        body = session.translate(to).request.body
        assert body.count(b"signed-") == 1 and b"signed-%d" % number in body
    assert "signed-" not in json.dumps(session.history)


def test_only_another_models_calls_get_geminis_stand_in():
    session = Session("anthropic")
    for to, signature in (("gemini", "own"), ("chat", None), ("gemini", None)):
        session.step(to, said_by(to, "", [READ, READ], signature))
        session.answer("A", "B")
    steps = [each["parts"] for each in session.sent("gemini")["contents"] if each["role"] == "model"]
    signatures = [[part.get("thoughtSignature") for part in parts] for parts in steps]
    assert signatures == [["own", None], [NO_SIGNATURE, None], [None, None]]


def test_a_rule_may_change_the_text_and_drop_the_first_call():
    def edited(to):
        session = Session("chat")
        session.step(to, said_by(to, "A secret.", [READ, ("read", {"path": "b"})], "own"))
        session.history[-1] |= {"content": "Redacted.", "tool_calls": session.history[-1]["tool_calls"][1:]}
        return history_of(session.sent(to))[1]

    thinking, text, call = edited("anthropic")["content"]
    assert (thinking["signature"], text["text"], call["input"]) == ("own", "Redacted.", {"path": "b"})
    assert edited("gemini")["parts"][1]["thoughtSignature"] == NO_SIGNATURE


def test_reasoning_content_returns_and_is_never_missing():
    session, deepseek = Session("anthropic"), target("chat", "deepseek-v4-pro")
    reply = said_by("chat", "", [READ])
    reply["choices"][0]["message"]["reasoning_content"] = "Let me see."
    for to, step in ((deepseek, reply), ("gemini", said_by("gemini", "", [READ]))):
        session.step(to, step)
        session.answer("A")
    steps = [each for each in session.sent(deepseek)["messages"] if each["role"] == "assistant"]
    assert [each["reasoning_content"] for each in steps] == ["Let me see.", " "]
    assert b"reasoning_content" not in session.translate("chat").request.body


def test_claude_does_not_think_in_a_loop_that_another_model_began():
    session = Session("responses", reasoning={"effort": "high"})
    session.step("chat", said_by("chat", "", [READ]))
    session.answer("A")
    assert "thinking" not in session.sent("anthropic")
    session.step("anthropic", said_by("anthropic", "Done."))
    session.say("More.")
    session.step("anthropic", said_by("anthropic", "", [READ], "own"))
    session.answer("A")
    assert session.sent("anthropic")["thinking"]["type"] == "enabled"


def test_the_same_words_twice_keep_their_own_reasoning():
    session = Session("chat")
    for signature in ("first", "second"):
        session.step("anthropic", said_by("anthropic", "Done.", [], signature))
        session.say("Again.")
    assert [each["content"][0]["signature"] for each in session.sent("anthropic")["messages"][1::2]] == [
        "first",
        "second",
    ]


def test_the_harnesses_own_signatures_stay_behind():
    for source in FORMATS:
        session = Session(source)
        session.history += target(source).format.answers(said_by(source, "Yes.", [READ], "vendors"))
        assert all(b"vendors" not in session.translate(to).request.body for to in FORMATS if to != source)
