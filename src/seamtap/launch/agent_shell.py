"""Keeps commands that weaken protection out of a tapped agent's shell.

This stops an agent that follows a message's advice, or tidies its environment first. It is no sandbox: the agent has
the user's rights to seamtap's files.
"""

import json
import os

from seamtap.config.loaded import LoadedConfig
from seamtap.errors import UserError
from seamtap.launch.plan import CONTROL
from seamtap.server.running_taps import running_taps


def refuse_in_agent_shell(command: str) -> None:
    """Raises UserError inside a tapped agent's shell. `command` is as the user types it, such as "cloak forget"."""
    if is_in_agent_shell():
        raise UserError(
            f"`seamtap {command}` weakens seamtap's protection, so it does not run in the shell of a tapped agent. "
            "The user can run it in their own terminal."
        )


def is_in_agent_shell(*, cloaked_only: bool = False) -> bool:
    if control := os.environ.get(CONTROL):
        return not cloaked_only or bool(json.loads(control).get("cloaks"))
    if not (taps := [tap for tap in running_taps() if tap.cloaks or not cloaked_only]):
        return False
    from seamtap.launch.ancestors import has_tapped_ancestor  # psutil is slow to import

    return has_tapped_ancestor(taps)


def cloak_choice(command: str, flag: bool | None, loaded: LoadedConfig) -> bool | None:
    """Returns --cloak or --no-cloak for a new tap. In an agent's shell, it cloaks if that agent's tap does."""
    if flag is False:
        refuse_in_agent_shell(f"{command} --no-cloak")
    if flag is None and not loaded.config.privacy.is_on and is_in_agent_shell(cloaked_only=True):
        return True
    return flag
