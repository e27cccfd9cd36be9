import json
import secrets
import subprocess

import pytest

from tests.agents import Anthropic

CLOAKED = {"privacy": {"enabled": True}}


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))
    return path


def trusted(seamtap, config):
    """Saves the config in the working directory, and trusts it."""
    path = save(seamtap.cwd / "seamtap.json", config)
    result = seamtap.run("trust")
    assert result.returncode == 0, result.stderr
    return path


def own(seamtap, config):
    return save(seamtap.state / "seamtap.json", config)


def cd(seamtap, folder):
    folder.mkdir(parents=True, exist_ok=True)
    seamtap.cwd, seamtap.env["PWD"] = folder, str(folder)


def leaks(tap, provider, text=None):
    """Whether a new password, or the text, reaches the provider."""
    value = text or f"Xk7{secrets.token_hex(9)}Qz"
    Anthropic().ask(tap, text or f"DB_PASSWORD={value}")
    return any(value.encode() in seen.plain for seen in provider.seen)


@pytest.fixture
def git(seamtap):
    def run(folder, *args):
        folder.mkdir(parents=True, exist_ok=True)
        settings = ("user.name=test", "user.email=test@example.com", "protocol.file.allow=always")
        command = ["git", *(word for each in settings for word in ("-c", each)), *map(str, args)]
        subprocess.run(command, cwd=folder, env=seamtap.env, check=True, capture_output=True)

    def commit(folder):
        run(folder, "init")
        run(folder, "add", "-A")
        run(folder, "commit", "--allow-empty", "-m", "Save")

    run.commit = commit
    return run
