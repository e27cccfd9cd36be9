"""The headers by which a provider steers retries, read as its SDK reads them."""

import time

import pytest

from tests.agents import Anthropic
from tests.rules.test_recovery import failing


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
