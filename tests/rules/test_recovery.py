"""onError and onUpstreamError."""

import time
from email.utils import formatdate

import pytest
from aiohttp import web

from seamtap.demo.provider import Say
from tests.agents import Anthropic, Chat
from tests.rules.conftest import notes, python, shown
from tests.samples import SAMPLES
from tests.sockets import RawProvider


def failing(status, times=99, headers=None):
    """A script that fails so many times, and then says hello."""
    left = iter(range(times))
    body = {"error": {"type": "overloaded_error", "message": "Overloaded"}}
    return lambda seen: (
        Say("Hello.") if next(left, None) is None else web.json_response(body, status=status, headers=headers)
    )


@pytest.fixture
def nobody():
    """An address on loopback at which nothing listens."""
    with RawProvider() as gone:
        return gone.url


def test_an_overloaded_provider_is_tried_again_and_each_try_is_recorded(seamtap, tap_with, provider, agent):
    provider.script = failing(529, times=2)
    tap = tap_with({"onUpstreamError": {"retryOn": [429, 529], "max": 4, "backoffMs": 100}})
    started = time.monotonic()
    assert agent.ask(tap, "Hi.").text == "Hello."
    assert time.monotonic() - started >= 0.1 + 0.2
    assert [seen.body for seen in provider.seen] == [provider.seen[0].body] * 3
    assert shown(seamtap, tap).count("529") >= 2
    assert [call["outcome"] for call in seamtap.calls()] == ["complete"]


@pytest.mark.parametrize(("status", "tries"), [(529, 3), (400, 1)])
def test_the_last_failure_is_passed_on_as_it_came(tap_with, provider, status, tries):
    provider.script = failing(status, headers={"request-id": "r1"})
    got = Anthropic().ask(tap_with({"onUpstreamError": {"retryOn": [529], "max": 2, "backoffMs": 1}}), "Hi.")
    assert (got.status, got.error, got.headers["request-id"], len(provider.seen)) == (status, "Overloaded", "r1", tries)


def test_retry_after_is_honoured_and_a_long_one_is_left_to_the_harness(tap_with, provider):
    tap = tap_with({"onUpstreamError": {"retryOn": [429], "backoffMs": 1}})
    Chat().ask(tap, "Hi.")
    for headers in (
        lambda: {"retry-after-ms": "400", "retry-after": "900"},
        lambda: {"retry-after": "0.4"},
        lambda: {"retry-after": formatdate(time.time() + 1.9, usegmt=True)},
    ):
        provider.script, started = failing(429, 1, headers()), time.monotonic()
        assert Chat().ask(tap, "Hi.").text == "Hello."
        assert time.monotonic() - started >= 0.4
    provider.script = failing(429, 1, {"retry-after": "900"})
    got = Chat().ask(tap, "Hi.")
    assert (got.status, got.headers["retry-after"]) == (429, "900")


@pytest.mark.parametrize("sample", SAMPLES, ids=lambda sample: sample.name)
def test_an_error_inside_a_200_is_tried_again_only_before_any_content(seamtap, sample):
    opening = sample.events[:1] if sample.name in ("anthropic", "responses") else []
    late = [*sample.events[: 1 if sample.name in ("chat", "gemini") else 3], sample.failure]
    streams = iter([[*opening, sample.failure], sample.events, late])
    rule = {"onUpstreamError": {"retryOn": [500, 503, 529], "backoffMs": 1}}
    with RawProvider(lambda call: call.stream(next(streams))) as upstream:
        tap = seamtap.serve(upstream.url, config={"rules": [rule]})
        assert sample.post(tap, stream=True).body == b"".join(sample.events)
        assert sample.post(tap, stream=True).body == b"".join(late)
    assert len(upstream.seen) == 3


def test_a_fallback_gets_the_request_as_it_was_before_routing(tap_with, providers, agent, nobody):
    spare = providers()
    rule = {
        "onRequest": [{"injectSystem": "Mine."}, {"setTarget": nobody}, {"setModel": "small"}],
        "onError": {"retry": 1, "backoffMs": 1, "fallback": spare.url},
    }
    assert agent.ask(tap_with(rule), "Hi.").text == "Hello."
    assert [(seen.model, b"Mine." in seen.plain) for seen in spare.seen] == [(agent.model, True)]


def test_a_response_stands_in_once_all_else_has_failed(seamtap, provider, nobody):
    canned = {"status": 503, "headers": {"x-from": "config"}, "body": {"error": {"message": "Back soon."}}}
    rule = {"onError": {"fallback": provider.url}, "onUpstreamError": {"response": canned}}
    provider.script = failing(500)
    got = Chat().ask(seamtap.serve(nobody, config={"rules": [rule]}), "Hi.")
    assert (got.status, got.headers["x-from"], got.error, len(provider.seen)) == (503, "config", "Back soon.", 1)


def test_hooks_choose_another_try_or_a_reply(seamtap, tap_with, provider, providers, nobody):
    spare = providers(failing(418))
    provider.script = failing(500)
    hooks = f"""
        def refused(envelope):
            note(envelope)
            if envelope["status"] == 500: return {{"retry": "{nobody}"}}
            return {{"status": 402, "body": {{"error": {{"message": "Made up."}}}}}}
        def unreachable(envelope):
            note(envelope)
            return {{"retry": "{spare.url}"}}
    """
    got = Chat().ask(
        tap_with({"onError": python("unreachable"), "onUpstreamError": python("refused")}, hooks=hooks), "Hi."
    )
    assert (got.status, got.error) == (402, "Made up.")
    asked = [(each["attempt"], each["target"], each.get("status"), each["request"]["url"]) for each in notes(seamtap)]
    assert asked == [(1, provider.url, 500, Chat.path), (2, nobody, None, Chat.path), (3, spare.url, 418, Chat.path)]
    assert "cannot reach" in notes(seamtap)[1]["error"]


def test_a_hook_that_always_asks_again_is_stopped(tap_with, provider):
    provider.script = failing(500)
    got = Chat().ask(
        tap_with({"onUpstreamError": python("again")}, hooks="def again(_): return {'retry': True}"), "Hi."
    )
    assert (got.status, len(provider.seen)) == (500, 11)


def test_a_lasting_refusal_by_a_model_that_a_rule_chose_names_the_rule_and_the_cure(tap_with, provider):
    provider.script = lambda seen: web.json_response({"error": {"message": "max_tokens: 999 > 512"}}, status=400)
    got = Anthropic().ask(tap_with({"name": "cheap", "onRequest": {"setModel": "small"}}), "Hi.")
    assert got.error.startswith("max_tokens: 999 > 512 (seamtap: cheap sent this call to small")
    assert "output limit" in got.error
