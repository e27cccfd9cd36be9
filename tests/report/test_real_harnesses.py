"""The four questions, asked of a session of each real harness."""

from seamtap.demo.provider import Say
from tests.harness.conftest import claude, codex, gemini, harness, loopback_only, opencode, pi, rig  # noqa: F401
from tests.report.conftest import objects


def test_a_large_file_is_found_to_be_the_cost(harness, cache):  # noqa: F811
    machine = harness.rig

    async def script(seen):
        say = await machine.agent(seen)
        return cache.counted(seen, say) if seen.endpoint.is_model_call else say

    machine.provider.script = script
    (machine.project / "build.log").write_text("a line of the build log, all is well\n" * 600 + "host: wombat-7\n")
    machine.agent.will(harness.shell("cat build.log"), Say("Found it."))
    harness.ask("Which host do we deploy to?")
    cache.forget()
    harness.ask("Are you sure?", resume=True)
    _, reading, resumed = (call["id"] for call in machine.log() if call["purpose"] == "turn")

    (context,) = objects(machine.seamtap("context", "--json"))
    assert "cat build.log" in next(each for each in context["largest"] if each["section"] == "tool results")["preview"]
    assert next(group for group in context["groups"] if group["name"] == "typed by the user")["items"] == 2
    assert [(miss["call"], miss["cause"]) for miss in objects(machine.seamtap("misses", "--json"))] == [
        (resumed, "unknown")
    ]
    changes = machine.seamtap("diff").stdout
    assert f"From {reading} to {resumed}" in changes and "added at the end" in changes and "Are you sure?" in changes
    assert [hit["id"] for hit in objects(machine.seamtap("log", "--json", "--grep", "Wombat-7"))] == [reading]
    title = machine.seamtap("export", "--format", "markdown").stdout.splitlines()[2]
    assert title.strip('-`" ') == "Which host do we deploy to?"  # opencode puts its prompt in quotes
