"""`seamtap prune`: apply the retention now, or delete one session."""

import argparse

from seamtap.cli.terminal import one_line
from seamtap.config.load import load_config
from seamtap.report.units import plural
from seamtap.store.prune import prune, prune_session
from seamtap.store.reader import read_calls


def run(args: argparse.Namespace) -> int:
    if args.session is not None:
        with read_calls() as reader:
            session = reader.find_session(args.session)
        pruned = prune_session(session)
        done = f"Deleted session {one_line(session)} and its {plural(pruned.calls, 'call')}"
    else:
        retention = load_config(args.config).config.retention
        pruned = prune(retention.days, retention.max_gb)
        if not pruned.calls and not pruned.freed_bytes:
            print(f"Nothing to delete within the retention of {retention.days:g} days and {retention.max_gb:g} GB.")
            return 0
        done = f"Deleted the bodies of {plural(pruned.calls, 'call')} and kept the figures"
        done = done if pruned.calls else "Deleted old event logs"
    print(f"{done}; {pruned.freed_bytes / 1e6:,.1f} MB freed.")
    return 0
