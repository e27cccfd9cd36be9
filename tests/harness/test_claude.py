import json
import secrets
import socket

import pytest

from .rig import SEAMTAP

FILES = [
    ".claude.json",
    ".claude/settings.json",
    "../project/.claude/settings.json",
    "../project/.claude/settings.local.json",
]


@pytest.mark.parametrize("count", range(1, len(FILES) + 1))
def test_the_base_url_that_claude_would_use_is_the_upstream(claude, count):
    rig = claude.rig
    for level, name in enumerate(FILES[:count]):
        rig.write(name, {"env": {"ANTHROPIC_BASE_URL": f"{rig.provider.url}/level{level}"}})
    rig.run("claude", *claude.one_shot("Hello"))
    claude.ask()
    direct, tapped = rig.agent.turns
    assert tapped.path == direct.path and tapped.path.startswith(f"/level{count - 1}/v1/messages")
    assert len(rig.log()) == 1


@pytest.mark.parametrize("form", ["file", "json"])
def test_the_users_settings_flag_survives(claude, form):
    rig, secret = claude.rig, secrets.token_hex(8)
    settings = {"model": "haiku", "env": {"ANTHROPIC_BASE_URL": f"{rig.provider.url}/own", "OWN": secret}}
    rig.agent.will(claude.shell("printenv OWN > own.txt; cat /proc/$PPID/cmdline > argv.txt"))
    claude.ask(args=["--settings", rig.write("own.json", settings) if form == "file" else json.dumps(settings)])

    assert rig.agent.turns[0].path.startswith("/own/v1/messages")
    assert ["haiku" in call["model"] for call in rig.log()] == [True, True]
    assert (rig.project / "own.txt").read_text().strip() == secret
    assert (secret in (rig.project / "argv.txt").read_text()) == (form == "json")
    assert not list(rig.home.glob(".seamtap/run/*"))


def test_a_subscription_login_reaches_the_provider(claude):
    rig, token = claude.rig, "-".join(["sk", "ant", "oat01", secrets.token_hex(20)])
    del rig.env["ANTHROPIC_API_KEY"]
    claude.ask(env={"CLAUDE_CODE_OAUTH_TOKEN": token})
    assert rig.agent.turns[0].headers["authorization"] == f"Bearer {token}"
    assert len(rig.log()) == 1


def test_a_company_proxy_in_the_settings_comes_after_the_tap(claude):
    rig = claude.rig
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        upstream = f"http://gateway.test:{unused.getsockname()[1]}"
        # The scripted provider plays the proxy: nothing else can reach that name.
        proxy = dict.fromkeys(["HTTPS_PROXY", "HTTP_PROXY"], rig.provider.url)
        rig.write(".claude/settings.json", {"env": {**proxy, "NO_PROXY": "intranet", "ANTHROPIC_BASE_URL": upstream}})
        claude.ask()
    assert [turn.headers["host"] for turn in rig.agent.turns] == [upstream.removeprefix("http://")]
    assert len(rig.log()) == 1


def test_background_sessions_are_refused_from_outside_and_from_inside(claude):
    rig = claude.rig
    refused = rig.seamtap("run", "claude", "--bg", "Hello", check=False)
    assert refused.returncode == 1 and "seamtap serve" in refused.stderr
    assert not rig.provider.seen

    rig.agent.will(claude.shell("claude --bg Hello"))
    claude.ask()
    assert b"is disabled" in rig.agent.turns[1].body
    assert not (rig.home / ".claude/jobs").exists()


def test_a_run_inside_a_run_is_recorded_once(claude):
    rig = claude.rig
    rig.seamtap("run", *SEAMTAP, "run", "claude", *claude.one_shot("Hello"))
    assert len(rig.agent.turns) == len(rig.log()) == 1
