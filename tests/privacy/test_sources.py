"""Each value is noted with the file or the command that it was first seen in."""

from seamtap.demo.provider import Say, ToolCall
from tests.agents import AGENTS

from .planted import password, shell


def test_the_results_of_parallel_calls_each_get_their_own_calls_source(seamtap, provider):
    tap = seamtap.serve(provider.url, "--cloak")
    for kind in AGENTS:
        calls = [
            shell(f"cat {kind.name}.1"),
            ToolCall("read", {"path": f"{kind.name}.env"}),
            shell(f"cat {kind.name}.2"),
        ]
        provider.script = lambda seen, calls=calls: Say(calls=calls)
        agent = kind()
        agent.answer(tap, agent.ask(tap, "Read them"), "empty", *(f"DB_PASSWORD={password()}" for _ in "12"))
    tap.stop()
    listed = seamtap.run("cloak", "list", "--json").stdout
    for kind in AGENTS:
        assert f"{kind.name}.env" in listed and f"cat {kind.name}.2" in listed and f"{kind.name}.1" not in listed
