"""Under cloaking, a request's reply is restored, or the request is refused before anything is sent."""

import gzip
import json
from urllib.parse import quote

import pytest
from aiohttp import web

from tests.agents import Chat

from .planted import PLACEHOLDER, password, sent, vendor_token

HELLO = [{"role": "user", "content": "Hello"}]


def hidden(tap, upstream):
    """Returns a new password and its placeholder."""
    secret = password()
    Chat().ask(tap, f"password={secret}")
    return secret, PLACEHOLDER.search(upstream.seen.pop().blocks("text")[-1].text)[0]


@pytest.mark.parametrize(
    "path",
    [
        *("/v1beta/interactions", "/v1beta/models/m:batchGenerateContent", "/v1beta/models/m:predict"),
        *("/v1/messages/batches", "/v1/sessions/s/events", "/v1/complete", "/v1/memory_stores/m/memories"),
        *("/v1/batches", "/v1/completions", "/v1/threads/t/runs", "/v1/agents/sessions", "/v1/audio/speech"),
        *("/model/m/converse-stream", "/model/m/invoke-with-response-stream", "/model/m/invoke", "/api/chat"),
        *("/v1/projects/p/locations/l/publishers/anthropic/models/m:streamRawPredict", "/v9/invented-tomorrow"),
    ],
)
def test_an_api_whose_replies_nobody_restores_is_refused(tap, upstream, path):
    answer = tap.post(path, {"model": "m", "input": f"password={password()}"})
    assert answer.status in (400, 451) and "--no-cloak" in answer.json["error"]["message"] and not upstream.seen


@pytest.mark.parametrize(
    ("path", "body", "headers"),
    [
        ("/v1beta/models/m:generateContent?alt=proto", {"contents": []}, {}),
        ("/v1/messages", {"messages": HELLO}, {"accept": "application/vnd.amazon.eventstream"}),
        ("/v1/messages", {"model": "m", "context": {"messages": HELLO}}, {}),  # pi's own protocol
        ("/v1/responses", {"input": HELLO, "background": True}, {}),
        ("/v1/responses/resp_1?stream=true", None, {}),
        ("/v1/sessions/s/events/stream", None, {}),
    ],
)
def test_a_known_path_is_refused_where_it_asks_for_an_unknown_reply(tap, upstream, path, body, headers):
    answer = tap.post(path, body, headers) if body else tap.request("GET", path)
    assert answer.status in (400, 451) and not upstream.seen


@pytest.mark.parametrize(
    "request_line",
    [
        *("HEAD /api/hello", "GET /v1/models?limit=1000", "POST /v1/messages/count_tokens", "GET /api/tags"),
        *("POST /v1/alpha/search", "POST /v1/alpha/notes/v2/append_to_file", "POST /v1/images/generations"),
        *("POST /v1internal:loadCodeAssist", "POST /v1internal:onboardUser", "GET /v1internal/operations/1"),
        *("POST /v1internal:retrieveUserQuota", "POST /v1internal:listExperiments", "POST /v1internal:countTokens"),
        *("POST /v1internal:recordCodeAssistMetrics", "POST /v1internal:fetchAdminControls", "POST /v1/decisions"),
        *("POST /v1beta/models/m:batchEmbedContents", "POST /v1beta/cachedContents", "POST /v1/embeddings"),
    ],
)
def test_the_side_requests_of_the_harnesses_go_through(tap, upstream, request_line):
    method, path = request_line.split()
    assert (tap.post(path, {"model": "m"}) if method == "POST" else tap.request(method, path)).status == 200
    assert [seen.path for seen in upstream.seen] == [path]


def test_stored_results_and_notes_are_restored(tap, upstream):
    secret, name = hidden(tap, upstream)

    def results(value):
        return [{"text": f"It is {value}.", "arguments": json.dumps({"command": value})}, {"custom_id": "b"}]

    lines = "".join(f"{json.dumps(each)}\n" for each in results(name)).encode()
    upstream.script = lambda seen: web.Response(body=gzip.compress(lines), headers={"content-encoding": "gzip"})
    got = tap.request("GET", "/v1/messages/batches/b/results")
    assert [json.loads(line) for line in got.body.splitlines()] == results(secret)
    upstream.script = lambda seen: web.json_response(seen.json)
    assert tap.post("/v1/alpha/notes/v2/read_file", {"text": secret}).json == {"text": secret}
    assert secret not in sent(upstream)


def test_a_download_is_withheld_only_where_it_has_placeholders_that_cannot_be_restored(tap, upstream):
    _, name = hidden(tap, upstream)
    for body, kind, is_passed in (
        (b"\x89PNG\0\0", "image/png", True),
        (b"\0\0\0\x17" + name.encode(), "application/vnd.amazon.eventstream", False),
        (f"data: {name[:9]}\n\ndata: {name[9:]}\n\n".encode(), "text/event-stream", False),
    ):
        upstream.script = lambda seen, body=body, kind=kind: web.Response(body=body, content_type=kind)
        got = tap.request("GET", "/v1/files/f/content")
        assert (got.status, got.body == body) == (200 if is_passed else 400, is_passed)


def test_the_path_and_the_names_in_the_query_are_cloaked(tap, upstream):
    token, (secret, name) = vendor_token(), hidden(tap, upstream)
    tap.request("GET", f"/v1/things/{token}/{quote('kim@harbour-mail.net')}/a%20b:{secret}?{secret}&x=a+b")
    tap.post(f"/{secret}/v1beta/models/gemini-2.5-pro:generateContent", {"contents": []})
    assert [PLACEHOLDER.sub("#", seen.path) for seen in upstream.seen] == [
        "/v1/things/#/#/a%20b:#?#&x=a+b",
        "/#/v1beta/models/gemini-2.5-pro:generateContent",
    ]
    assert name in upstream.seen[1].path
