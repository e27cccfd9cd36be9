"""Keeps commands that weaken protection out of a tapped agent's shell.

This stops an agent that follows a message's advice, or tidies its environment first. It is no sandbox: the agent has
the user's rights to seamtap's files.
"""

import os

from seamtap.errors import UserError
from seamtap.launch.plan import CONTROL
from seamtap.proxy.running_taps import running_taps


def refuse_in_agent_shell(command: str) -> None:
    """Raise UserError inside a tapped agent's shell. `command` is as the user types it, such as "cloak forget"."""
    if is_in_agent_shell():
        raise UserError(
            f"`seamtap {command}` weakens seamtap's protection, so it does not run in the shell of a tapped agent. "
            "The user can run it in a terminal of their own."
        )


def is_in_agent_shell() -> bool:
    if os.environ.get(CONTROL):
        return True
    if not (taps := running_taps()):
        return False
    from seamtap.launch.ancestors import has_tapped_ancestor  # psutil is slow to import

    return has_tapped_ancestor(taps)
