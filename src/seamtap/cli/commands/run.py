"""`seamtap run`: bind the port, start the harness, and only then load the proxy."""

import argparse
import os
import sys
from contextlib import redirect_stderr, suppress
from socket import socket

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import notice
from seamtap.errors import UserError
from seamtap.launch.agent_shell import cloak_choice
from seamtap.launch.harnesses.recipes import prepare_launch
from seamtap.launch.nested import inherited_use, pass_on_use
from seamtap.launch.plan import Plan
from seamtap.launch.process import Harness, exit_like
from seamtap.server.listen import listen

_MAY_BE_CLOAKED = (
    "This command can resume a conversation that was cloaked, so nothing was started. "
    "To continue, and send any such conversation with its real values, pass --no-cloak."
)


def run(args: argparse.Namespace) -> int:
    if not (args.use or args.target):
        args.use, args.config = inherited_use(args.config)
    loaded = current_config(args.config)
    cloak = cloak_choice("run", args.cloak, loaded)
    sockets = listen(0)
    port = sockets[0].getsockname()[1]
    plan = Plan(args.command, os.environ, port, args.target, cloak, loaded, args.use)
    pass_on_use(plan, args.config)
    try:
        prepare_launch(plan)
        if plan.use and plan.calls_models and not plan.use.keeps_login:
            plan.use.require_key()
            plan.warnings += filter(None, [plan.use.unknown_window_warning()])
        if plan.bypasses and plan.must_tap_all:
            refusal = "Cloaking is on, so nothing was started." if plan.cloaks else _MAY_BE_CLOAKED
            refusal = f"They would not reach {args.use}, so nothing was started." if args.use else refusal
            raise UserError("\n".join([*map(str, plan.bypasses), refusal]))
        if loaded.files:
            notice(f"using {' and '.join(str(file.path) for file in loaded.files)}")
        for finding in (*loaded.notices, *plan.bypasses, *plan.warnings):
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
            notice(f"cannot start {plan.program!r}: {error.strerror}. Check that it is executable.")
            return 126
        status = _tap(harness, plan, sockets, args) if plan.calls_models else harness.wait()
    finally:
        plan.remove_files()
    return exit_like(status)


def _tap(harness: Harness, plan: Plan, sockets: list[socket], args: argparse.Namespace) -> int:
    from seamtap.launch.tap_thread import BufferedStderr, TapThread

    tap = TapThread(plan, sockets, notice, on_failure=harness.terminate)
    with redirect_stderr(BufferedStderr()) as held:
        tap.start()
        status = harness.wait()
        run_id = tap.finish()

    from seamtap.cli.commands.summary import print_run_summary
    from seamtap.cli.output.resume_hint import print_resume_hint

    with suppress(OSError):  # the terminal may be gone, and the status is the harness's all the same
        sys.stderr.write(held.getvalue())
        if not print_run_summary(run_id):
            notice(f"no call was recorded. {plan.no_call_hint}")
        with suppress(UserError):  # the summary has reported a broken record
            print_resume_hint(args, run_id)
        sys.stderr.flush()
    return status
