"""What `cloak add` takes from files and pipes, and what `cloak scan` reads in a folder."""

import base64
import json
import os
from contextlib import suppress

import pytest

from seamtap.store.vault import Vault

from .planted import letters, password, private_key

A, B = password(), password()
PADDED = base64.b64encode(bytes(range(200, 216))).decode()
INPUTS = {
    ".env": (f"# ours\nexport FIRST={A}\nPORT=80\nNOTE=heron-blue\nEMPTY=\n", {A, "heron-blue"}),
    "a.ini": (f"[prod]\nkey = {A} ; live\n\n[dev]\nkey = {B}\n", {A, B}),
    "a.toml": (f"[prod]\nkey = \"{A}\"\nport = 5432\n[dev]\nkey = '{B}'  # old\n", {A, B}),
    "a.yaml": (f"db:\n  image: postgres\n  password: heron-blue7\n  other: {B}\n", {"heron-blue7", B}),
    "a.json": (json.dumps({"user": "ada", "password": "heron-blue7", "other": B}), {"heron-blue7", B}),
    "a.csv": (f"user,password\nada,heron-blue7\n\nbob,{B}\n", {"heron-blue7", B}),
    "padded": (PADDED + "\n", {PADDED}),
    "padded once": (PADDED[:19] + "=", {PADDED[:19] + "="}),
    "list": (f"{A}\nhunter=22\n#hash-first\ntwo words\n", {A, "hunter=22", "#hash-first", "two words"}),
}


@pytest.mark.parametrize("is_piped", [False, True], ids=["named", "piped"])
@pytest.mark.parametrize("name", INPUTS)
def test_add_takes_each_value_and_prints_none(seamtap, monkeypatch, name, is_piped):
    text, values = INPUTS[name]
    (seamtap.cwd / name).write_text(text)
    result = seamtap.run("cloak", "add", input=text) if is_piped else seamtap.run("cloak", "add", name)
    assert result.returncode == 0 and not any(value[:6] in result.stdout + result.stderr for value in values)
    monkeypatch.setenv("SEAMTAP_HOME", str(seamtap.state))
    with Vault().reading() as vault:
        assert {each.value for each in vault.entries_since(0) if each.added} == values


def test_add_takes_a_private_key_without_its_frame(seamtap):
    key, lines = private_key()
    seamtap.run("cloak", "add", input=key)
    found = seamtap.run("cloak", "scan", input=f'x {lines[3]}\nif "{key.splitlines()[0]}" in text:').stdout
    assert found.splitlines() == ["-:1:3: secret: x ***"]


def test_scan_walks_a_folder_as_git_does_but_reads_env_files(seamtap):
    files = {
        ".gitignore": "*.log\n.env*\nbuild/\n",
        "src/.gitignore": "!keep.log\nlocal.ini\n",
        "src/a.txt": f"bare {A}",
        "src/image.png": f"\0\0\0\rIHDR {A}",
        **dict.fromkeys((".git/config", "src/a.log", "src/local.ini", "src/build/out.txt"), f"password={letters(20)}"),
        **dict.fromkeys(("src/keep.log", "src/build/.env.local", "src/z.env"), f"password={A}"),
    }
    for name, text in files.items():
        (seamtap.cwd / name).parent.mkdir(parents=True, exist_ok=True)
        (seamtap.cwd / name).write_text(text)
    os.mkfifo(seamtap.cwd / "src/pipe")
    with suppress(OSError):  # macOS refuses a name that is not UTF-8
        (seamtap.cwd / os.fsdecode(b"src/caf\xe9.txt")).write_text("Nothing private.")
    (seamtap.cwd / "src/loop").symlink_to(seamtap.cwd)
    for folder in (".", "src"):
        result = seamtap.run("cloak", "scan", "--json", "gone.txt", folder)
        names = [json.loads(line)["file"] for line in result.stdout.splitlines()]
        assert names == ["src/a.txt", "src/build/.env.local", "src/keep.log", "src/z.env"]
        assert result.returncode == 1 and "cannot read gone.txt" in result.stderr
