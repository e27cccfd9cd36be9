"""Reads the `env` of Claude Code's settings, in its order of precedence. Every one of them beats the shell."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from seamtap.errors import UserError
from seamtap.launch import options
from seamtap.launch.files import parse_json, read_json

MANAGED_DIR = Path(
    {"darwin": "/Library/Application Support/ClaudeCode", "win32": "C:/Program Files/ClaudeCode"}.get(
        sys.platform, "/etc/claude-code"
    )
)
_MANAGED_PROFILE = Path("/Library/Managed Preferences/com.anthropic.claudecode.plist")


def from_files(args: list[str], environ: Mapping[str, str]) -> dict[str, str]:
    """Returns the variables that the user's and the project's files set."""
    return {name: value for path in _files(args, environ) for name, value in env_of(read_json(path)).items()}


def merged(args: list[str], environ: Mapping[str, str]) -> dict[str, Any]:
    """Returns the top-level keys of the same files."""
    return {name: value for path in _files(args, environ) for name, value in read_json(path).items()}


def has_saved_login(environ: Mapping[str, str]) -> bool:
    return "claudeAiOauth" in read_json(_config_dir(environ) / ".credentials.json")


def _files(args: list[str], environ: Mapping[str, str]) -> list[Path]:
    chosen = options.last_value(args, "--setting-sources")
    sources = {"user", "project", "local"} if chosen is None else {name.strip() for name in chosen.split(",")}
    if "--restricted" in options.flags_in(args):
        sources.clear()
    here = Path.cwd()
    files = [Path(environ.get("CLAUDE_CONFIG_DIR") or Path.home(), ".claude.json")]
    if "user" in sources:
        files.append(_config_dir(environ) / "settings.json")
    if "project" in sources:
        files.append(here / ".claude/settings.json")
    if "local" in sources:
        files += [folder / ".claude/settings.local.json" for folder in (here, _repository_root(here))]
    return files


def from_flag(value: str) -> dict[str, Any]:
    """Returns the settings that `--settings` holds or names."""
    try:
        return parse_json(value if is_inline(value) else Path(value).read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read the --settings file: {error.strerror}. Check its path.") from None
    except ValueError:
        raise UserError("--settings must be a JSON object, or a file that holds one. Check its syntax.") from None


def is_inline(value: str) -> bool:
    return value.lstrip().startswith("{")


def managed() -> dict[str, str]:
    """Returns the variables that an administrator has fixed. They beat `--settings` too."""
    return {name: value for settings in _managed_settings() for name, value in env_of(settings).items()}


def requires_gateway() -> bool:
    """Whether an administrator has Claude Code sign in to a gateway, whose address then replaces the base URL."""
    return any(
        settings.get("forceLoginGatewayUrl") or settings.get("forceLoginMethod") == "gateway"
        for settings in _managed_settings()
    )


def _managed_settings() -> list[dict[str, Any]]:
    files = [MANAGED_DIR / "managed-settings.json", *sorted(MANAGED_DIR.glob("managed-settings.d/*.json"))]
    found = list(map(read_json, files))
    if os.access(_MANAGED_PROFILE, os.R_OK):
        import plistlib

        found.append(plistlib.loads(_MANAGED_PROFILE.read_bytes()))
    return found


def server_policy(environ: Mapping[str, str]) -> dict[str, Any]:
    """Returns the settings that an earlier session fetched from the user's organisation."""
    return read_json(_config_dir(environ) / "remote-settings.json")


def env_of(settings: Mapping[str, Any]) -> dict[str, str]:
    env = settings.get("env")
    return {name: str(value) for name, value in env.items() if value is not None} if isinstance(env, dict) else {}


def _config_dir(environ: Mapping[str, str]) -> Path:
    return Path(environ.get("CLAUDE_CONFIG_DIR") or Path.home() / ".claude")


def _repository_root(here: Path) -> Path:
    """Returns the main checkout, also from inside one of its worktrees."""
    root = next((folder for folder in (here, *here.parents) if os.path.exists(folder / ".git")), here)
    if (root / ".git").is_file():
        git_dir = root / os.fsdecode((root / ".git").read_bytes()).removeprefix("gitdir:").strip()
        if git_dir.parent.name == "worktrees":
            return git_dir.parents[2]
    return root
