"""Loads the config for this process's working directory and environment, and asks whether to trust a project's."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from seamtap.config.load import LoadedConfig, read_config
from seamtap.config.search import Search
from seamtap.launch.agent_shell import is_in_agent_shell
from seamtap.workdir import working_directory

if TYPE_CHECKING:  # a launch with no project's file need not load hashlib
    from seamtap.config.trust import Trust


def current_search(explicit: Path | None = None) -> Search:
    folder = working_directory()
    return Search(explicit and explicit.expanduser().absolute(), folder, os.environ)


def current_config(explicit: Path | None = None, *, ask: bool = True) -> LoadedConfig:
    """Returns the config in force here. With `ask` off, an untrusted file is an error even on a terminal."""
    loaded = read_config(current_search(explicit))
    for trust in loaded.awaiting_trust():
        if not (ask and _ask_to_trust(trust)):
            raise trust.refusal()
    return loaded


def _ask_to_trust(trust: "Trust") -> bool:
    """Saves the trust if the user agrees. An agent's shell can have a terminal too, and is never asked."""
    if not (os.isatty(0) and os.isatty(2)) or is_in_agent_shell():
        return False
    from seamtap.cli.trusted_copies import changes, save_trust

    for line in (trust.warning(), *changes(trust), "A config file can run code and send your keys elsewhere."):
        print(_escaped(line), file=sys.stderr)
    print("Trust it? [y/N] ", end="", file=sys.stderr, flush=True)
    if agrees := sys.stdin.readline().strip().lower() in ("y", "yes"):
        save_trust(trust)
    return agrees


def _escaped(line: str) -> str:
    """Escapes unprintable characters, with which a file or its name could hide a line from the reader."""
    return "".join(each if each.isprintable() or each == "\t" else ascii(each)[1:-1] for each in line)
