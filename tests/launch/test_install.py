"""`seamtap install pi`, and the tap that pi's extension starts."""

import json
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

import pytest


def test_install_and_uninstall_can_be_run_twice_and_leave_the_rest(seamtap):
    folder = seamtap.home / "own folder"
    env = {"PI_CODING_AGENT_DIR": "~/own folder"}
    (folder / "extensions").mkdir(parents=True)
    (folder / "extensions/mine.ts").write_text("")
    path = Path(seamtap.run("install", "pi", "--print-path", env=env).stdout.strip())
    assert (path / "package.json").is_file() and not (folder / "extensions/seamtap").exists()

    for flags, said in ((["--no-cloak"], "cloaking is off"), ([], "cloaking is on")):
        assert said in seamtap.run("install", "pi", *flags, env=env).stderr
        assert (folder / "extensions/seamtap").resolve() == path.resolve()
    assert [seamtap.run("uninstall", "pi", env=env).returncode for _ in range(2)] == [0, 0]
    assert sorted(each.name for each in folder.rglob("*")) == ["extensions", "mine.ts"]
    assert (path / "package.json").is_file() and not (seamtap.home / ".pi").exists()


def test_a_folder_of_the_users_is_neither_replaced_nor_removed(seamtap):
    theirs = seamtap.home / ".pi/agent/extensions/seamtap"
    theirs.mkdir(parents=True)
    refused = seamtap.run("install", "pi")
    assert refused.returncode == 1 and "Move it away" in refused.stderr
    assert seamtap.run("uninstall", "pi").returncode == 0 and theirs.is_dir()


def test_a_folder_that_cannot_be_made(seamtap):
    (seamtap.home / ".pi").write_text("")
    refused = seamtap.run("install", "pi")
    assert refused.returncode == 1 and "cannot link" in refused.stderr and "Traceback" not in refused.stderr


@pytest.fixture
def ask(seamtap):
    command = [sys.executable, "-m", "seamtap", "attach", "--cloak"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=seamtap.env, cwd=seamtap.cwd, **pipes) as process:
        tap = json.loads(json.loads(process.stdout.readline())["SEAMTAP_CONTROL"])
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

        def ask_once(action, token=tap["token"], **question):
            body, headers = json.dumps({"client": "pi", **question}).encode(), {"authorization": f"Bearer {token}"}
            try:
                response = opener.open(urllib.request.Request(f"{tap['url']}/-/seamtap/{action}", body, headers))
            except urllib.error.HTTPError as error:
                response = error
            with response:
                return response.status, json.load(response)

        yield ask_once
    assert process.returncode == 0


def test_every_question_needs_the_token(ask):
    for action in ("provider", "route", "hide", "status", "sniff", "privacy", "unknown"):
        assert [ask(action, token)[0] for token in ("", "0" * 32, "é")] == [401] * 3
    assert ask("unknown")[0] == 404
    assert ask("hide", text=7)[0] == ask("route", url="file:///v1/messages")[0] == 400


def test_hiding_keeps_all_else_and_is_stable(ask):
    hidden = ask("hide", text="\ud83d ü\r\nWrite to ada@lovelace.dev.")[1]["text"]
    assert hidden.startswith("\ud83d ü\r\nWrite to PII_EMAIL_") and hidden.endswith(".")
    assert ask("hide", text=hidden)[1]["text"] == hidden


def test_a_route_keeps_the_calls_own_part_of_the_url(ask):
    for base, own in [
        ("http://127.0.0.1:9/messages/api", "/v1/chat/completions"),
        ("http://127.0.0.1:9/openai/deployments/mine", "/chat/completions?api-version=1"),
        ("http://[::1]:9/v1/projects/p/locations/l/publishers/google", "/models/m:streamGenerateContent?alt=sse"),
    ]:
        assert "/" + ask("route", url=base + own)[1]["path"].split("/", 2)[2] == own
    assert ask("route", url="http://127.0.0.1:9/oauth/token") == (200, {})
    assert "cannot be tapped" in ask("route", url="http://127.0.0.1:9/model/m/converse-stream")[1]["error"]
