"""Asks the user on the terminal whether to trust a project's config file."""

import os
import sys

from seamtap.config.trust import Trust
from seamtap.launch.agent_shell import is_in_agent_shell


def user_trusts(trust: Trust) -> bool:
    """False also where nobody can be asked. An agent's shell can have a terminal too."""
    if not (os.isatty(0) and os.isatty(2)) or is_in_agent_shell():
        return False
    from seamtap.config.trusted_copies import changes

    for line in (trust.warning(), *changes(trust), "A config file can run code and send your keys elsewhere."):
        print(_spelled_out(line), file=sys.stderr)
    print("Trust it? [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _spelled_out(line: str) -> str:
    """An escape sequence in a file or its name could hide a line from the reader."""
    return "".join(each if each.isprintable() or each == "\t" else ascii(each)[1:-1] for each in line)
