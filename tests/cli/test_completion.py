import subprocess

import pytest

from tests.harness.rig import require


@pytest.mark.parametrize(
    ("typed", "offered"),
    [("su", "summary"), ("export --format ha", "har"), ("cloak ver", "verify"), ("serve --config con", "config.json")],
)
def test_bash_completes_commands_choices_and_files(seamtap, typed, offered):
    require("bash")
    seamtap.write_config({})
    words = f"seamtap {typed}"
    ask = f'COMP_WORDS=({words}); COMP_CWORD={len(typed.split())}; _shtab_seamtap; echo "${{COMPREPLY[@]}}"'
    script = f"{seamtap.run('completion', 'bash').stdout}\n{ask}"
    result = subprocess.run(["bash"], input=script, env=seamtap.env, cwd=seamtap.cwd, capture_output=True, text=True)
    assert result.stdout.split() == [offered]


@pytest.mark.parametrize("shell", ["zsh", "fish", "powershell"])
def test_other_shells_get_a_script_with_every_command(seamtap, shell):
    script = seamtap.run("completion", shell).stdout
    assert all(command in script for command in ("replay", "summary", "uninstall"))
