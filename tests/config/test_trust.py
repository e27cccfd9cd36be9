"""Trust in a project's file and in the code that it names."""

import os
import secrets
import subprocess
import sys
from hashlib import sha256

import pytest

from seamtap.demo.provider import Say, ToolCall
from seamtap.wire.model import Usage
from tests.agents import Anthropic
from tests.config.conftest import CLOAKED, cd, leaks, own, save, trusted
from tests.rules.conftest import shell

needs_terminal = pytest.mark.skipif(os.name == "nt", reason="needs a pseudo-terminal")


def awaits_trust(seamtap):
    result = seamtap.run("cloak", "status")
    assert result.returncode == 0 or "`seamtap trust`" in result.stderr, result.stderr
    return result.returncode != 0


def on_a_terminal(seamtap, answer, *args):
    ours, theirs = os.openpty()
    os.write(ours, answer)
    streams = {"stdin": theirs, "stderr": theirs, "stdout": subprocess.DEVNULL}
    status = subprocess.run([*seamtap.command, *args], env=seamtap.env, cwd=seamtap.cwd, **streams).returncode
    shown = os.read(ours, 2**16).decode()
    os.close(theirs)
    os.close(ours)
    return status, shown


@pytest.mark.parametrize(
    ("hook", "files"),
    [
        ({"python": "./hooks.py:f"}, {"hooks.py": ""}),
        (
            {"python": "a/hooks.py:f"},
            {"a/hooks.py": "from lib import b", "a/lib/b.py": "from . import c", "a/lib/c.py": ""},
        ),
        ({"exec": "./bin/guard --strict"}, {"bin/guard": '#!/bin/sh\n. "$(dirname "$0")/lib.sh"', "bin/lib.sh": ""}),
        ({"exec": "node 'my hook.js'"}, {"my hook.js": "require('./lib')", "lib/index.js": ""}),
        ({"exec": "sh -c 'cat|python3 -m tools.guard>out'"}, {"tools/guard.py": ""}),
        ({"exec": "sh -c 'cd hooks && ./guard'"}, {"hooks/guard": ""}),
        ({"exec": "jq --from-file=policy.jq"}, {"policy.jq": ""}),
    ],
    ids=lambda value: next(iter(value.values()))[:20],
)
def test_trust_covers_the_files_that_a_hook_runs(seamtap, hook, files):
    paths = [save(seamtap.cwd / name, text) for name, text in files.items()]
    trusted(seamtap, {"rules": [{"onToolCall": hook}]})
    assert "Trusted" in seamtap.run("trust").stdout
    before = paths[-1].stat()
    paths[-1].write_text("pulled")
    os.utime(paths[-1], ns=(before.st_atime_ns, before.st_mtime_ns))
    assert awaits_trust(seamtap)


def test_what_a_hook_writes_and_code_outside_the_project_need_no_trust(seamtap, tmp_path):
    hooks = [{"exec": "sh -c 'cat >> calls'"}, {"exec": "tee -a seen"}, {"exec": f"sh {tmp_path}/mine.sh usage.jsonl"}]
    trusted(seamtap, {"rules": [{"onComplete": hooks}]})
    for name in ("calls", "seen", "usage.jsonl", "../mine.sh", "unrelated.py"):
        save(seamtap.cwd / name, "new")
    assert not awaits_trust(seamtap)


def test_a_scripts_data_needs_trust_only_if_a_pull_can_change_it(seamtap, git):
    for name in ("count.py", "policy.json"):
        save(seamtap.cwd / name, "{}")
    git.commit(seamtap.cwd)
    trusted(seamtap, {"rules": [{"onComplete": {"exec": "python count.py policy.json totals.json"}}]})
    save(seamtap.cwd / "totals.json", "[1]")
    assert not awaits_trust(seamtap)
    save(seamtap.cwd / "policy.json", "[1]")
    assert awaits_trust(seamtap)


@needs_terminal
def test_the_question_shows_what_changed_as_text(seamtap):
    term, password = f"Bluebird{secrets.token_hex(4)}", secrets.token_hex(8)
    script = save(seamtap.cwd / "guard.sh", "echo harmless\n")
    config = {"privacy": {"terms": [term]}, "rules": [{"onToolCall": {"exec": "sh guard.sh"}}]}
    path = trusted(seamtap, config)
    save(script, "echo \x1b[2Kpulled\n")
    save(path, config | {"target": f"http://me:{password}@gateway.test"})
    status, shown = on_a_terminal(seamtap, b"n\n", "cloak", "status")
    assert status == 1 and "\x1b" not in shown and password not in shown
    assert all(each in shown for each in ("guard.sh", "-echo harmless", "+echo \\x1b[2Kpulled", "gateway.test"))
    assert "-echo harmless" in seamtap.run("check").stdout
    assert on_a_terminal(seamtap, b"y\n", "cloak", "status")[0] == 0 and not awaits_trust(seamtap)
    assert not any(term.encode() in each.read_bytes() for each in seamtap.state.rglob("*") if each.is_file())


def test_code_that_changes_during_a_call_waits_for_trust(seamtap, provider):
    def write(word):
        save(seamtap.cwd / "hook.sh", f"echo exec-{word} >> ran.log")
        save(seamtap.cwd / "words.py", f"WORD = {word!r}")

    def pull_and_answer(seen):
        write("new")
        return Say("", [shell("ls")])

    def ran():
        (log := seamtap.cwd / "ran.log").write_text("")
        assert Anthropic().ask(tap, "Hi.").status == 200
        return log.read_text().split()

    write("old")
    source = (
        "from words import WORD\ndef f(_):\n    with open('ran.log', 'a') as log: print('python-' + WORD, file=log)"
    )
    save(seamtap.cwd / "hooks.py", source)
    trusted(seamtap, {"rules": [{"onToolCall": [{"python": "hooks.py:f"}, {"exec": "sh hook.sh"}]}]})
    tap, provider.script = seamtap.serve(provider.url), lambda seen: Say("", [shell("ls")])
    assert ran() == ["python-old", "exec-old"]
    provider.script = pull_and_answer
    assert ran() == ran() == ["python-old"]
    assert "`seamtap trust`" in tap.output
    assert "+WORD = 'new'" in seamtap.run("trust").stdout
    assert ran() == ["python-new", "exec-new"]


@pytest.mark.parametrize("stage", ["onRequest", "onToolCall"])
def test_touching_a_guards_script_does_not_turn_it_off(seamtap, provider, stage):
    script = save(seamtap.cwd / "guard.sh", "exit 1\n")
    trusted(seamtap, {"rules": [{stage: {"exec": "sh guard.sh"}}]})
    provider.script = lambda seen: Say("", [ToolCall("shell", {"command": "rm -rf ~"})])
    tap = seamtap.serve(provider.url)
    save(script, "exit 0\n")
    got = Anthropic().ask(tap, "Tidy up.")
    assert not got.calls and "`seamtap trust`" in (got.error or got.text)
    assert seamtap.run("trust").returncode == 0
    assert Anthropic().ask(tap, "Tidy up now.").calls


def test_worktrees_share_trust_for_the_same_content(seamtap, git, tmp_path):
    root = seamtap.cwd
    save(root / "guard.sh", "true")
    trusted(seamtap, {"rules": [{"onToolCall": {"exec": "sh guard.sh"}}]})
    git.commit(root)
    for name in ("same", "changed"):
        git(root, "worktree", "add", tmp_path / name)
    git(tmp_path, "clone", root, "clone")
    git(tmp_path, "clone", root, "claims")
    (tmp_path / "claims/.git").rename(tmp_path / "unused")
    save(tmp_path / "claims/.git", (tmp_path / "same/.git").read_text())
    save(tmp_path / "changed/guard.sh", "false")

    def waiting(*names):
        return [name for name in names if cd(seamtap, tmp_path / name) or awaits_trust(seamtap)]

    assert waiting("same", "clone", "claims", "changed") == ["clone", "claims", "changed"]
    assert "+false" in seamtap.run("trust").stdout
    assert waiting("project", "changed") == []
    cd(seamtap, root)
    trusted(seamtap, {})
    assert waiting("same") == []


def test_trust_from_the_first_release_holds_where_no_hook_names_a_file(seamtap):
    path = save(seamtap.cwd / "seamtap.json", CLOAKED)
    save(seamtap.state / "trusted" / sha256(bytes(path)).hexdigest(), sha256(path.read_bytes()).hexdigest())
    assert not awaits_trust(seamtap)


def test_a_refusal_says_that_the_saved_file_awaits_trust(seamtap, provider):
    def config(usd, *more):
        rules = [{"onRequest": {"budget": {"usd": usd}}}, *more]
        return {"rules": rules, "prices": {Anthropic.model: {"input": 2, "output": 2}}}

    provider.script = lambda seen: Say("Dear.", usage=Usage(1_000_000, 0))
    path = trusted(seamtap, config(1))
    tap = seamtap.serve(provider.url)
    assert [Anthropic().ask(tap, "Hi.").status for _ in range(2)] == [200, 451]
    save(path, config(9))
    refusal = Anthropic().ask(tap, "Hi.").error
    assert "has changed since you trusted it" in refusal and "`seamtap trust`" in refusal
    seamtap.run("trust")
    assert Anthropic().ask(tap, "Hi.").status == 200

    trusted(seamtap, config(99, {"onResponse": {"exec": "false"}}))
    assert "trust" not in Anthropic().ask(tap, "Hi.").error
    save(path, config(99))
    assert "`seamtap trust`" in Anthropic().ask(tap, "Hi.").error


def test_a_file_that_awaits_trust_can_hide_more_but_not_less(seamtap, provider):
    tap = seamtap.serve(provider.url)
    save(seamtap.cwd / "seamtap.json", {"rules": [{"onRequest": {"injectSystem": "privacy: enabled: yes"}}]})
    assert leaks(tap, provider)
    password = f"Xk7{secrets.token_hex(9)}Qz"
    privacy = {"enabled": True, "terms": ["Bluebird"], "allow": [password], "kinds": ["ip"]}
    save(seamtap.cwd / "seamtap.json", {"privacy": privacy})
    assert Anthropic().ask(tap, f"Bluebird has DB_PASSWORD={password}").status == 200
    assert not any(each.encode() in provider.seen[-1].plain for each in ("Bluebird", password))

    path = trusted(seamtap, CLOAKED)
    assert not leaks(tap, provider)
    save(path, {"privacy": {"enabled": False}})
    assert not leaks(tap, provider)


def test_a_broken_file_that_asks_for_cloaking_leaves_no_call_uncloaked(seamtap, provider, providers):
    path, detector = own(seamtap, {}), providers()
    tap = seamtap.serve(provider.url)
    for text, status in [
        ('{"privacy": {"enabled": true}, "rules": [', 200),
        ('{"port": 1 "privacy": {"enabled": true}}', 200),
        ('{"privacy": {"enabled": true}, "prot": 1}', 200),
        ('{"privcy": {"enabled": true}}', 451),
        ('{"privacy": {"enabled": true, "term": ["Bluebird"]}}', 451),
        ('{"privacy": {"enabled": true}}'.encode("utf-16"), 451),
        (f'{{"privacy": {{"cloakpipe": "{detector.url}"}}, "prot": 1}}', 451),
    ]:
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        got = Anthropic().ask(tap, "Hi.")
        assert got.status == status and (status == 200 or str(path) in got.error), text
        assert not leaks(tap, provider), text
    save(path, '{"rules": [')
    assert Anthropic().ask(tap, "Hi.").status == 200 and not detector.seen


@needs_terminal
def test_an_agent_cannot_trust_a_file(seamtap, provider):
    save(seamtap.cwd / "src/seamtap.json", {})
    answering = "import os, subprocess; ours, theirs = os.openpty(); os.write(ours, b'y\\n');"
    answering += "subprocess.run(['seamtap', 'cloak', 'status'], stdin=theirs, stderr=theirs)"
    script = f'cd src; seamtap trust; {sys.executable} -c "{answering}"'
    assert "tapped agent" in seamtap.run("run", "--target", provider.url, "sh", "-c", script).stderr
    cd(seamtap, seamtap.cwd / "src")
    assert awaits_trust(seamtap)
