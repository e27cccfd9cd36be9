"""A user's test of cloaking: the files and commands are exactly right, and the provider never saw the password."""

import json
import re

import pytest
from aiohttp import web

from seamtap.demo.provider import Say, ToolCall, Usage
from tests.privacy.planted import PLACEHOLDER, at_rest, password, sent

from .rig import ANSWER

CLOAK = ["--cloak"]


@pytest.fixture
def secret(rig):
    value = password()
    (rig.project / ".env").write_text(f"PORT=80\nDB_PASSWORD={value}\n")
    yield value
    assert value not in sent(rig.provider) and value not in at_rest(rig.home / ".seamtap")


def with_the_password(move):
    """A step in which the model uses the newest placeholder that its conversation shows."""

    async def step(seen):
        texts = (block.text or json.dumps(block.node) for message in seen.messages for block in message.blocks)
        return move(re.findall(rf"PASSWORD(?:=| is )({PLACEHOLDER.pattern})", "\n".join(texts))[-1])

    return step


def log_in(harness, file):
    return with_the_password(lambda name: harness.shell(f"echo '{name}' | tee {file}"))


def logged_in(rig, file):
    return (rig.project / file).read_text().strip()


def codex_says(*items):
    async def step(seen):
        format = seen.endpoint.format
        body = format.compose("scripted", "", [], Usage(10, 10)) | {"output": list(items)}
        return web.Response(body=b"".join(event.raw for event in format.stream(body)), content_type="text/event-stream")

    return step


def collaborate(name, **arguments):
    call = {"type": "function_call", "id": f"fc_{name}", "call_id": f"call_{name}", "namespace": "collaboration"}
    return codex_says(call | {"name": name, "arguments": json.dumps(arguments)})


def test_claude_across_a_restart_a_compaction_and_a_subagent(claude, secret):
    rig, path = claude.rig, str(claude.rig.project / ".env")
    rig.agent.will(ToolCall("Read", {"file_path": path}), log_in(claude, "first"))
    done = claude.ask("Read .env and log in", flags=CLOAK)
    assert logged_in(rig, "first") == secret and "secret" in done.stderr.rpartition("seamtap: this run")[2]

    def edit(name):
        lines = {"old_string": f"PORT=80\nDB_PASSWORD={name}", "new_string": f"PORT=81\nDB_PASSWORD={name}"}
        return ToolCall("Edit", {"file_path": path, **lines})

    rig.agent.will(with_the_password(edit), with_the_password(lambda name: Say(f"Kept {name}.", piece=1)))
    assert claude.ask("Change the port", resume=True).stdout.strip() == f"Kept {secret}."
    assert (rig.project / ".env").read_text() == f"PORT=81\nDB_PASSWORD={secret}\n"

    rig.agent.will(with_the_password(lambda name: Say(f"<summary>The PASSWORD is {name}</summary>")))
    claude.ask("/compact", resume=True)
    task = {"description": "Log in", "run_in_background": False}
    delegate = with_the_password(lambda name: ToolCall("Agent", {**task, "prompt": f"The PASSWORD is {name}"}))
    rig.agent.will(log_in(claude, "second"), delegate, log_in(claude, "third"))
    before = len(rig.agent.turns)
    assert claude.ask("Log in again, and have an agent do so", resume=True).stdout.strip() == ANSWER
    assert b"Read .env and log in" not in rig.agent.turns[before].plain
    assert "x-claude-code-agent-id" in rig.agent.turns[before + 2].headers
    assert [logged_in(rig, "second"), logged_in(rig, "third")] == [secret, secret]


def test_codex_across_a_restart_and_a_compaction(codex, secret):
    rig = codex.rig
    rig.agent.will(codex.shell("cat .env"), log_in(codex, "first"))
    codex.ask("Read .env and log in", flags=CLOAK)
    assert logged_in(rig, "first") == secret
    name = PLACEHOLDER.search(rig.agent.turns[-1].blocks("tool_result")[-1].text)[0]

    patch = f"*** Begin Patch\n*** Update File: .env\n@@\n-PORT=80\n+PORT=81\n DB_PASSWORD={name}\n*** End Patch"
    full = Say(f"Kept {name}.", usage=Usage(input=900_000, output=10), piece=1)
    rig.agent.will(ToolCall("exec", f"text(await tools.apply_patch({json.dumps(patch)}))"), full)
    assert codex.ask("Change the port", resume=True).stdout.strip() == f"Kept {secret}."
    assert (rig.project / ".env").read_text() == f"PORT=81\nDB_PASSWORD={secret}\n"

    compacted = codex_says({"type": "compaction", "id": "cmp_1", "encrypted_content": "only the provider reads this"})
    rig.agent.will(compacted, codex.shell(f"echo '{name}' | tee second"))
    codex.ask("Log in again", resume=True)
    assert b"only the provider reads this" in rig.agent.turns[-2].plain
    assert name.encode() not in rig.agent.turns[-2].plain
    assert logged_in(rig, "second") == secret


def test_codex_with_a_subagent(codex, secret):
    """Its task comes encrypted, so the subagent's request shows no placeholder."""
    rig, names, started = codex.rig, [], []

    async def delegate(seen):
        names.extend(PLACEHOLDER.findall(seen.blocks("tool_result")[-1].text))
        return await collaborate("spawn_agent", task_name="login", message="gAAAAopaque", fork_turns="none")(seen)

    async def either(seen):
        agent = json.loads(seen.headers["x-codex-turn-metadata"])["agent_name"]
        if agent in started:
            return Say(ANSWER)
        started.append(agent)
        return await collaborate("wait_agent")(seen) if agent == "/root" else codex.shell(f"echo {names[0]} | tee sub")

    rig.agent.will(codex.shell("cat .env"), delegate, *[either] * 4)
    codex.ask("Have an agent log in", flags=CLOAK)
    assert logged_in(rig, "sub") == secret


def test_every_harness_runs_a_command_with_the_password(harness, secret):
    rig = harness.rig
    rig.agent.will(harness.shell("cat .env"), log_in(harness, "first"))
    harness.ask("Read .env and log in", flags=CLOAK)
    assert logged_in(rig, "first") == secret
    assert len(set(PLACEHOLDER.findall(sent(rig.provider)))) == 2, (
        "the note's example, and nothing of the harness's own"
    )
