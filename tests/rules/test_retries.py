"""Which failures are tried again, judged as the vendors' SDKs judge them."""

import time

import pytest
from aiohttp import web

from tests.agents import AGENTS, Anthropic, Chat
from tests.rules.test_recovery import failing
from tests.samples import SAMPLES
from tests.sockets import RawProvider


@pytest.mark.parametrize(
    ("operation", "status", "header", "tries"),
    [
        ({"retryOn": [529]}, 529, "false", 1),
        ({"max": 2}, 500, "false", 1),
        ({"max": 2}, 400, "true", 3),
        ({"max": 2}, 409, "", 3),
        ({"max": 2}, 522, "", 3),
        ({"max": 2}, 404, "", 1),
    ],
)
def test_x_should_retry_and_the_status_decide(tap_with, provider, operation, status, header, tries):
    provider.script = failing(status, headers={"x-should-retry": header})
    got = Anthropic().ask(tap_with({"onUpstreamError": operation | {"backoffMs": 1}}), "Hi.")
    assert (got.status, len(provider.seen)) == (status, tries)


def test_a_provider_that_wants_no_retry_still_has_its_fallback(tap_with, provider, providers):
    provider.script = failing(529, headers={"x-should-retry": "false"})
    tap = tap_with({"onUpstreamError": {"retryOn": [529], "fallback": providers().url}})
    assert (Anthropic().ask(tap, "Hi.").text, len(provider.seen)) == ("Hello.", 1)


def test_a_date_with_no_zone_is_utc(tap_with, provider):
    tap = tap_with({"onUpstreamError": {"retryOn": [429]}}, env={"TZ": "PST8"})
    provider.script = failing(429, 1, {"retry-after": time.asctime(time.gmtime(time.time() + 1))})
    assert Anthropic().ask(tap, "Hi.").text == "Hello."


def test_a_spent_quota_is_not_tried_again(tap_with, provider):
    error = {"code": "insufficient_quota", "message": "You exceeded your current quota."}
    provider.script = lambda seen: web.json_response({"error": error}, status=429)
    got = Chat().ask(tap_with({"onUpstreamError": {"retryOn": [429], "backoffMs": 1}}), "Hi.")
    assert (got.status, len(provider.seen)) == (429, 1)


@pytest.mark.parametrize(
    ("stage", "operation"),
    [("onError", {}), ("onUpstreamError", {}), ("onUpstreamError", {"retryOn": [529], "max": 0})],
)
def test_a_200_with_no_content_goes_to_the_fallback(seamtap, provider, stage, operation):
    with RawProvider() as hollow:
        tap = seamtap.serve(hollow.url, config={"rules": [{stage: operation | {"fallback": provider.url}}]})
        for sample, agent in zip(SAMPLES, AGENTS, strict=True):
            opening = sample.events[:1] if sample.name in ("anthropic", "responses") else []
            for hollow.script in (lambda call, opening=opening: call.stream(opening), lambda call: call.reply(b"")):
                assert agent().ask(tap, "Hi.").text == "Hello."
