"""The working directory of a command. Code below the server is given a folder, and never asks for this one."""

import os
from pathlib import Path

from seamtap.errors import UserError


def working_directory() -> Path:
    """Returns it as the user's shell spells it, with its symlinks."""
    try:
        real = Path.cwd()
    except OSError:
        raise UserError("The working directory no longer exists. Change to one that does.") from None
    typed = Path(os.environ.get("PWD", ""))
    return typed if typed.is_absolute() and Path(os.path.realpath(typed)) == real else real
