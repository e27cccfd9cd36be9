"""`check`, `show` and `replay`, as the author of a hook uses them."""

import re
import sys

from seamtap.demo.provider import Say, Usage
from tests.agents import Anthropic
from tests.rules.conftest import calls_then_ends, notes, python, shown, write_hooks
from tests.sockets import RawProvider

HOOKS = """
    note("loaded")
    def trim(envelope):
        for result in envelope["results"]:
            note(result["name"])
            result["content"] = "short"
    def soften(envelope): envelope["calls"][0]["input"]["command"] = "cat --soft"
"""


def test_check_tells_which_hooks_can_start(seamtap):
    write_hooks(seamtap, HOOKS)
    (seamtap.cwd / "broken.py").write_text("import no_such_module")
    (seamtap.cwd / "plain.sh").write_text("#!/bin/sh\n")
    (seamtap.cwd / "windows.sh").write_bytes(b"#!/bin/sh\r\n")
    (seamtap.cwd / "windows.sh").chmod(0o755)
    with RawProvider() as service:
        with RawProvider() as gone:
            pass
        verdicts = [
            (python("trim"), "can start"),
            ({"http": service.url}, "can start"),
            ({"exec": "sh -c true"}, "can start"),
            (python("trimm"), "no function trimm"),
            ({"python": "broken.py:f"}, "ModuleNotFoundError at broken.py:1"),
            ({"exec": "./plain.sh"}, "chmod"),
            ({"exec": "./windows.sh"}, "line endings"),
            ({"exec": "no-such-program"}, "not found"),
            ({"exec": f"{sys.executable} gone.py"}, "gone.py is not found"),
            ({"http": gone.url}, "nothing answers"),
        ]
        result = seamtap.run("check", seamtap.write_config({"rules": [{"onRequest": [hook for hook, _ in verdicts]}]}))
    lines = [line for line in result.stdout.splitlines() if "onRequest" in line]
    assert all(words in line for line, (_, words) in zip(lines, verdicts, strict=True)), result.stdout
    assert (result.returncode, service.seen) == (1, [])


def test_check_points_a_route_to_another_format_to_use(seamtap):
    def check(protocol):
        rule = {"match": {"protocol": protocol}, "onError": {"fallback": "https://api.openai.com"}}
        return seamtap.run("check", seamtap.write_config({"rules": [rule]})).stdout

    assert ("`use`" in check("anthropic"), "`use`" in check("openai")) == (True, False)


def test_check_runs_no_code_of_a_config_that_is_not_trusted(seamtap):
    write_hooks(seamtap, HOOKS)
    seamtap.write_config({"rules": [{"onToolResult": python("trim")}]}).rename(seamtap.cwd / "seamtap.json")
    assert all("seamtap trust" in seamtap.run("check", *named).stdout for named in ([], ["seamtap.json"]))
    assert notes(seamtap) == []
    seamtap.run("trust")
    assert "can start" in seamtap.run("check").stdout


def test_show_marks_what_each_stage_changed_and_how_long_it_took(seamtap, tap_with, provider):
    provider.script = calls_then_ends("cat a")
    tap, agent = tap_with({"name": "tidy", "onToolResult": python("trim")}, hooks=HOOKS), Anthropic()
    agent.answer(tap, agent.ask(tap, "Read."), "a long output")
    record = shown(seamtap, tap)
    assert re.search(r"onToolResult +[\d.]+m?s +tidy, python ./hooks.py:trim: changed messages\[2]", record), record
    assert ("-a long output" in record, "+short" in record) == (True, True)


def test_replay_shows_what_would_change_and_the_tokens_saved(seamtap, tap_with, provider, agent):
    moves = calls_then_ends("cat a")
    provider.script = lambda seen: Say(moves(seen).text, moves(seen).calls, Usage(len(seen.body) // 4, 5))
    tap = tap_with()
    for _ in range(2):
        agent.answer(tap, agent.ask(tap, "Read."), "a long output\n" * 1000)
    tap.stop()
    write_hooks(seamtap, HOOKS)
    rule = {"onToolResult": python("trim"), "onToolCall": python("soften"), "onComplete": {"exec": "touch completed"}}
    result = seamtap.run("replay", "last", "--config", seamtap.write_config({"rules": [rule]}))
    assert (result.returncode, result.stderr) == (0, "")
    assert (result.stdout.count("result of shell, changed"), "+command: cat --soft" in result.stdout) == (2, True)
    assert int(re.search(r"saved \((\d+)%\)", result.stdout)[1]) > 85
    assert notes(seamtap) == ["loaded", "shell", "shell"]
    assert (len(provider.seen), len(seamtap.calls()), (seamtap.cwd / "completed").exists()) == (4, 4, False)
