"""`seamtap run` with small programs in the harness's place."""

import http.client
import json
import os
import signal
import socket
import subprocess
import sys
import time
from urllib.parse import urlsplit

import pytest

from seamtap.demo.provider import Say, ScriptedProvider
from tests.running import eventually

pytestmark = pytest.mark.skipif(os.name != "posix", reason="POSIX signals")

RUN = [sys.executable, "-m", "seamtap", "run"]

# Prints each signal's name as it comes, and ends when stdin closes.
LISTENER = """
import os, signal, sys
for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1"):
    signal.signal(getattr(signal, name), lambda number, _: os.write(1, signal.Signals(number).name.encode() + b"\\n"))
print(os.getpid(), flush=True)
sys.stdin.read()
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def start_one(*args, env=None, launcher=RUN, **options):
        env = {"HOME": str(tmp_path), "PATH": os.defpath, **(env or {})}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        argv = [*launcher, *map(str, args)]
        started.append(subprocess.Popen(argv, env=env, cwd=tmp_path, text=True, process_group=0, **pipes, **options))
        return started[-1]

    yield start_one
    for process in started:
        process.kill()
        process.wait()


def listener(start):
    launcher = start(sys.executable, "-c", LISTENER)
    harness = int(launcher.stdout.readline())
    time.sleep(0.2)
    return launcher, harness


def test_arguments_streams_and_status_are_the_harnesses(start):
    launcher = start("sh", "-c", 'cat; printf "[%s]" "$@"; exit 7', "sh", "--target", "", "--", "a b", "--help")
    out, err = launcher.communicate("typed ")
    assert (out, launcher.returncode) == ("typed [--target][][--][a b][--help]", 7)
    assert "no call was recorded" in err


def test_open_files_are_passed_on_and_sigpipe_works(start):
    reader, writer = os.pipe()
    os.write(writer, b"from a pipe\n")
    os.close(writer)
    out, err = start("sh", "-c", f"cat /dev/fd/{reader}; yes | head -1", pass_fds=[reader]).communicate()
    os.close(reader)
    assert out == "from a pipe\ny\n" and "Broken pipe" not in err


@pytest.mark.parametrize("name", ["INT", "TERM", "KILL", "SEGV"])
def test_death_by_signal_is_passed_on(start, name):
    assert start("sh", "-c", f"ulimit -c 0; kill -{name} $$").wait() == -getattr(signal, f"SIG{name}")


def test_a_program_that_cannot_start(start, tmp_path):
    (tmp_path / "notes").write_text("")
    for program, status in [("no-such-harness", 127), ("./notes", 126)]:
        launcher = start(program)
        err = launcher.communicate()[1]
        assert launcher.returncode == status and program in err and "Traceback" not in err


@pytest.mark.parametrize("send", ["kill", "killpg"])
def test_each_signal_arrives_exactly_once(start, send):
    launcher, _ = listener(start)
    for name in ("SIGINT", "SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGUSR1"):
        getattr(os, send)(launcher.pid, getattr(signal, name))
        assert launcher.stdout.readline() == f"{name}\n"
        time.sleep(0.2)
    assert launcher.communicate()[0] == ""
    assert launcher.returncode == 0


def test_nohup_holds(start):
    launcher = start("sh", "-c", "kill -HUP $$ $PPID; echo alive", launcher=["nohup", *RUN])
    assert (launcher.communicate()[0], launcher.returncode) == ("alive\n", 0)


@pytest.mark.parametrize("stopped", ["harness", "launcher", "group"])
def test_the_two_stop_and_go_on_together(start, stopped):
    launcher, harness = listener(start)
    for _ in range(2):
        os.kill({"harness": harness, "launcher": launcher.pid, "group": -launcher.pid}[stopped], signal.SIGTSTP)
        assert os.WIFSTOPPED(os.waitpid(launcher.pid, os.WUNTRACED)[1])
        os.kill(-launcher.pid if stopped == "group" else launcher.pid, signal.SIGCONT)
        os.kill(harness, signal.SIGUSR1)
        assert launcher.stdout.readline() == "SIGUSR1\n"
        time.sleep(0.2)
    launcher.communicate()
    assert launcher.returncode == 0


@pytest.mark.skipif(sys.platform != "linux", reason="names a thread by its id in /proc")
def test_a_signal_that_another_thread_takes_is_passed_on(start):
    launcher, _ = listener(start)
    threads = eventually(lambda: {int(each) for each in os.listdir(f"/proc/{launcher.pid}/task")} - {launcher.pid})
    os.kill(min(threads), signal.SIGUSR1)  # Linux prefers the thread that is named
    assert launcher.stdout.readline() == "SIGUSR1\n"


def test_kill_9_ends_the_harness_and_removes_the_copy_of_its_settings(start, tmp_path):
    (tmp_path / "own.json").write_text("{}")
    (tmp_path / "claude").write_text('#!/bin/sh\necho "$2"\nexec sleep 60\n')
    (tmp_path / "claude").chmod(0o700)
    launcher = start("./claude", "--settings", "own.json")
    copy = launcher.stdout.readline().strip()
    assert os.stat(copy).st_mode & 0o777 == 0o600
    time.sleep(0.2)
    launcher.kill()
    launcher.communicate(timeout=10)
    time.sleep(0.2)
    assert not os.path.exists(copy)


def test_notices_wait_until_the_harness_has_ended(start, tmp_path):
    (tmp_path / "taken").write_text("")  # a file where the state folder should be
    program = """
import anthropic, sys, time
anthropic.Anthropic().messages.create(model="m", max_tokens=9, messages=[{"role": "user", "content": "Hi"}])
time.sleep(2)
print("last words", file=sys.stderr)
"""
    with ScriptedProvider(lambda seen: Say("Hello")).in_thread() as provider:
        env = {"SEAMTAP_HOME": str(tmp_path / "taken"), "ANTHROPIC_BASE_URL": provider.url, "ANTHROPIC_API_KEY": "x"}
        launcher = start(sys.executable, "-c", program, env=env)
        err = launcher.communicate()[1]
    assert err.startswith("last words\nseamtap: ") and "Traceback" not in err
    assert launcher.returncode == 0


def test_the_official_sdks_are_tapped_each_to_its_own_upstream(start):
    program = """
import anthropic, openai
from google import genai
hello = [{"role": "user", "content": "Hi"}]
print(anthropic.Anthropic(api_key="x").messages.create(model="m", max_tokens=9, messages=hello).content[0].text)
print(openai.OpenAI(api_key="x").chat.completions.create(model="m", messages=hello).choices[0].message.content)
with genai.Client(api_key="x") as client:
    print(client.models.generate_content(model="m", contents="Hi").text)
"""
    with ScriptedProvider(lambda seen: Say(seen.path)).in_thread() as provider:
        env = {
            "ANTHROPIC_BASE_URL": f"{provider.url}/a/",
            "OPENAI_BASE_URL": f"{provider.url}/o/v1",
            "GOOGLE_GEMINI_BASE_URL": f"{provider.url}/g",
        }
        out, err = start(sys.executable, "-c", program, env=env).communicate()
        direct = start("-c", program, launcher=[sys.executable], env=env).communicate()[0]
    assert out == direct, err
    assert [path[:5] for path in out.split()] == ["/a/v1", "/o/v1", "/g/v1"]
    log = start("log", "--json", launcher=RUN[:-1]).communicate()[0]
    assert [json.loads(line)["protocol"] for line in log.splitlines()] == ["anthropic", "openai", "gemini"]


def test_what_cannot_be_tapped_is_named_before_the_start(start, tmp_path):
    (tmp_path / "claude").write_text("#!/bin/sh\necho started >&2\n")
    (tmp_path / "claude").chmod(0o700)
    err = start("./claude", env={"CLAUDE_CODE_USE_BEDROCK": "1"}).communicate()[1]
    assert err.index("Amazon Bedrock") < err.index("started") < err.index("no call was recorded")


def test_a_ctrl_c_after_the_harness_has_ended_leaves_its_status(start):
    launcher = start("sh", "-c", "exit 7")
    assert "no call was recorded" in launcher.stderr.readline()
    while launcher.poll() is None:
        launcher.send_signal(signal.SIGINT)
    assert launcher.returncode == 7


def test_under_cloaking_a_launch_that_would_bypass_the_tap_does_not_start(start, tmp_path):
    (tmp_path / "claude").write_text("#!/bin/sh\necho started\n")
    (tmp_path / "claude").chmod(0o700)
    launcher = start("--cloak", "./claude", env={"CLAUDE_CODE_USE_BEDROCK": "1"})
    out, err = launcher.communicate()
    assert (out, launcher.returncode) == ("", 1) and "Amazon Bedrock" in err


def test_view_serves_the_viewer_for_as_long_as_the_run(start):
    launcher = start("--view", "cat", env={"BROWSER": "true"})
    link = urlsplit(launcher.stderr.readline().split()[-1])
    viewer = http.client.HTTPConnection(link.netloc, timeout=30)
    viewer.request("GET", link.path)
    assert viewer.getresponse().status in (200, 302, 303)
    viewer.close()
    launcher.communicate()

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex((link.hostname, link.port))

    eventually(is_closed)
