"""What `seamtap install pi` puts in pi's folder: a link to the extension, the user's choices, and a guard."""

import json
import os
import sys
from collections.abc import Mapping
from pathlib import Path

from seamtap.errors import UserError
from seamtap.home import write_private
from seamtap.launch.files import read_json
from seamtap.launch.plan import EXTENSION

_LINK, _GUARD, _CHOICES = "extensions/seamtap", "extensions/seamtap-guard.ts", "seamtap-install.json"


def agent_dir(environ: Mapping[str, str], named: str | None = None) -> Path:
    return Path(os.path.expanduser(named or environ.get("PI_CODING_AGENT_DIR") or "~/.pi/agent")).absolute()


def cloaks(folder: Path) -> bool:
    return read_json(folder / _CHOICES).get("cloak") is True


def install(folder: Path, cloak: bool) -> Path:
    """Returns the link."""
    link = folder / _LINK
    if link.exists() and not link.is_symlink():
        raise UserError(f"{link} already exists and is not seamtap's symlink. Move it away and try again.")
    # -P: pi starts in a project, and nothing in that should be imported.
    choices = {"command": [sys.executable, "-P", "-m", "seamtap"], "cloak": cloak}
    try:
        write_private(folder / _CHOICES, json.dumps(choices).encode())
        write_private(folder / _GUARD, (EXTENSION / "guard.ts").read_bytes())
        link.unlink(missing_ok=True)
        link.symlink_to(EXTENSION, target_is_directory=True)
    except OSError as error:
        raise UserError(
            f"cannot link the extension into {link.parent}: {error.strerror}. Use `pi install {EXTENSION}` instead."
        ) from None
    return link


def uninstall(folder: Path) -> bool:
    """Whether there was anything to remove."""
    link = folder / _LINK
    ours = [path for path in (folder / _GUARD, folder / _CHOICES) if path.exists()] + [link] * link.is_symlink()
    for path in ours:
        try:
            path.unlink()
        except OSError as error:
            raise UserError(f"cannot remove {path}: {error.strerror}. Remove it manually.") from None
    return bool(ours)
