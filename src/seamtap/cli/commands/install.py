"""`seamtap install pi` and `seamtap uninstall pi`."""

import argparse
import os
from pathlib import Path

from seamtap.cli.output.terminal import notice
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.launch.harnesses import pi_install
from seamtap.launch.plan import EXTENSION


def run(args: argparse.Namespace) -> int:
    folder = pi_install.agent_dir(os.environ)
    if args.name == "uninstall":
        return _uninstall(folder)
    if args.print_path:
        print(EXTENSION)
        return 0
    if args.no_cloak:
        refuse_in_agent_shell("install --no-cloak")
    link = pi_install.install(folder, cloak=not args.no_cloak)
    notice(f"linked {link}. From its next start, pi's calls are recorded.")
    if args.no_cloak:
        notice("cloaking is off for pi, unless your config turns it on.")
    else:
        notice("cloaking is on for pi. To record only, run `seamtap install pi --no-cloak`.")
    return 0


def _uninstall(folder: Path) -> int:
    refuse_in_agent_shell("uninstall")
    if pi_install.uninstall(folder):
        notice(f"removed from {folder}. From its next start, pi's calls are neither recorded nor cloaked.")
    else:
        notice(f"seamtap is not installed in {folder}. If `pi list` shows the extension, use `pi remove`.")
    return 0
