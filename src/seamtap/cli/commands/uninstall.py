"""`seamtap uninstall pi`."""

import argparse
import os

from seamtap.cli.output.terminal import notice
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.launch.harnesses import pi_install


def run(args: argparse.Namespace) -> int:
    refuse_in_agent_shell("uninstall")
    folder = pi_install.agent_dir(os.environ)
    if pi_install.uninstall(folder):
        notice(f"removed from {folder}. From its next start, pi's calls are neither recorded nor cloaked.")
    else:
        notice(f"nothing of seamtap's is in {folder}. If `pi list` shows the extension, use `pi remove`.")
    return 0
