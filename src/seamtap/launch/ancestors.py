"""Looks for a tapped harness among this process's ancestors, which a harness or an agent cannot filter or unset."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from seamtap.launch.files import read_text
from seamtap.launch.harnesses.recipes import recipe_for
from seamtap.server.running_taps import RunningTap

_SANDBOXES = ("bwrap", "codex-linux-sandbox")
# Where each harness can be given a base URL: the variable that moves its folder, that folder, the files in it,
# and the files in the project.
_SETTINGS = {
    "claude": ("CLAUDE_CONFIG_DIR", ".claude", "settings.json", ".claude/settings*.json"),
    "codex": ("CODEX_HOME", ".codex", "*config.toml", ".codex/config.toml"),
    "pi": ("PI_CODING_AGENT_DIR", ".pi/agent", "models.json", ".pi/models.json"),
    "gemini": ("GEMINI_CLI_HOME", "", ".gemini/.env", ".env"),
    "opencode": ("XDG_CONFIG_HOME", ".config", "opencode/*.json*", "opencode.json*"),
}


def has_tapped_ancestor(taps: list[RunningTap]) -> bool:
    for process in psutil.Process().parents():
        with suppress(psutil.Error):  # it has ended, or is another user's
            if any(process.pid == tap.harness_root for tap in taps):
                return True
            if process.pid == 1 and any(word.endswith(_SANDBOXES) for word in process.cmdline()[:1]):
                return True  # a harness's sandbox hides the rest, so any running tap may be this agent's
            harness = _harness_name(process)
            if harness and any(_is_pointed_at(tap, process, harness) for tap in taps if not tap.harness_root):
                return True
    return False


def _harness_name(process: psutil.Process) -> str | None:
    """Identifies a harness by its program, or by the script that its interpreter runs."""
    words = [word for word in process.cmdline() if not word.startswith("-")]
    names = [process.name(), *words[: 2 if process.name().startswith(("node", "bun", "MainThread")) else 1]]
    return next((name for name in map(recipe_for, names) if name in _SETTINGS), None)


def _is_pointed_at(tap: RunningTap, process: psutil.Process, harness: str) -> bool:
    """Whether a harness that seamtap did not launch calls this `seamtap serve`."""
    with suppress(psutil.NoSuchProcess):
        if process in psutil.Process(tap.pid).parents():
            return False  # the agent started that tap itself, as it does when it tests a config
    if any(each.raddr and each.raddr.port == tap.port for each in process.net_connections("tcp")):
        return True
    address = re.compile(rf"//(127\.0\.0\.1|localhost|\[::1\]):{tap.port}\b")
    return any(map(address.search, _settings_of(process, harness)))


def _settings_of(process: psutil.Process, harness: str) -> Iterator[str]:
    environ = process.environ()
    yield from (*process.cmdline(), *environ.values())
    variable, default, own_files, project_files = _SETTINGS[harness]
    folder = Path(environ.get(variable) or os.path.join(environ.get("HOME") or Path.home(), default))
    yield from map(read_text, (*folder.glob(own_files), *Path(process.cwd()).glob(project_files)))
