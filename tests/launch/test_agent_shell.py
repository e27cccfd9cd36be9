"""Commands that weaken protection, below any program that seamtap has launched."""

import json
import shlex

import pytest

from tests.running import Seamtap

UNSET = ["env", "-u", "SEAMTAP_CONTROL", "-u", "SEAMTAP_RUN"]


@pytest.fixture
def user(tmp_path):
    with Seamtap(tmp_path) as seamtap:
        yield seamtap


def below(user, flags, *command):
    """An agent has a shell only once its tap has answered, so this waits for that."""
    wait = 'until ls "$HOME"/.seamtap/taps/*.json > /dev/null 2>&1; do sleep 0.05; done'
    return user.run("run", *flags, "sh", "-c", f"{wait}; {shlex.join(command)}")


@pytest.mark.parametrize(
    "command", ["uninstall pi", "install pi --no-cloak", "run --no-cloak true", "attach --no-cloak"]
)
def test_it_is_refused_with_the_variables_unset(user, command):
    refused = below(user, [], *UNSET, *user.command, *command.split())
    assert refused.returncode == 1 and "shell of a tapped agent" in refused.stderr
    assert user.run(*command.split()).returncode == 0


@pytest.mark.parametrize("prefix", [[], UNSET])
@pytest.mark.parametrize("outer", ["flag", "config", "neither"])
def test_a_run_inside_a_cloaked_run_is_cloaked(user, prefix, outer):
    flags = {"flag": ["--cloak"], "config": ["--config", user.write_config({"privacy": {"enabled": True}})]}
    inner = below(user, flags.get(outer, []), *prefix, *user.command, "run", "printenv", "SEAMTAP_CONTROL")
    assert json.loads(inner.stdout)["cloaks"] is (outer != "neither")
