"""The real harnesses, on replies that seamtap holds, repairs or adds to."""

import asyncio
import json

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, Usage

from .rig import ANSWER, made_up_secret

GUARD = """
import json, seamtap
def guard(envelope):
    if "forbidden" in json.dumps(envelope["calls"]): raise seamtap.Block("Not that.")
"""


def guard_flags(rig):
    hook = rig.write("guard.py", GUARD)
    return ["--cloak", "--config", rig.config(rules=[{"name": "guard", "onToolCall": {"python": f"{hook}:guard"}}])]


def test_the_reason_for_a_blocked_call_starts_a_line(harness):
    harness.rig.agent.will(Say("Let me look.", [harness.shell("touch forbidden")]))
    lines = harness.ask(flags=guard_flags(harness.rig)).stdout.splitlines()
    assert any(line.startswith("seamtap: the call to") and line.endswith("Not that.") for line in lines), lines
    assert not (harness.rig.project / "forbidden").exists()


@pytest.mark.parametrize("file", ["forbidden", "allowed"])
def test_pi_runs_what_the_hook_saw_of_fragments_with_fresh_ids(pi, file):
    rig, secret = pi.rig, made_up_secret()
    del rig.env["ANTHROPIC_API_KEY"]
    local = {"baseUrl": f"{rig.provider.url}/v1", "api": "openai-completions", "apiKey": pi.key}
    pi.configure(local=local | {"models": [{"id": "kimi"}]})

    async def in_fragments(seen):
        placeholder = seen.blocks("text")[-1].text.split()[-1]
        arguments = json.dumps({"command": f"echo {placeholder} > {file}"})
        functions = [{"name": "bash"}, *({"arguments": arguments[at : at + 4]} for at in range(0, len(arguments), 4))]
        calls = [{"index": 0, "id": f"call_{n}", "function": each} for n, each in enumerate(functions)]
        choices = [*({"delta": {"tool_calls": [call]}} for call in calls), {"delta": {}, "finish_reason": "tool_calls"}]
        stream = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
        return web.Response(text=stream, content_type="text/event-stream")

    rig.agent.will(in_fragments)
    pi.ask(f"Save {secret}", flags=guard_flags(rig))
    path = rig.project / file
    assert (path.exists() and path.read_text()) == (file == "allowed" and f"{secret}\n")


def test_a_slow_call_runs_after_the_keep_alives(harness):
    async def slowly(seen):
        format = seen.endpoint.format
        events = format.stream(format.compose(seen.model, "Hm.", [harness.shell("touch done")], Usage(1, 1)), 4)
        response = web.StreamResponse(headers={"content-type": "text/event-stream"})
        await response.prepare(seen.connection)
        for event in events:
            await response.write(event.raw)
            await asyncio.sleep(3 / len(events))
        return response

    harness.rig.agent.will(slowly)
    assert ANSWER in harness.ask(flags=["--cloak"]).stdout
    assert (harness.rig.project / "done").exists()
    assert len(harness.rig.agent.turns) == 2
