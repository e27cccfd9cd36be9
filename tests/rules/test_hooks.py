"""The contract that all three transports share."""

import json
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.agents import Anthropic, Chat
from tests.rules.conftest import notes, program, python, shown, write_hooks
from tests.running import eventually
from tests.sockets import RawProvider

HOOKS = """
    def raises(envelope): 1 / 0
    def wrong_shape(envelope): return ["a list"]
    def hangs(envelope): time.sleep(60)
    def exits(envelope): os._exit(3)
    def blocks(envelope): raise seamtap.Block("Not today.")
    async def renames(envelope):
        await asyncio.sleep(0)
        print("a hook may print")
        envelope["body"]["model"] = "renamed"
"""


def is_running(pid):
    try:
        os.kill(pid, 0)
        with open(f"/proc/{pid}/stat") as status:
            return status.read().split()[2] != "Z"
    except OSError:
        return False


def test_each_way_of_failing_lets_the_call_go_on_and_is_counted(seamtap, tap_with, provider):
    with RawProvider(lambda call: call.reply(b"<html>")) as service, RawProvider() as gone:
        gone.shutdown()
        gone.server_close()
        failing = [
            program("print('{broken')"),
            program("print(7)"),
            program("import time; time.sleep(60)", timeoutMs=200),
            program("import os; os.kill(os.getpid(), 9)"),
            {"exec": "./no-such-program"},
            {"http": service.url},
            {"http": gone.url},
            {"python": "./missing.py:f"},
            *map(python, ("no_such_function", "raises", "wrong_shape", "exits")),
            python("hangs", timeoutMs=1500),
        ]
        tap = tap_with({"onRequest": [*failing, program("pass"), python("renames")]}, hooks=HOOKS)
        assert Anthropic().ask(tap, "Hi.").text == "Hello."
    assert provider.seen[0].model == "renamed"
    record = shown(seamtap, tap)
    for words in ("longer than 200 ms", "ZeroDivisionError at hooks.py", "cannot be started", "no function"):
        assert words in record
    assert json.loads(seamtap.run("summary", "--json").stdout)["hook_failures"] == len(failing)
    assert "Traceback" not in tap.output


@pytest.mark.parametrize("transport", ["exec", "http", "python", "answer"])
def test_a_hook_blocks_with_its_message(tap_with, provider, transport):
    with RawProvider(lambda call: call.reply(b"Not today.", status=403)) as service:
        hook = {
            "exec": program("import sys; sys.exit('Not today.')"),
            "http": {"http": service.url},
            "python": python("blocks"),
            "answer": program("import json; print(json.dumps({'block': 'Not today.'}))"),
        }[transport]
        got = Chat().ask(tap_with({"onRequest": hook}, hooks=HOOKS), "Hi.")
    assert (got.status, got.error, provider.seen) == (400, "seamtap: this call was blocked by rules[0]: Not today.", [])


def test_a_program_is_found_beside_the_config_and_run_without_a_shell(seamtap, provider, tmp_path):
    folder = tmp_path / "my rules"
    folder.mkdir()
    script = folder / "hook.py"
    source = "e = json.load(sys.stdin); e['body']['model'] = sys.argv[1]; print(json.dumps(e))"
    script.write_text(f"#!{sys.executable}\nimport json, sys\n{source}")
    script.chmod(0o755)
    (folder / "pify.json").write_text(json.dumps({"rules": [{"onRequest": [{"exec": "./hook.py '$HOME; x'"}]}]}))
    Chat().ask(seamtap.serve(provider.url, "--config", folder / "pify.json"), "Hi.")
    assert provider.seen[0].model == "$HOME; x"


def test_a_service_is_posted_the_envelope(tap_with, provider):
    def rename(call):
        envelope = json.loads(call.body)
        call.reply(json.dumps(envelope | {"body": envelope["body"] | {"model": call.path}}).encode())

    with RawProvider(rename) as service:
        Chat().ask(tap_with({"onRequest": {"http": f"{service.url}/hook?a=1"}}), "Hi.")
    assert provider.seen[0].model == "/hook?a=1"


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("transport", ["exec", "python"])
def test_a_hook_that_times_out_dies_with_its_children(seamtap, tap_with, transport):
    hooks = """
        import subprocess
        def spawn(envelope=None):
            note([os.getpid(), subprocess.Popen(["sleep", "60"]).pid])
            time.sleep(60)
        if __name__ == "__main__": spawn()
    """
    hook = python("spawn") if transport == "python" else {"exec": f"{sys.executable} hooks.py"}
    tap = tap_with({"onRequest": hook | {"timeoutMs": 3000}}, hooks=hooks)
    assert Chat().ask(tap, "Hi.").text == "Hello."
    (pids,) = notes(seamtap)
    eventually(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_a_function_that_hangs_stalls_no_other_call(seamtap, tap_with, kind):
    hooks = f"""
        {kind} wait(envelope):
            if envelope["protocol"] == "anthropic":
                note("waiting")
                while not os.path.exists("go"): time.sleep(0.01)
    """
    tap = tap_with({"onRequest": python("wait", timeoutMs=60_000)}, hooks=hooks)
    with ThreadPoolExecutor() as threads:
        slow = threads.submit(Anthropic().ask, tap, "Hi.")
        eventually(lambda: notes(seamtap))
        assert (Chat().ask(tap, "Hi.").text, slow.done()) == ("Hello.", False)
        (seamtap.cwd / "go").touch()
        assert slow.result().text == "Hello."


def test_a_function_stays_loaded_until_its_file_is_saved(seamtap, tap_with, provider):
    hooks = """
        calls = []
        def count(envelope):
            calls.append(1)
            envelope["body"]["model"] = f"{WORD}-{len(calls)}"
    """
    tap = tap_with({"onRequest": python("count")}, hooks=hooks.replace("{WORD}", "old"))
    for _ in range(2):
        Chat().ask(tap, "Hi.")
    write_hooks(seamtap, hooks.replace("{WORD}", "newer"))
    Chat().ask(tap, "Hi.")
    assert [seen.model for seen in provider.seen] == ["old-1", "old-2", "newer-1"]


def test_on_complete_follows_the_reply_and_never_delays_it(seamtap, tap_with, agent):
    release, envelopes = threading.Event(), []

    def take(call):
        envelopes.append(json.loads(call.body))
        release.wait(20)
        call.reply(b"full", status=507)

    with RawProvider(take) as service:
        tap = tap_with({"onComplete": {"http": service.url}})
        agent.headers[agent.key_header] = "made-up-key"
        started = time.monotonic()
        assert agent.ask(tap, "Hi.").text == "Hello."
        assert time.monotonic() - started < 19
        (envelope,) = eventually(lambda: envelopes)
        release.set()
        tap.stop()
    assert (envelope["status"], envelope["protocol"], envelope["request"]["url"]) == (200, agent.protocol, agent.path)
    assert "Hello." in json.dumps(envelope["response"]["body"])
    assert envelope["timingMs"] > 0 < envelope["usage"]["input"]
    assert "made-up-key" not in json.dumps(envelope)
    assert json.loads(seamtap.run("summary", "--json").stdout)["hook_failures"] == 1
