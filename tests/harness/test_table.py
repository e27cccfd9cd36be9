"""Five real harnesses by six behaviours. docs/harnesses.md shows this table."""

import re

from seamtap.demo.provider import Say, Usage

from .rig import ANSWER, made_up_secret

HOOKS = """
import json, os

def rewrite(event):
    calls = json.loads(json.dumps(event["calls"]).replace("as-written", "as-rewritten"))
    return {"calls": calls}

def trim(event):
    # Another text each time, so history holds still only if the first one is pinned.
    return {"results": [each | {"content": f"trimmed-{os.urandom(4).hex()}"} for each in event["results"]]}
"""
REWRITE = {"onToolCall": {"python": "./hooks.py:rewrite"}}
TRIM = {"onToolResult": {"python": "./hooks.py:trim"}}


def with_rules(rig, *rules):
    (rig.project / "hooks.py").write_text(HOOKS)
    return ["--config", rig.config(rules=rules)]


def history(seen):
    """What the provider caches, without the markers and the empty closing message that harnesses move."""
    blocks = [(message.role, block) for message in seen.messages for block in message.blocks]
    return [(role, b.kind, b.text, b.id, b.name, b.input) for role, b in blocks if b.kind != "frame"]


def test_a_conversation_is_recorded_with_its_tokens(harness):
    rig = harness.rig
    rig.agent.will(
        Say("", [harness.shell("echo one")], Usage(1200, 34, cache_read=500)),
        Say(ANSWER, usage=Usage(56, 7, cache_read=1700)),
    )
    assert harness.ask().stdout.strip() == ANSWER
    fields = ("client", "outcome", "input_tokens", "output_tokens", "cache_read_tokens", "stop_reason")
    assert [tuple(call[name] for name in fields) for call in rig.turns()] == [
        (harness.client, "complete", 1200, 34, 500, "toolUse"),
        (harness.client, "complete", 56, 7, 1700, "stop"),
    ]
    assert all(call["cost_usd"] > 0 for call in rig.turns())


def test_a_rewritten_command_is_the_one_that_runs(harness):
    rig = harness.rig
    rig.agent.will(harness.shell("touch as-written"))
    harness.ask(flags=with_rules(rig, REWRITE))
    assert [path.name for path in rig.project.glob("as-*")] == ["as-rewritten"]
    assert "as-written" in str(rig.agent.turns[1].blocks("tool_call")[0].input), "the model keeps its own words"


def test_a_trimmed_result_is_the_one_that_arrives(harness):
    rig = harness.rig
    rig.agent.will(harness.shell("seq 7001 7200"))
    harness.ask(flags=with_rules(rig, TRIM))
    (result,) = rig.agent.turns[1].blocks("tool_result")
    assert re.fullmatch(r"trimmed-\w{8}", result.text)
    assert b"7123\\n" not in rig.agent.turns[1].plain


def test_a_block_shows_its_reason_after_one_request(harness):
    rig, reason = harness.rig, "Over the rate limit of 500 a day, so try again later after the timeout"
    rule = {"match": {"purpose": "turn"}, "onRequest": {"block": reason}}
    done = harness.ask(flags=with_rules(rig, rule), check=False)
    assert reason in (done.stdout + done.stderr).replace("\N{WORD JOINER}", "")
    assert [call["outcome"] for call in rig.turns()] == ["blocked"]
    assert not rig.agent.turns


def test_a_secret_is_kept_and_restored(harness):
    rig, typed, read = harness.rig, made_up_secret(), made_up_secret()
    (rig.project / "keys.txt").write_text(f"GITHUB_TOKEN={read}\n")

    async def use_both(seen):
        (asked,) = set(re.findall(rb"Deploy with (\w+)", seen.plain))
        found = re.search(r"GITHUB_TOKEN=(\w+)", seen.blocks("tool_result")[0].text)[1]
        return harness.shell(f"echo {asked.decode()} {found} > used.txt")

    rig.agent.will(harness.shell("cat keys.txt"), use_both)
    harness.ask(f"Deploy with {typed} now", flags=["--cloak"])
    assert (rig.project / "used.txt").read_text().split() == [typed, read]
    assert len(rig.agent.turns) == 3
    for seen in rig.provider.seen:
        assert typed.encode() not in seen.plain and read.encode() not in seen.plain


def test_history_holds_still_across_a_resume(harness):
    rig, secret = harness.rig, made_up_secret()
    inject = {"onRequest": {"injectSystem": "Be brief."}}
    rig.agent.will(harness.shell("echo as-written"), Say("First"), harness.shell("echo again as-written"))
    harness.ask(f"Use {secret} now", flags=["--cloak", *with_rules(rig, REWRITE, TRIM, inject)])
    harness.ask("Go on", flags=with_rules(rig, REWRITE, TRIM, inject), resume=True)

    histories = [history(seen) for seen in rig.agent.turns]
    assert len(histories) == 4
    for before, after in zip(histories, histories[1:], strict=False):  # noqa: RUF007
        assert after[: len(before)] == before
    assert str(histories[-1]).count("trimmed-") == 2 and str(histories[-1]).count("Be brief.") == 1
    assert secret not in str(histories[-1]) and "as-rewritten" not in str(histories[-1])
