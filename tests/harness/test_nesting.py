"""One harness, started from another's shell."""

import shlex

import pytest

from .rig import made_up_secret


@pytest.mark.parametrize(
    ("outer", "inner"), [("pi", "claude"), ("codex", "gemini"), ("gemini", "opencode"), ("claude", "pi")]
)
def test_the_inner_harness_is_tapped_and_cloaked_too(request, outer, inner):
    outer, inner = request.getfixturevalue(outer), request.getfixturevalue(inner)
    rig, secret = outer.rig, made_up_secret()
    rig.seamtap("install", "pi", "--no-cloak")
    command = shlex.join(["env", f"PATH={rig.env['PATH']}", inner.name, *inner.one_shot(secret)])  # past a login shell
    (rig.project / "inner.sh").write_text(f"{command} < /dev/null")
    rig.agent.will(outer.shell("sh inner.sh"))
    outer.ask(flags=["--cloak"])
    assert [call["client"] for call in rig.turns()] == [outer.client, inner.client, outer.client]
    assert not any(secret.encode() in seen.plain for seen in rig.provider.seen)


def test_a_pi_that_is_to_be_cloaked_does_not_join_a_tap_that_is_not(claude, pi):
    rig, secret = pi.rig, made_up_secret()
    rig.seamtap("install", "pi")
    (rig.project / "inner.sh").write_text(f"pi -p {secret} < /dev/null")
    rig.agent.will(claude.shell("sh inner.sh"))
    claude.ask()
    assert [call["client"] for call in rig.turns()] == ["claude-code", "pi", "claude-code"]
    assert secret.encode() not in rig.agent.turns[1].plain
