"""seamtap inside a pi that it did not launch."""

import json
import os
import re
import signal
import sys
from pathlib import Path

import pytest

from seamtap.demo.provider import Say, Usage
from seamtap.launch.plan import EXTENSION
from tests.running import eventually

from .rig import ANSWER, BIN, made_up_secret, require


def ask(pi, prompt="Hello", *, args=(), resume=False, **options):
    return pi.rig.run("pi", *pi.one_shot(prompt, args, resume), **options)


def saved(rig):
    """pi's id of its one session, and the messages in it."""
    (path,) = rig.home.glob(".pi/agent/sessions/*/*.jsonl")
    header, *entries = map(json.loads, path.read_text().splitlines())
    return header["id"], [entry["message"] for entry in entries if entry["type"] == "message"]


def taps(rig):
    """The ids of the taps that this rig's pi started."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cwd").resolve() == rig.project and b"\0attach\0" in (process / "cmdline").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def test_the_extension_fits_pis_own_types(rig):
    require("tsc", path=BIN)
    options = {
        **dict.fromkeys(["strict", "noEmit", "skipLibCheck", "allowImportingTsExtensions", "noUnusedLocals"], True),
        "module": "nodenext",
        "target": "es2023",
        "lib": ["es2023"],
        "typeRoots": [str(BIN.parent / "@types")],
        "types": ["node"],
        "paths": {"@earendil-works/*": [str(BIN.parent / "@earendil-works/*/dist/index.d.ts")]},
    }
    config = rig.write("tsconfig.json", {"compilerOptions": options, "include": [str(EXTENSION)]})
    checked = rig.run("tsc", "--project", config, "--listFiles").stdout
    assert str(EXTENSION / "seamtap.ts") in checked and "model-runtime.d.ts" in checked


def test_once_installed_pi_is_cloaked_saves_no_typed_secret_and_resumes(pi):
    rig, secret = pi.rig, made_up_secret()
    assert "cloaking is on" in rig.seamtap("install", "pi").stderr
    ask(pi, f"Remember {secret} please")
    assert not taps(rig)

    async def use_it(seen):
        return pi.shell(f"echo {re.search(r'Remember (.+?) please', seen.plain.decode())[1]} > used.txt")

    rig.agent.will(use_it)
    ask(pi, "Use it", resume=True)
    assert (rig.project / "used.txt").read_text().strip() == secret
    assert not any(secret.encode() in seen.plain for seen in rig.provider.seen)
    session, messages = saved(rig)
    typed = json.dumps([message for message in messages if message["role"] == "user"])
    assert "Remember PII_" in typed.replace("ghp_", "") and secret not in typed
    assert [(call["session"], call["project"]) for call in rig.log()] == [(session, str(rig.project))] * 3
    assert "before_provider_request" in (rig.home / f".pi/logs/pi-http-sniff-{session}.jsonl").read_text()
    assert json.loads(rig.seamtap("summary", "--json").stdout)["hidden"] == {"secret": 1}


def test_no_cloak_records_only_and_uninstall_ends_that(pi):
    rig, secret = pi.rig, made_up_secret()
    rig.seamtap("install", "pi", "--no-cloak")
    ask(pi, secret)
    rig.seamtap("uninstall", "pi")
    ask(pi)
    assert secret.encode() in rig.agent.turns[0].plain
    assert (len(rig.agent.turns), len(rig.log())) == (2, 1)


@pytest.mark.parametrize("way", ["install", "install -l", "-e"])
def test_pis_own_ways_to_load_it(pi, way):
    rig = pi.rig
    rig.env["PATH"] += f":{Path(sys.executable).parent}"
    path = rig.seamtap("install", "pi", "--print-path").stdout.strip()
    if way != "-e":
        rig.run("pi", *way.split(), path)
    ask(pi, args=["-e", path] if way == "-e" else ["--approve"])
    assert [call["session"] for call in rig.log()] == [saved(rig)[0]]


def test_installed_and_launched_it_is_one_tap_with_the_launchs_flags(pi):
    rig, secret = pi.rig, made_up_secret()
    rig.seamtap("install", "pi")
    pi.ask(secret)
    assert "Calls:" in pi.ask(secret, flags=["--no-cloak"]).stderr
    assert [secret.encode() in turn.plain for turn in rig.agent.turns] == [False, True]
    assert len(rig.log()) == 2


def test_without_seamtap_a_prompt_goes_out_only_if_strict_mode_is_off(pi):
    blocked = ask(pi, args=["-e", EXTENSION], check=False)
    assert blocked.returncode == 1 and "not found" in blocked.stderr and "not sent" in blocked.stderr
    assert not pi.rig.provider.seen
    lenient = ask(pi, args=["-e", EXTENSION], env={"PI_CLOAKPIPE_STRICT": "0"})
    assert lenient.stdout.strip() == ANSWER and "Strict mode is off" in lenient.stderr


def test_a_link_that_leads_nowhere_blocks_prompts(pi):
    pi.rig.seamtap("install", "pi")
    link = pi.rig.home / ".pi/agent/extensions/seamtap"
    link.unlink()
    link.symlink_to(pi.rig.home / "an-older-python")
    assert "seamtap is missing" in ask(pi, check=False).stderr
    assert not pi.rig.provider.seen


def test_an_untrusted_config_or_an_absent_cloakpipe_blocks_the_prompt(pi):
    rig = pi.rig
    rig.seamtap("install", "pi")
    assert "CloakPipe" in ask(pi, env={"CLOAKPIPE_BASE_URL": "http://127.0.0.1:9/v1"}, check=False).stderr
    (rig.project / "seamtap.json").write_text("{}")
    assert "seamtap trust" in ask(pi, check=False).stderr
    assert not rig.provider.seen


def test_a_tap_that_dies_in_mid_turn_lets_nothing_out(pi):
    rig = pi.rig
    rig.seamtap("install", "pi", "--no-cloak")
    rig.agent.will(pi.shell("touch waiting; until [ -e go ]; do sleep 0.05; done"))
    with rig.start("pi", *pi.one_shot("Hello")) as process:
        eventually((rig.project / "waiting").exists)
        os.kill(taps(rig)[0], signal.SIGKILL)
        (rig.project / "go").touch()
        assert "seamtap is not running" in process.communicate(timeout=30)[1]
    assert len(rig.provider.seen) == 1


def test_the_tap_ends_when_pi_is_killed(pi):
    rig = pi.rig
    rig.seamtap("install", "pi", "--no-cloak")
    rig.agent.will(pi.shell("kill -9 $PPID"))
    assert ask(pi, check=False).returncode == -signal.SIGKILL
    eventually(lambda: not taps(rig))
    assert len(rig.log()) == 1


def test_the_commands_and_the_status_line_in_a_terminal(pi, open_terminal):
    rig, terminal = pi.rig, open_terminal()
    rig.seamtap("install", "pi")
    rig.write(".seamtap/seamtap.json", {"prices": {"claude-opus-5-5": {"input": 3, "output": 15}}})
    rig.agent.will(Say("First reply", usage=Usage(10_000, 1_000)), Say("Second reply"))
    terminal.start("pi")
    terminal.expect("seamtap $0.0000 · cloaking on")
    terminal.type("One")
    terminal.expect("seamtap $0.0450 · cloaking on")

    for command, answer in [
        ("/httpsniff summary", "$0.045000"),
        ("/httpsniff help", "Usage: /httpsniff"),
        ("/httpsniff gpt-4o pretty", "Logging only gpt-4o, as pretty JSON"),
        ("/httpsniff pretty", "Logging only gpt-4o, as compact JSON"),
        ("/httpsniff all", "Logging all models"),
        ("/httpsniff stats", "Total tokens:      11,000"),
        ("/httpsniff a b c", "expected a model"),
        ("/cloakpipe-status", "strict:"),
    ]:
        terminal.type(command)
        terminal.expect(answer)

    terminal.type("/new")
    terminal.expect("seamtap $0.0000 · cloaking on")
    (tap,) = taps(rig)
    os.kill(tap, signal.SIGKILL)
    terminal.type("Lost")
    terminal.expect("This prompt was not sent")
    terminal.expect("prompts are blocked")
    terminal.type("/reload")
    terminal.expect("cloaking on")
    terminal.type("Two")
    terminal.expect("Second reply")
    terminal.press("C-d")
    eventually(lambda: not taps(rig))
    assert len({call["session"] for call in rig.log()}) == len(rig.agent.turns) == 2
