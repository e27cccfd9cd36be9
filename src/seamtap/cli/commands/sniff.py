"""`seamtap sniff`: the model filter and the layout of the event log."""

import argparse
import os

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import notice, plain
from seamtap.config.load import LoadedConfig
from seamtap.errors import UserError
from seamtap.report.sniff import sniff
from seamtap.scope import Scope


def run(args: argparse.Namespace) -> int:
    print(plain(sniff(args.words, None, lenient_scope())))
    return 0


def lenient_scope() -> Scope:
    """Falls back on the default config, for a command that takes only a setting or two from it."""
    try:
        return Scope(current_config(ask=False), os.environ)
    except UserError as error:
        notice(f"continuing without the config: {error}")
        return Scope(LoadedConfig(), os.environ)
