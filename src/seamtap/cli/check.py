"""`seamtap check`: is the config valid, would a start use it, and can its hooks start?"""

import argparse
from pathlib import Path

from seamtap.cli.terminal import one_line, paint, plain
from seamtap.config.json_schema import SCHEMA_FILE
from seamtap.config.load import find_config, needs_trust, read_config, search_order
from seamtap.config.schema import Config
from seamtap.config.source import Source
from seamtap.config.trust import is_trusted


def run(args: argparse.Namespace) -> int:
    if args.schema:
        print(SCHEMA_FILE.read_text(encoding="utf-8"), end="")
        return 0
    path = args.file.expanduser().absolute() if args.file else find_config()
    if path is None:
        print("No config file, so the defaults apply. Looked for:")
        for candidate in dict.fromkeys(search_order()):
            print(plain(f"  {candidate}"))
        return 0
    source = Source(path)
    loaded = read_config(source)
    print(plain(f"{path} is valid."))
    if loaded.files[1:]:
        print(plain(f"What it leaves out comes from {loaded.files[0].path}, which is valid too."))
    # Loading a hook runs its code, which is just what someone who looks over a cloned config does not want.
    may_run = not (path.resolve() in map(Path.resolve, search_order()) and needs_trust(path)) or is_trusted(source)
    faults = _print_rules(loaded.config, path.parent, may_run) if loaded.config.rules else 0
    if not may_run:
        print("It is not trusted as it stands, so no hook was tried. Read it, then run `seamtap trust`.")
    return 1 if faults else 0


def _print_rules(config: Config, folder: Path, may_run: bool) -> int:
    import asyncio

    from seamtap.rules.review import review

    findings, rule = asyncio.run(review(config, folder, may_run)), None
    for each in findings:
        if rule != (rule := each.rule):
            print(paint(plain(rule), "bold"))
        print(paint(f"  {one_line(each.text)}", "red" if each.is_fault else None))
    return sum(each.is_fault for each in findings)
