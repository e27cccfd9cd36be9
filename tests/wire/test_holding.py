"""While seamtap holds a tool call, the harness sees the provider's signs of life, and no others."""

import asyncio
import http.client
import json
from concurrent.futures import ThreadPoolExecutor

from aiohttp import web

from seamtap.demo.provider import Usage
from tests.agents import AGENTS
from tests.rules.conftest import shell

PATIENCE = 6  # of the harness here, in seconds


def call_in_pieces(seen):
    """The events up to the start of a tool call, and the next one, which may be sent any number of times."""
    format = seen.endpoint.format
    events = format.stream(format.compose("m", "Hi.", [shell("ls")], Usage(1, 1)), 1)
    start = next(n for n, event in enumerate(events, 1) if format.has_tool_call(event.data))
    return b"".join(event.raw for event in events[:start]), events[min(start, len(events) - 1)].raw


def listen(guarded, agents, then, headers=None):
    """What each agent gets after the text, until `then` returns or the agent has waited too long."""
    _, tap, provider = guarded

    async def script(seen):
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(seen.connection)
        start, more = call_in_pieces(seen)
        await response.write(start)
        await then(response, more)
        seen.connection.transport.close()
        return response

    def hear(agent):
        agent.history.append(agent.user("Go."))
        connection, heard = http.client.HTTPConnection("127.0.0.1", tap.port, timeout=60), b""
        connection.request("POST", agent.path, json.dumps(agent.request()), headers or {})
        sock, response = connection.sock, connection.getresponse()
        while b'"."' not in heard:
            heard += response.read1()
        sock.settimeout(PATIENCE)
        try:
            while chunk := response.read1():
                heard += chunk
        except TimeoutError:
            heard += b"gave up"
        except http.client.IncompleteRead:
            pass
        connection.close()
        return heard.partition(b'"."')[2]

    provider.script = script
    with ThreadPoolExecutor(4) as threads:
        return list(threads.map(hear, agents))


def test_a_harness_notices_a_provider_that_goes_silent_inside_a_call(guarded):
    async def stall(response, more):
        await asyncio.sleep(3 * PATIENCE)

    for heard in listen(guarded, [kind() for kind in AGENTS], stall):
        assert heard.endswith(b"gave up")


def test_a_call_that_is_still_being_written_keeps_the_line_alive(guarded):
    async def write_on(response, more):
        for _ in range(2):
            await asyncio.sleep(1.3)
            await response.write(more)

    heard = listen(guarded, [kind() for kind in AGENTS], write_on, {"user-agent": "claude-cli/2"})
    signs = [b'content_block_delta\ndata: {"type":"progress"}', b": keep-alive", b"event: ping", b"data: {}"]
    assert all(sign in each and b"shell" not in each for sign, each in zip(signs, heard, strict=True)), heard


def test_the_providers_own_keep_alive_is_not_passed_off_as_progress(guarded):
    async def only_comment(response, more):
        for _ in range(2):
            await asyncio.sleep(1.3)
            await response.write(b": still here\n\n")

    for heard in listen(guarded, [kind() for kind in AGENTS], only_comment, {"user-agent": "claude-cli/2"}):
        assert b": still here" in heard
        assert not any(sign in heard for sign in (b'progress"}', b"ping", b"data: {}"))
