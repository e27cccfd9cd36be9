"""Declares every command, and turns what goes wrong in one into a message and an exit status."""

import argparse
import io
import os
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, NoReturn

from seamtap.cli.output.terminal import notice
from seamtap.config.urls import URL_PATTERN, without_credentials
from seamtap.errors import UserError

_EPILOG = """\
start here:
  seamtap demo          see it work, with no key and no network
  seamtap run claude    record a session of Claude Code (or codex, or any program)
  seamtap log           list its calls

`seamtap COMMAND --help` lists the options of each command."""


def main() -> NoReturn:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # lone surrogates, and terminals that are not UTF-8
    try:
        args = parse(sys.argv[1:])
        status = import_module(f"seamtap.cli.commands.{args.module}").run(args)
        sys.stdout.flush()
    except UserError as error:
        notice(str(error))
        status = 1
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes once more as it exits
        status = 141
    except Exception as error:  # its message may quote a secret
        from seamtap.faults import report_fault

        notice(f"the command failed with {report_fault(error)}")
        status = 1
    sys.exit(status)


def parse(argv: list[str]) -> argparse.Namespace:
    parser = _Parser(
        prog="seamtap",
        description="A wire tap for AI coding harnesses: records every model call, with its cost.",
        epilog=_EPILOG,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(name: str, summary: str, **options: Any) -> argparse.ArgumentParser:
        added = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.", **options)
        added.set_defaults(module=name, name=name)
        return added

    run = command(
        "run",
        "start a harness and record its calls",
        usage="seamtap run [-h] [--use PROVIDER/MODEL] [--target URL] [--config FILE] [--cloak | --no-cloak]\n"
        "                   [--view] HARNESS [ARGS...]",
    )
    _add_use(run)
    _add_target(run, "the provider that the harness would have used")
    _add_config(run)
    _add_cloak(run)
    run.add_argument("--view", action="store_true", help="follow the session in a browser")
    run.add_argument(
        "command",
        nargs=argparse.REMAINDER,
        metavar="HARNESS",
        help="claude, codex, pi, gemini, opencode or any other program; later arguments are passed to it",
    )

    serve = command("serve", "listen on a port and record calls (the default)")
    _add_use(serve)
    _add_target(serve, "the official API for each call's format")
    serve.add_argument("--port", type=_port, metavar="N", help="the port (default: 8787; 0 picks a free one)")
    _add_config(serve)
    _add_cloak(serve)

    command("demo", "record a scripted session, with no key or network")

    log = command("log", "list the recorded calls, oldest first")
    _add_session(log, "only this session")
    log.add_argument("--model", type=_name, metavar="GLOB", help="only models that match, such as 'claude-*'")
    log.add_argument("--grep", type=_name, metavar="TEXT", help="only calls that added this text (case-insensitive)")
    log.add_argument("-n", "--limit", type=_count, metavar="N", help="the last N (default: 50; with --json, all)")
    log.add_argument("-f", "--follow", action="store_true", help="keep printing calls as they finish")
    log.add_argument("--json", action="store_true", help="print one JSON object per call")

    show = command("show", "print one call as a conversation")
    show.add_argument(
        "call", nargs="?", type=_name, default="last", metavar="CALL", help="an id, an id prefix, or `last` (default)"
    )
    body = show.add_mutually_exclusive_group()
    body.add_argument("--request", action="store_true", help="print the request's JSON")
    body.add_argument("--response", action="store_true", help="print the reply's JSON")
    show.add_argument("--harness", action="store_true", help="as the harness sent and got it, not as the provider did")

    summary = command("summary", "show total token usage and cost", aliases=["stats"])
    _add_session(summary, "only this session")
    summary.add_argument("--since", metavar="WHEN", help="such as today, 12h, 7d or 2027-01-31")
    summary.add_argument(
        "--by", choices=("model", "day", "project", "session", "agent", "tool"), help="group the totals"
    )
    summary.add_argument("--json", action="store_true", help="print JSON")

    context = command("context", "break down a call's context window by tokens and cost")
    context.add_argument("call", nargs="?", type=_name, default="last", metavar="CALL", help="default: `last`")
    context.add_argument("--json", action="store_true", help="print JSON")

    misses = command("misses", "list prompt cache misses, with their cause and cost")
    _add_session(misses, "this session (default: `last`)")
    misses.add_argument("--json", action="store_true", help="print one JSON object per miss")

    diff = command("diff", "show what changed between two requests")
    diff.add_argument("call", nargs="?", type=_name, default="last", metavar="CALL", help="default: `last`")
    diff.add_argument("other", nargs="?", type=_name, metavar="CALL", help="default: the one before it")

    view = command("view", "browse recorded calls in a live web UI")
    view.add_argument("--port", type=_port, default=0, metavar="N", help="the port (default: a free one)")
    view.add_argument("--no-open", action="store_true", help="print the link without opening a browser")

    export = command("export", "export recorded calls as JSON lines, HAR, Markdown, HTML or CSV")
    _add_session(export, "only this session")
    export.add_argument("--format", required=True, choices=("events", "har", "markdown", "html", "csv"))

    sniff = command("sniff", "set the event log's model filter and formatting")
    sniff.add_argument("words", nargs="*", metavar="WORD", help="[MODEL|all] [pretty] | pretty | summary | help")

    replay = command("replay", "test rules on a recorded session, without calling a provider")
    replay.add_argument("session", type=_name, metavar="SESSION", help="an id, an id prefix, or `last`")
    replay.add_argument("--config", type=Path, required=True, metavar="FILE", help="the rules to try")

    _add_cloak_actions(command("cloak", "manage the secrets and personal data hidden from the provider"))

    install = command("install", "install seamtap's extension in pi")
    install.add_argument("harness", choices=("pi",))
    install.add_argument("--no-cloak", action="store_true", help="record calls without cloaking")
    install.add_argument("--print-path", action="store_true", help="print the extension's path without installing")
    uninstall = command("uninstall", "undo `seamtap install`")
    uninstall.add_argument("harness", choices=("pi",))
    uninstall.set_defaults(module="install")

    _add_cloak(command("attach", "run the proxy for pi's extension (internal)"))

    prune = command("prune", "delete old request and reply bodies, or one session")
    _add_session(prune, "delete this session, with its token counts and costs")
    _add_config(prune)

    check = command("check", "validate a config file and test its hooks")
    check.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="default: the files that apply in this directory"
    )
    check.add_argument("--schema", action="store_true", help="print the config's JSON Schema, for editors")

    command("trust", "trust this project's config files and hooks")

    completion = command("completion", "print a shell completion script")
    completion.add_argument("shell", choices=("bash", "zsh", "fish", "powershell"))
    completion.set_defaults(parser=parser)

    if not argv or (argv[0].startswith("-") and argv[0] not in ("-h", "--help", "--version")):
        argv = ["serve", *argv]
    elif not argv[0].startswith("-") and argv[0] not in commands.choices:
        parser.error(_unknown_command(argv[0], list(commands.choices)))
    args = parser.parse_args(argv)
    if args.module == "run":
        if args.command[:1] == ["--"]:
            del args.command[0]
        if not args.command:
            run.error("name the harness to start, as in `seamtap run claude`")
    return args


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        super().error(without_credentials(message))


class _Version(argparse.Action):
    """Looks the version up only when asked: that takes longer than the rest of the start."""

    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> NoReturn:
        from importlib.metadata import version

        print(f"seamtap {version('seamtap')}")
        parser.exit()


def _add_use(parser: argparse.ArgumentParser) -> None:
    help = "send every call to this model, such as openai/gpt-5.4"
    parser.add_argument("--use", type=_model, metavar="PROVIDER/MODEL", help=help)


def _add_target(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("--target", type=_url, metavar="URL", help=f"where calls go (default: {default})")


def _add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE", help="use this config file")


def _add_cloak(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cloak", action=argparse.BooleanOptionalAction, help="hide secrets from the provider")


def _add_cloak_actions(cloak: argparse.ArgumentParser) -> None:
    actions = cloak.add_subparsers(title="actions", dest="action", metavar="ACTION", required=True)
    _add_config(actions.add_parser("status", help="show whether cloaking is on, and what it detects"))
    listing = actions.add_parser("list", help="list the placeholders, with why each value was hidden")
    _add_session(listing, "only this session")
    listing.add_argument("--json", action="store_true", help="print one JSON object per placeholder")
    listing.add_argument("--reveal", action="store_true", help="print the values too, on a terminal only")
    allow = actions.add_parser("allow", help="stop hiding the values behind these placeholders")
    allow.add_argument("placeholders", nargs="+", metavar="PLACEHOLDER", help="as `seamtap cloak list` prints it")
    scan = actions.add_parser("scan", help="list what would be hidden in files, folders or stdin")
    scan.add_argument("files", nargs="*", type=Path, metavar="PATH")
    scan.add_argument("--json", action="store_true", help="print one JSON object per finding")
    _add_config(scan)
    add = actions.add_parser("add", help="always hide the values from stdin (one per line) or a .env file")
    add.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a .env, INI or TOML file, or any other")
    forget = actions.add_parser("forget", help="remove the values on stdin (one per line) from the vault")
    forget.add_argument("--all", action="store_true", help="empty the vault")
    _add_config(actions.add_parser("verify", help="test cloaking with a fake secret"))


def _add_session(parser: argparse.ArgumentParser, effect: str) -> None:
    parser.add_argument("--session", type=_name, metavar="ID", help=f"{effect}: an id, an id prefix, or `last`")


def _url(text: str) -> str:
    if not re.fullmatch(URL_PATTERN, text):
        raise argparse.ArgumentTypeError("expected a URL that starts with http:// or https://")
    return text


def _model(text: str) -> str:
    if not (text.isprintable() and re.fullmatch(r"[^/:\s]+/\S+", text)):
        raise argparse.ArgumentTypeError("expected PROVIDER/MODEL, such as openai/gpt-5.4 or ollama/qwen3-coder")
    return text


def _name(text: str) -> str:
    # An empty name, as from a variable that is not set, is the start of every id.
    if not text or not text.isprintable():
        raise argparse.ArgumentTypeError("expected a name")
    return text


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError("expected a number from 0 to 65535")
    return int(text)


def _count(text: str) -> int:
    if not text.isdecimal():
        raise argparse.ArgumentTypeError("expected a whole number, 0 or more")
    return min(int(text), sys.maxsize)


def _unknown_command(name: str, commands: list[str]) -> str:
    from difflib import get_close_matches
    from shutil import which

    nearest = get_close_matches(name, commands, n=1) or ([f"run {name}"] if which(name) else [])
    advice = f"Did you mean `seamtap {nearest[0]}`?" if nearest else "`seamtap --help` lists the commands."
    return f"unknown command {name!r}. {advice}"
