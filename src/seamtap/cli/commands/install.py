"""`seamtap install pi`."""

import argparse
import os

from seamtap.cli.output.terminal import notice
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.launch.harnesses import pi_install
from seamtap.launch.plan import EXTENSION


def run(args: argparse.Namespace) -> int:
    if args.print_path:
        print(EXTENSION)
        return 0
    if args.no_cloak:
        refuse_in_agent_shell("install --no-cloak")
    link = pi_install.install(pi_install.agent_dir(os.environ), cloak=not args.no_cloak)
    notice(f"linked {link}. From its next start, pi's calls are recorded.")
    if args.no_cloak:
        notice("cloaking is off for pi, unless your config turns it on.")
    else:
        notice("cloaking is on for pi. To record only, run `seamtap install pi --no-cloak`.")
    return 0
