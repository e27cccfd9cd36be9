"""`seamtap sniff`: the model filter and the layout of the event log."""

import argparse

from seamtap.cli.output.record import config_if_usable
from seamtap.cli.output.terminal import plain
from seamtap.report.sniff import sniff


def run(args: argparse.Namespace) -> int:
    print(plain(sniff(args.words, None, config_if_usable())))
    return 0
