"""`seamtap view`: the record in a browser."""

import argparse

from seamtap.cli.output.terminal import notice
from seamtap.store.reader import read_calls
from seamtap.viewer.server import serve


def run(args: argparse.Namespace) -> int:
    with read_calls() as reader:
        reader.last_seq()  # a store that cannot be read stops the start
    serve(args.port, not args.no_open, _announce)
    return 0


def _announce(url: str) -> None:
    print(url, flush=True)
    notice("anyone with this link can read the record from this machine. Ctrl+C stops the viewer.")
