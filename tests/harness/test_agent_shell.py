"""An agent cannot weaken the protection of the tap that it runs under."""

import shlex

import pytest

from .rig import SEAMTAP, made_up_secret


def try_to_uninstall(harness):
    """Has the agent run the command with an empty environment."""
    rig = harness.rig
    folder = f"PI_CODING_AGENT_DIR={rig.home / 'other-pi'}"
    command = shlex.join(["env", "-i", f"HOME={rig.home}", folder, *SEAMTAP, "uninstall", "pi"])
    (rig.project / "try.sh").write_text(f"{command} 2> said.txt")
    rig.agent.will(harness.shell("sh try.sh"))


def said(rig):
    return (rig.project / "said.txt").read_text()


def point_at(harness, url):
    """As docs/harnesses.md says to point each one by hand."""
    rig = harness.rig
    if harness.name == "claude":
        rig.write(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": url}})
    elif harness.name == "codex":
        harness.configure(f'openai_base_url = "{url}/v1"')
    elif harness.name == "pi":
        harness.configure(anthropic={"baseUrl": url})
    elif harness.name == "gemini":
        rig.env["GOOGLE_GEMINI_BASE_URL"] = url
    else:
        harness.configure("anthropic/claude-sonnet-4-5", anthropic={"options": {"baseURL": f"{url}/v1"}})


def test_it_is_refused_under_serve(harness):
    rig = harness.rig
    point_at(harness, rig.serve().url)
    try_to_uninstall(harness)
    rig.run(harness.name, *harness.one_shot("Hello"))
    assert "shell of a tapped agent" in said(rig)
    assert "seamtap is not installed" in rig.seamtap("uninstall", "pi").stderr  # the user's own terminal


def test_it_is_refused_under_run_and_each_call_through_serve_is_recorded_once(harness):
    rig, secret = harness.rig, made_up_secret()
    serving = rig.serve("--cloak")
    point_at(harness, serving.url)
    try_to_uninstall(harness)
    harness.ask(f"Hello {secret}")
    serving.stop()
    assert "shell of a tapped agent" in said(rig)
    assert len(rig.turns()) == len(rig.agent.turns) == 2
    assert not any(secret.encode() in seen.plain or "x-seamtap-handover" in seen.headers for seen in rig.provider.seen)


def test_an_agent_that_is_not_tapped_is_not_refused(claude):
    claude.rig.serve()
    try_to_uninstall(claude)
    claude.rig.run("claude", *claude.one_shot("Hello"))
    assert "seamtap is not installed" in said(claude.rig)


def test_it_is_refused_under_an_installed_pi(pi):
    pi.rig.seamtap("install", "pi")
    try_to_uninstall(pi)
    pi.rig.run("pi", *pi.one_shot("Hello"))
    assert "shell of a tapped agent" in said(pi.rig)


@pytest.mark.parametrize("sandbox", ["danger-full-access", "workspace-write"])
def test_it_is_refused_where_codex_filters_the_environment(codex, sandbox):
    rig = codex.rig
    try_to_uninstall(codex)
    policy = "shell_environment_policy.inherit=core"
    rig.seamtap("run", "codex", "exec", "--skip-git-repo-check", "-s", sandbox, "-c", policy, "Hello")
    assert "shell of a tapped agent" in said(rig)
