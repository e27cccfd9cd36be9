"""Reading the file or the command out of each harness's tool calls."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamtap.wire.harness.shell_actions import shell_actions
from seamtap.wire.harness.tool_actions import source_of
from seamtap.wire.model import Block

PATCH = "*** Begin Patch\n*** Add File: app.py\n+tools.run('x')\n*** End Patch"


def source(name, given):
    return source_of(Block("tool_call", {}, name=name, input=given))


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("Read", {"file_path": "/shop/.env"}, "/shop/.env"),
        ("read", {"filePath": "a.go", "limit": 9}, "a.go"),
        ("edit", {"path": "a.rs", "edits": []}, "a.rs"),
        ("run_shell_command", {"command": "cat .env"}, "$ cat .env"),
        ("exec_command", {"cmd": "cat .env"}, "$ cat .env"),
        ("local_shell", {"type": "exec", "command": ["cat", "a b"]}, "$ cat 'a b'"),
        ("shell", {"commands": ["ls", "pwd"]}, "$ ls\npwd"),
        ("Grep", {"pattern": "password", "path": "src"}, "$ grep password src"),
        ("apply_patch", PATCH, "app.py"),
        ("exec", f"const patch = {json.dumps(PATCH)};\ntext(await tools.apply_patch(patch))", "app.py"),
        ("exec", "text(await tools.exec_command({cmd: 'cat \\'a\\'', workdir: \"/x\", n: 5}))", "$ cat 'a'"),
        ("exec", "await Promise.all([tools.exec_command({cmd: `ls`}), tools.read({path: 'a'})])", "$ ls; cat a"),
        ("Agent", {"prompt": "Go"}, None),
        ("broken", '{"command": ', None),
    ],
)
def test_the_source_of_a_call(name, given, expected):
    assert source(name, given) == expected


@settings(max_examples=200, derandomize=True)
@given(st.text(st.characters(max_codepoint=0xD7FF, min_codepoint=32) | st.sampled_from("\n\t"), min_size=1))
def test_any_command_is_read_back_from_a_script(command):
    assert source("exec", f"await tools.exec_command({json.dumps({'cmd': command})})") == f"$ {command}"


@settings(max_examples=300, derandomize=True)
@given(st.lists(st.sampled_from([*"'\"`\\\n|&;<>(){}$#= :,\0", "<<E", "E", "sh -c", "sed -i", "s/", "a", "tools.x("])))
def test_no_text_is_refused(words):
    assert all(action.tool == "shell" for action in shell_actions("shell", "".join(words), str.strip))
    assert isinstance(source("exec", "".join(words)), str | None)
