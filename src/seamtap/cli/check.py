"""`seamtap check`: is the config valid, and would a start use it?"""

import argparse

from seamtap.cli.terminal import plain
from seamtap.config.json_schema import SCHEMA_FILE
from seamtap.config.load import find_config, needs_trust, read_config, search_order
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
    if loaded.inherited:
        print(plain(f"What it leaves out comes from {loaded.inherited}, which is valid too."))
    if not args.file and needs_trust(path) and not is_trusted(source):
        print("It is not trusted as it stands. Read it, then run `seamtap trust`.")
    return 0
