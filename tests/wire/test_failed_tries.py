"""Streams that fail before any content, under rules that try again."""

from aiohttp import web

from tests.samples import ANTHROPIC, CHAT, RESPONSES, SAMPLES, named


def streaming(body):
    return lambda seen: web.Response(body=body, content_type="text/event-stream")


def test_an_error_that_would_come_again_gets_one_try(seamtap, provider):
    tap = seamtap.serve(provider.url, config={"rules": [{"onUpstreamError": {"max": 3, "backoffMs": 1}}]})
    for code, tries in {
        "invalid_image": 1,
        "data_residency_mismatch": 1,
        "insufficient_quota": 1,
        "server_error": 4,
    }.items():
        provider.seen.clear()
        provider.script = streaming(named("response.failed", response={"error": {"code": code, "message": "No."}}))
        assert code.encode() in RESPONSES.post(tap, stream=True).body
        assert len(provider.seen) == tries, code


def test_a_clean_end_before_any_content_goes_to_the_fallback(seamtap, providers):
    first, second = providers(), providers()
    tap = seamtap.serve(first.url, config={"rules": [{"onUpstreamError": {"fallback": second.url}}]})
    starts = [(ANTHROPIC, ANTHROPIC.events[0]), (RESPONSES, RESPONSES.events[0]), (CHAT, b"data: [DONE]\n\n")]
    for sample, body in [*starts, *((sample, b"") for sample in SAMPLES)]:
        first.script = streaming(body)
        assert b"Hello." in sample.post(tap, stream=True).body, (sample.name, body)
