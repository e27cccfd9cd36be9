"""`seamtap demo`: record a scripted session in a temporary home, and read it back with the real commands."""

import argparse
import os
from importlib import import_module
from tempfile import TemporaryDirectory

from seamtap.cli.main import parse
from seamtap.cli.terminal import paint
from seamtap.demo.session import record_session
from seamtap.proxy.server import run_loop


def run(args: argparse.Namespace) -> int:
    print("Recording a scripted session through the real proxy. The model and its token")
    print("counts are made up, nothing leaves this machine, and nothing is kept.", flush=True)
    with TemporaryDirectory(prefix="seamtap-demo-") as home:
        os.environ["SEAMTAP_HOME"] = home
        run_loop(record_session())
        for line in ("show last", "log", "summary"):
            print("\n" + paint(f"$ seamtap {line}", "bold"))
            command = parse(line.split())
            import_module(f"seamtap.cli.{command.module}").run(command)
    print("\nNow record your own: seamtap run claude (or codex, or any other program)")
    return 0
