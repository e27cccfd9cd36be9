import pytest

from seamtap.config.providers import Quirks
from seamtap.translate import UntranslatableError

from .support import OWN, SCHEMA, Session, blocks_sent, body_of, changes_of, said_by, target

HEADERS = {"authorization": "Bearer login", "anthropic-beta": "oauth-2025-04-20,context-1m-2025-08-07,other"}


def claude_code():
    session = Session(
        "anthropic",
        thinking={"type": "adaptive"},
        output_config={"effort": "medium"},
        context_management={"edits": [{"type": "clear_thinking_20251015"}]},
        invented=1,
    )
    session.history.append({"role": "system", "content": "Be bold.", "output_config": {"effort": "medium"}})
    return session


def test_an_older_claude_gets_what_it_knows_and_the_login_stays_at_its_origin():
    translation = claude_code().translate(target("anthropic", "claude-haiku-4-5", OWN), headers=HEADERS)
    body = body_of(translation)
    assert (body["model"], body["max_tokens"], body["invented"]) == ("claude-haiku-4-5", 64_000, 1)
    assert body["thinking"] == {"type": "enabled", "budget_tokens": 8192} and "output_config" not in body
    assert body["messages"][1] == {
        "role": "user",
        "content": [{"type": "text", "text": "<system>\nBe bold.\n</system>"}],
    }
    assert not translation.converts_reply
    assert translation.request.headers["authorization"] == "Bearer login"
    assert translation.request.headers["anthropic-beta"] == "oauth-2025-04-20,other"


def test_a_like_model_elsewhere_gets_the_same_body_and_no_login():
    session = claude_code()
    translation = session.translate(target("anthropic", "claude-opus-5-5"), headers=HEADERS)
    assert body_of(translation) == session.body() | {"model": "claude-opus-5-5"} and not translation.changes
    assert "authorization" not in translation.request.headers
    assert "oauth" not in translation.request.headers["anthropic-beta"]


def test_another_vendors_model_gets_none_of_anthropics_own():
    session = claude_code()
    session.fields["tools"] = [{"name": "a", "input_schema": SCHEMA, "defer_loading": True}]
    translation = session.translate(target("anthropic", "glm-5"), headers=HEADERS)
    assert "dropped context_management" in changes_of(translation)
    assert b"defer_loading" not in translation.request.body and "anthropic-beta" not in translation.request.headers


def test_a_loop_that_began_without_thinking_goes_on_without():
    session = claude_code()
    session.history += target("anthropic").format.answers(said_by("anthropic", "", [("read", {})]))
    assert not {"thinking", "context_management"} & session.sent("anthropic").keys()


def test_chat_for_a_lookalike():
    session = Session("chat", store=False, max_completion_tokens=9000, reasoning_effort="high")
    session.history.insert(0, {"role": "developer", "content": "Be bold."})
    body = session.sent(target("chat", "qwen3-coder", max_output=4096))
    assert body.keys() == {"model", "stream", "messages", "tools", "max_tokens"} and body["max_tokens"] == 4096
    assert body["messages"][1]["role"] == "system"


def test_gemini_between_generations():
    session = Session("gemini", generationConfig={"topK": 64, "thinkingConfig": {"thinkingLevel": "HIGH"}})
    translation = session.translate(target("gemini", "gemini-2.5-flash"))
    assert body_of(translation)["generationConfig"] == {"topK": 64, "thinkingConfig": {"thinkingBudget": 16_384}}
    assert "/gemini-2.5-flash:streamGenerateContent?alt=sse" in translation.request.path


def test_codexs_own_tools_are_rebuilt_for_another_vendors_responses_server():
    session = Session("responses")
    session.fields["tools"] = [{"type": "custom", "name": "exec"}]
    assert not session.translate("responses").converts_reply
    translation = session.translate(target("responses", "qwen3"))
    assert translation.converts_reply and blocks_sent(translation, "tool")[0].node["type"] == "function"


def test_a_search_fails_at_a_lookalike_that_is_not_known_to_have_one():
    session = Session("anthropic")
    session.fields["tools"] = [{"type": "web_search_20250305", "name": "web_search"}]
    with pytest.raises(UntranslatableError, match="web_search"):
        session.translate(target("anthropic", "glm-5"))
    assert (
        session.sent(target("anthropic", "glm-5", quirks=Quirks(web_search=True)))["tools"] == session.fields["tools"]
    )
