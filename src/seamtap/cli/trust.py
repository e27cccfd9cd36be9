"""`seamtap trust`: allow the config file in the working directory, as it stands."""

import argparse

from seamtap.cli.terminal import plain
from seamtap.config.load import find_config, needs_trust, read_config
from seamtap.config.source import Source
from seamtap.config.trust import trust
from seamtap.errors import UserError


def run(args: argparse.Namespace) -> int:
    path = find_config()
    if path is None or not needs_trust(path):
        raise UserError("Nothing to trust here. Run this in the folder of a project's seamtap.json or pify.json.")
    source = Source(path)
    read_config(source)
    trust(source)
    print(plain(f"Trusted {path}, until it changes."))
    return 0
