"""Fields of the providers' own, under cloaking."""

from seamtap.demo.provider import Say
from tests.agents import Anthropic, Chat, Gemini, Responses

from .planted import PLACEHOLDER, password, sent, shell, vendor_token


def test_what_a_provider_gave_out_goes_back_as_it_was(tap, upstream):
    run = vendor_token()
    Chat().ask(tap, run)
    anthropic, responses = Anthropic(), Responses()
    anthropic.extra = {"fallback_credit_token": {"token": run}, "resumption": {"type": "enabled", "token": run}}
    responses.history = [
        responses.user([{"type": "input_audio", "audio_url": f"data:audio/wav;base64,UklG/{run}/AAAA"}]),
        {"type": "program", "id": "p", "call_id": "c", "code": "go()", "fingerprint": run},
    ]
    for agent in (anthropic, responses):
        agent.ask(tap, "Go on.")
        assert upstream.seen[-1].plain.decode().count(run) == 2, agent


def test_geminis_count_of_tokens_is_cloaked_and_gets_no_note(tap, upstream):
    secret = vendor_token()
    signed = {"role": "model", "parts": [{"text": "Hi.", "thoughtSignature": secret}]}
    tap.post("/v1beta/models/m:countTokens", {"contents": [Gemini().user(secret)]})
    tap.post("/v1beta/models/m:countTokens", {"generateContentRequest": {"contents": [Gemini().user(secret), signed]}})
    assert [list(seen.json) for seen in upstream.seen] == [["contents"], ["generateContentRequest"]]
    assert (sent(upstream).count(secret), upstream.seen[1].json["generateContentRequest"]["contents"][1]) == (1, signed)


def test_a_number_in_geminis_result_of_a_tool_is_cloaked(tap, upstream):
    card, rest = 4539_1488_0343_6467, {"rows": 2, "max_tokens": 32000, "created": 1798761600, "paid": True}
    result = {"functionResponse": {"name": "query", "response": {"found": [{"card": card} | rest]}}}
    tap.post(Gemini().path, {"contents": [{"role": "user", "parts": [result]}]})
    (found,) = upstream.seen[-1].json["contents"][0]["parts"][0]["functionResponse"]["response"]["found"]
    assert found.pop("card").startswith("PII_CARD_")
    assert found == rest


def test_a_placeholder_from_earlier_in_an_anthropic_thread_is_restored(tap, upstream):
    secret, first, second = password(), Anthropic(), Anthropic()
    first.extra = {"thread": {"type": "create"}}
    first.ask(tap, f"password={secret}")
    name = PLACEHOLDER.search(upstream.seen[0].blocks("text")[-1].text)[0]
    upstream.script = lambda seen: Say(calls=[shell(name)])
    second.extra = {"thread": {"type": "continue", "previous_message_id": "msg_1"}}
    assert second.ask(tap, "Use it.").calls[0]["input"] == {"command": secret}
