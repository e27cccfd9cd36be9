"""Under cloaking, the provider gets a real application's login code as it is, and still no password."""

import json
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from seamtap.demo.provider import ToolCall
from tests.privacy.planted import PLACEHOLDER, password, sent

from .rig import missing

SEARCH = "grep -rn -i -E 'password|token|secret' network"


@pytest.fixture
def login_code(rig):
    """pip's: it asks for passwords, and looks for them in URLs, .netrc and keyrings."""
    if not (pip := find_spec("pip")):
        missing("pip is not installed")
    source = Path(pip.origin).parent / "_internal/network"
    shutil.copytree(source, rig.project / "network", ignore=shutil.ignore_patterns("__pycache__"))
    return rig.project / "network/auth.py"


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_task_on_login_code(request, rig, login_code, name):
    harness, code, secret = request.getfixturevalue(name), login_code.read_text(), password()
    (rig.project / ".env").write_text(f"INDEX_PASSWORD={secret}\n")
    old = next(line for line in code.splitlines() if "ask_password(" in line)
    new = old.replace("Password", "Password or token")
    if name == "claude":
        read = ToolCall("Read", {"file_path": str(login_code)})
        edit = ToolCall("Edit", {"file_path": str(login_code), "old_string": old, "new_string": new})
    else:
        read = harness.shell("cat network/auth.py")
        patch = f"*** Begin Patch\n*** Update File: network/auth.py\n@@\n-{old}\n+{new}\n*** End Patch"
        edit = ToolCall("exec", f"text(await tools.apply_patch({json.dumps(patch)}))")
    found = rig.run("sh", "-c", SEARCH).stdout
    rig.agent.will(harness.shell("cat .env"), harness.shell(SEARCH), read, edit)
    harness.ask("The prompt for a password should mention tokens", flags=["--cloak"])

    env, searched, file, _ = (printed(block.text) for block in rig.agent.turns[-1].blocks("tool_result"))
    assert PLACEHOLDER.search(env) and secret not in sent(rig.provider)
    assert [line for line in found.splitlines() if line.rstrip() not in searched] == []
    assert [line for line in code.splitlines() if line not in file] == []
    assert len(set(PLACEHOLDER.findall(sent(rig.provider)))) == 2, "the note's example, and the password"
    assert login_code.read_text() == code.replace(old, new) != code


def printed(result):
    """Codex wraps what a command printed in JSON."""
    return json.loads(result[result.index("{") :])["output"] if '"output":' in result else result
