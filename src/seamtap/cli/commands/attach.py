"""`seamtap attach`: the tap of a pi that seamtap did not launch. It ends when stdin closes."""

import argparse
import json
import os
import sys

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import notice
from seamtap.launch.agent_shell import cloak_choice
from seamtap.launch.nested import point_other_harnesses
from seamtap.launch.plan import Plan
from seamtap.server.listen import listen


def run(args: argparse.Namespace) -> int:
    loaded = current_config(ask=False)
    cloak = cloak_choice("attach", args.cloak, loaded)
    sockets = listen(0)
    port = sockets[0].getsockname()[1]
    plan = Plan(["pi"], os.environ, port, target=None, cloak=cloak, loaded=loaded)
    plan.harness_root = os.getppid()
    point_other_harnesses(plan)
    print(json.dumps({name: value for name, value in plan.env.items() if os.environ.get(name) != value}), flush=True)
    for each in loaded.notices:
        notice(each)

    from seamtap.launch.tap_thread import TapThread

    tap = TapThread(plan, sockets, notice, on_failure=lambda: os._exit(1))
    tap.start()
    try:
        sys.stdin.buffer.read()
    finally:
        tap.finish()
    return 0
