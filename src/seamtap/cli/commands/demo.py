"""`seamtap demo`: record a scripted session in a temporary home, and read it back with the real commands."""

import argparse
from importlib import import_module

from seamtap.cli.main import parse
from seamtap.cli.output.terminal import paint
from seamtap.config.privacy import Privacy
from seamtap.demo.cloaked import cloaked_session, made_up_password, model
from seamtap.demo.harness import temporary_home
from seamtap.demo.provider import ScriptedProvider
from seamtap.demo.session import record_session
from seamtap.server.app import run_loop


def run(args: argparse.Namespace) -> int:
    print("Recording a scripted session through the real proxy. The model and its token")
    print("counts are made up, nothing leaves this machine, and nothing is kept.", flush=True)
    with temporary_home():
        run_loop(record_session())
        for line in ("show last", "log", "summary"):
            print("\n" + paint(f"$ seamtap {line}", "bold"))
            command = parse(line.split())
            import_module(f"seamtap.cli.commands.{command.module}").run(command)
        print("\n" + paint("Another session, with --cloak and a made-up password in .env", "bold"), flush=True)
        run_loop(_show_both_sides())
    print("\nNow record your own: seamtap run claude (or codex, or any other program)")
    print("To keep secrets from the provider too: seamtap run --cloak claude")
    return 0


async def _show_both_sides() -> None:
    async with ScriptedProvider(model) as provider:
        yours, theirs = await cloaked_session(provider, Privacy(), made_up_password())
    for label, text, is_theirs in (
        ("your tool read", yours.file, False),
        ("the provider got", theirs.file, True),
        ("the model wrote", theirs.command, True),
        ("your shell ran", yours.command, False),
        ("the model said", theirs.answer, True),
        ("you saw", yours.answer, False),
    ):
        print(f"  {label:18}{paint(text, 'cyan' if is_theirs else 'green')}")
