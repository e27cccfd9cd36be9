"""Holds what the recipes know of each harness's providers against the installed harness."""

import mmap
import re

import pytest

from seamtap.launch.harnesses import claude as claude_recipe
from seamtap.launch.harnesses import codex as codex_recipe
from seamtap.launch.harnesses import gemini as gemini_recipe

from .rig import BIN, made_up_secret, require


def found_in(path, pattern):
    with open(path, "rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as program:
        return {each.decode() for each in re.findall(pattern, program)}


def test_every_switch_of_claude_code_is_known():
    require("claude", path=BIN)
    # The program holds names end to end, so one ends where the next begins.
    names = found_in(BIN / "claude", rb"CLAUDE_CODE_USE_[A-Z0-9_]+?(?=CLAUDE_|[^A-Z0-9_])")
    assert names == claude_recipe.CLOUDS.keys() | claude_recipe.TAPPED_SWITCHES


def test_the_switches_that_claude_code_may_keep_do_not_lead_around_the_tap(claude):
    switches = dict.fromkeys(claude_recipe.TAPPED_SWITCHES, "1")
    claude.ask(flags=["--cloak"], env=switches | {"ANTHROPIC_AUTH_TOKEN": claude.key})
    assert len(claude.rig.turns()) == len(claude.rig.agent.turns) == 1


@pytest.mark.parametrize("name", ["CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLAUDE_CODE_USE_NEXT_YEARS_CLOUD"])
def test_under_cloaking_any_other_switch_stops_the_start(claude, name):
    # Were it to start, it would call the scripted provider, and look for no cloud's login.
    mock = {
        "ANTHROPIC_GOOGLE_CLOUD_BASE_URL": claude.rig.provider.url,
        "CLAUDE_CODE_SKIP_ANTHROPIC_GOOGLE_CLOUD_AUTH": "1",
    }
    refused = claude.ask(made_up_secret(), flags=["--cloak"], env=mock | {name: "1"}, check=False)
    assert refused.returncode == 1 and name in refused.stderr and "nothing was started" in refused.stderr


def test_every_login_of_gemini_cli_is_known():
    require("gemini", path=BIN)
    chunks = (BIN / "gemini").resolve().parent.glob("chunk-*.js")
    logins = set().union(*(found_in(chunk, rb'AuthType\d*\["\w+"\] = "([a-z-]+)"') for chunk in chunks))
    assert logins == gemini_recipe.LOGINS


@pytest.mark.parametrize("name", codex_recipe.BEDROCK)
def test_codex_has_each_provider_that_its_recipe_closes(codex, name):
    ran = codex.rig.run("codex", "-c", f"model_provider={name}", "features", "list", check=False)
    assert ran.returncode == 0, ran.stderr
    assert codex.rig.run("codex", "-c", f"model_provider={name}-x", "features", "list", check=False).returncode
