"""`seamtap completion`: a script made from the commands as they are declared, so that a Tab starts no Python."""

import argparse
from pathlib import Path

import shtab


def run(args: argparse.Namespace) -> int:
    _mark_files(args.parser)
    print(shtab.complete(args.parser, args.shell))
    return 0


def _mark_files(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if action.type is Path:
            vars(action)["complete"] = shtab.FILE
        for command in action.choices.values() if isinstance(action.choices, dict) else ():
            _mark_files(command)
