"""What holds for every harness."""

import asyncio
import socket
import time
from contextlib import suppress

from seamtap.demo.provider import Say
from tests.running import eventually

from .rig import ANSWER, BIN, SEAMTAP


def test_a_conversation_with_a_tool_is_recorded_and_resumes(harness):
    rig = harness.rig
    rig.agent.will(harness.shell("echo $((6 * 7))-marker"))
    done = harness.ask("Work it out")

    assert done.stdout.strip() == ANSWER
    first, second = rig.agent.turns
    assert b"42-marker" in second.plain and b"42-marker" not in first.plain
    assert harness.key in str(second.headers)
    calls = rig.log()
    assert [(call["client"], call["outcome"]) for call in rig.turns()] == [(harness.client, "complete")] * 2
    assert all(call["total_tokens"] and call["project"] == str(rig.project) for call in calls)
    assert f"{sum(call['total_tokens'] for call in calls):,}" in done.stderr.rpartition("seamtap: this run")[2]
    assert "42-marker" in rig.seamtap("show", "last").stdout

    harness.ask("And again", resume=True)
    assert b"42-marker" in rig.agent.turns[2].plain
    assert len({call["session"] for call in rig.log()}) == (2 if harness.name == "gemini" else 1)  # it sends no id


def test_a_path_to_the_program_and_a_target(harness):
    rig = harness.rig
    target = f"{rig.provider.url}/named" + ("" if harness.name == "gemini" else "/v1")
    rig.seamtap("run", "--target", target, BIN / harness.name, *harness.one_shot("Hello"))
    assert rig.agent.turns[0].path.startswith(("/named/v1/messages", "/named/v1/responses", "/named/v1beta/models"))
    assert len(rig.turns()) == 1


def test_a_company_proxy_in_the_shell_gets_no_call_for_the_tap(harness):
    # The provider is `localhost`, which NO_PROXY covers; the tap is 127.0.0.1, which it does not.
    rig = harness.rig
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        url = f"http://127.0.0.1:{silent_proxy.getsockname()[1]}"
        env = {"HTTP_PROXY": url, "HTTPS_PROXY": url, "NO_PROXY": "localhost"}
        harness.ask(env=env, flags=["--target", rig.provider.url.replace("127.0.0.1", "localhost")])
    assert [call["outcome"] for call in rig.turns()] == ["complete"]


def test_after_kill_9_the_files_are_unchanged_and_the_session_resumes_without_seamtap(harness):
    rig = harness.rig
    harness.ask("Remember the heron")
    before = harness.settings.read_bytes()
    rig.agent.will(lambda seen: asyncio.sleep(60, Say("Too late")))
    with rig.start(*harness.command("Second", resume=True)) as launcher:
        eventually(lambda: len(rig.agent.turns) == 2)
        launcher.kill()
        launcher.communicate(timeout=20)  # the pipes close only when the harness has ended too

    assert harness.settings.read_bytes() == before
    rig.run(harness.name, *harness.one_shot("Third", resume=True))
    assert b"Remember the heron" in rig.agent.turns[-1].plain and b"Third" in rig.agent.turns[-1].plain
    assert len(rig.turns()) == 1


def test_errands_run_with_no_word_from_seamtap(harness):
    done = harness.rig.seamtap("run", harness.name, "--version")
    assert done.stdout == harness.rig.run(harness.name, "--version").stdout
    assert "seamtap:" not in done.stderr


def test_in_a_terminal_ctrl_z_fg_and_ctrl_c_work(harness, open_terminal):
    rig, terminal = harness.rig, open_terminal()
    rig.agent.will(Say("First reply"), Say("Second reply"))
    terminal.start(*SEAMTAP, "run", harness.name)
    terminal.expect(harness.ready)
    terminal.type("One")
    terminal.expect("First reply")

    terminal.press("C-z")
    if harness.name == "gemini":  # it suspends on the second
        terminal.press("C-z")
    terminal.expect("Stopped")
    terminal.type("echo $((6 * 7))-shell")
    terminal.expect("42-shell")
    terminal.type("clear; fg; echo status=$?")
    if harness.name == "gemini":  # it draws nothing until something changes
        time.sleep(2)
    else:
        terminal.expect("First reply")
    terminal.type("Two")
    terminal.expect("Second reply")
    assert "seamtap:" not in terminal.screen()

    for _ in range(3):  # a harness that is still ending its turn takes a press for an interruption
        for _ in range(harness.presses_to_quit):
            terminal.press("C-c")
            time.sleep(0.2)
        with suppress(AssertionError):
            terminal.expect("status=0", seconds=15)
            break
    terminal.expect("status=0")
    assert len(rig.turns()) == 2
