"""When the home fails, calls go on unless they cannot be cloaked, nothing is deleted, and a notice says what to do."""

import os
import secrets
from pathlib import Path

import pytest

from tests.agents import Anthropic, assert_append_only
from tests.rules.conftest import calls_then_ends, python, write_hooks
from tests.running import eventually

TRIM = {"rules": [{"onToolResult": python("trim")}]}


def converse(seamtap, provider, *flags):
    """Two turns under a hook whose answers differ each time."""
    write_hooks(seamtap, "def trim(envelope): envelope['results'][0]['content'] = str(time.time())")
    provider.script = calls_then_ends("cat a")
    provider.seen.clear()
    tap, agent = seamtap.serve(provider.url, *flags, config=TRIM), Anthropic()
    for _ in range(2):
        assert agent.answer(tap, agent.ask(tap, f"Read, password={secret()}"), "output").text == "Done."
    assert_append_only(provider.seen)
    return tap


def refusal(seamtap, provider):
    provider.seen.clear()
    got = Anthropic().ask(seamtap.serve(provider.url, "--cloak"), f"password={secret()}")
    assert (got.status, provider.seen) == (451, [])
    return got.error


def secret():
    return f"Kx9{secrets.token_hex(8)}"


def mount(seamtap, commands):
    """Each later start has its own mounts, made by these commands."""
    seamtap.command = ["unshare", "-Urm", "sh", "-c", f'{commands}; exec "$@"', "sh", *seamtap.command]


def contents(seamtap):
    return {path.name: path.read_bytes() for path in seamtap.state.glob("*") if path.is_file()}


def test_a_full_disk(seamtap, provider):
    mount(seamtap, 'mount -t tmpfs -o size=8m none "$HOME"; cat /dev/zero > "$HOME/filler" 2>/dev/null')
    assert "has room" in refusal(seamtap, provider)
    tap = converse(seamtap, provider)
    eventually(lambda: "not being recorded" in tap.output)
    Path(f"/proc/{tap.process.pid}/root{seamtap.home}/filler").unlink()
    seamtap.command = [
        "nsenter",
        "-U",
        "-m",
        "--preserve-credentials",
        "-t",
        str(tap.process.pid),
        *seamtap.command[-3:],
    ]
    assert len(seamtap.calls(4)) == 4  # they were kept until there was room
    assert (tap.stop(), tap.output.count("not being recorded"), "Traceback" in tap.output) == (0, 1, False)


@pytest.mark.parametrize("is_new", [True, False], ids=["new", "used"])
def test_a_read_only_home(seamtap, provider, is_new):
    if not is_new:
        converse(seamtap, provider, "--cloak").stop()
    del seamtap.env["SEAMTAP_CACHE"]
    mount(seamtap, 'mount --bind -o ro "$HOME" "$HOME"')
    assert "writable" in refusal(seamtap, provider)
    tap = converse(seamtap, provider)
    assert (tap.stop(), "SEAMTAP_HOME" in tap.output, "Traceback" in tap.output) == (0, True, False)
    assert "report this" not in tap.output


@pytest.mark.parametrize("name", ["calls.db", "pins.db", "vault.db"])
def test_a_damaged_file(seamtap, provider, name):
    converse(seamtap, provider, "--cloak").stop()
    damaged = os.urandom(20_000)
    (seamtap.state / name).write_bytes(damaged)
    tap = converse(seamtap, provider, *([] if name == "vault.db" else ["--cloak"]))
    assert tap.stop() == 0
    assert "Move it aside" in (refusal(seamtap, provider) if name == "vault.db" else tap.output)
    assert contents(seamtap)[name] == damaged
    (seamtap.state / name).rename(seamtap.state / "aside")
    converse(seamtap, provider, "--cloak").stop()
    assert seamtap.calls(4)


@pytest.mark.parametrize("is_replaced", [False, True], ids=["lost", "another"])
def test_a_lost_key(seamtap, provider, is_replaced):
    converse(seamtap, provider, "--cloak").stop()
    before, key = contents(seamtap), seamtap.state / "key"
    key.write_text(secret()) if is_replaced else key.unlink()
    assert "Restore" in refusal(seamtap, provider)
    converse(seamtap, provider).stop()
    assert (contents(seamtap)["vault.db"], key.exists()) == (before["vault.db"], is_replaced)
    key.write_bytes(before["key"])
    converse(seamtap, provider, "--cloak")
