"""Finds a few options in a harness's command line, whose full grammar only the harness knows."""

from typing import NamedTuple


class Option(NamedTuple):
    value: str
    start: int
    end: int


def before_separator(args: list[str]) -> list[str]:
    """Drops what follows `--`, which is a prompt or another program's command line."""
    return args[: args.index("--")] if "--" in args else args


def flags_in(args: list[str]) -> set[str]:
    return {arg.partition("=")[0] for arg in before_separator(args) if arg.startswith("-")}


def possible_commands(args: list[str]) -> set[str]:
    """Returns the words that may be the subcommand. One that follows an option may instead be its value."""
    found, may_be_value = set(), False
    for arg in before_separator(args):
        if not arg.startswith("-"):
            found.add(arg)
            if not may_be_value:
                break
        may_be_value = arg.startswith("-") and "=" not in arg
    return found


def is_utility_command(args: list[str], commands: set[str]) -> bool:
    """Whether the command line only asks for help, a version or one of `commands`. When in doubt it does not."""
    if len(args) <= 2 and not {"--help", "-h", "--version", "-v", "-V"}.isdisjoint(before_separator(args)):
        return True
    return not commands.isdisjoint(args[:1])


def find(args: list[str], long: str, short: str | None = None) -> list[Option]:
    """Yields each `--long VALUE`, `--long=VALUE`, `-s VALUE`, `-s=VALUE` and `-sVALUE`, in order."""
    args = before_separator(args)
    found: list[Option] = []
    for index, arg in enumerate(args):
        if found and index < found[-1].end:
            continue
        if arg in (long, short):
            if index + 1 < len(args):
                found.append(Option(args[index + 1], index, index + 2))
        elif arg.startswith(f"{long}="):
            found.append(Option(arg[len(long) + 1 :], index, index + 1))
        elif short and arg.startswith(short):
            found.append(Option(arg[len(short) :].removeprefix("="), index, index + 1))
    return found


def last_value(args: list[str], long: str, short: str | None = None) -> str | None:
    found = find(args, long, short)
    return found[-1].value if found else None


def remove(args: list[str], long: str, short: str | None = None) -> None:
    for option in reversed(find(args, long, short)):
        del args[option.start : option.end]
