"""`seamtap run`: bind the port, start the harness, and only then load the proxy."""

import argparse
import os
import sys
from contextlib import redirect_stderr, suppress
from socket import socket

from seamtap.cli.terminal import notice
from seamtap.config.load import LoadedConfig, load_config
from seamtap.errors import UserError
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.launch.plan import Plan
from seamtap.launch.process import Harness, exit_like
from seamtap.launch.recipes import filled_in
from seamtap.proxy.listen import listen


def run(args: argparse.Namespace) -> int:
    if args.cloak is False:
        refuse_in_agent_shell("run --no-cloak")
    loaded = load_config(args.config)
    sockets = listen(0)
    port = sockets[0].getsockname()[1]
    plan = filled_in(Plan(args.command, os.environ, port, args.target, args.cloak, loaded.config.privacy.is_on))
    try:
        if plan.cloaks and plan.bypasses:
            raise UserError("\n".join([*map(str, plan.bypasses), "Cloaking is on, so nothing was started."]))
        if loaded.path:
            notice(f"using {loaded.path}")
        for finding in (*plan.bypasses, *plan.cautions):
            notice(str(finding))
        if args.view and plan.calls_models:
            from seamtap.viewer.server import serve_in_background

            notice(f"follow this session at {serve_in_background(open_browser=True)}")
        try:
            harness = Harness([plan.program, *plan.args], plan.env, if_orphaned=plan.remove_files)
        except FileNotFoundError:
            notice(f"cannot find {plan.program!r}. Install it, or give the path to it.")
            return 127
        except OSError as error:
            notice(f"cannot start {plan.program!r}: {error.strerror}. Check that it is a program that you may run.")
            return 126
        status = _tap(harness, plan, loaded, sockets) if plan.calls_models else harness.wait()
    finally:
        plan.remove_files()
    return exit_like(status)


def _tap(harness: Harness, plan: Plan, loaded: LoadedConfig, sockets: list[socket]) -> int:
    from seamtap.launch.tap_thread import HeldText, TapThread

    os.environ.update(plan.tap_env)
    tap = TapThread(plan, loaded, sockets, notice, on_failure=harness.terminate)
    with redirect_stderr(HeldText()) as held:
        tap.start()
        status = harness.wait()
        run_id = tap.finish()

    from seamtap.cli.summary import print_run_summary

    with suppress(OSError):  # the terminal may be gone, and the status is the harness's all the same
        sys.stderr.write(held.getvalue())
        if not print_run_summary(run_id):
            notice(f"no call was recorded. {plan.if_no_call}")
        sys.stderr.flush()
    return status
