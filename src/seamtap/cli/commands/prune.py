"""`seamtap prune`: apply the retention now, or delete one session."""

import argparse

from seamtap.cli.config import current_config
from seamtap.cli.output.terminal import one_line
from seamtap.launch.agent_shell import refuse_in_agent_shell
from seamtap.report.units import plural
from seamtap.store.prune import prune, prune_session
from seamtap.store.reader import read_calls
from seamtap.store.records import path_text
from seamtap.store.retention import retention_group_of, user_retention


def run(args: argparse.Namespace) -> int:
    if args.session is not None:
        refuse_in_agent_shell("prune --session")
        with read_calls() as reader:
            session = reader.find_session(args.session)
        pruned = prune_session(session)
        done = f"Deleted session {one_line(session)} and its {plural(pruned.calls, 'call')}"
    else:
        loaded = current_config(args.config)
        retention, project = loaded.config.retention, path_text(loaded.project) if loaded.project else None
        users, group = user_retention(loaded), retention_group_of(loaded)
        if loaded.explicit:  # it stands in for the user's own, this once
            refuse_in_agent_shell("prune --config")
            users, group = retention, group and group._replace(adopts=False)
        pruned = prune(users, group, project)
        if not pruned.calls and not pruned.freed_bytes:
            print(f"Nothing to delete within the retention of {retention.days:g} days and {retention.max_gb:g} GB.")
            return 0
        done = f"Deleted the bodies of {plural(pruned.calls, 'call')} and kept the token counts and costs"
        done = done if pruned.calls else "Deleted old event logs or pins"
    print(f"{done}; {pruned.freed_bytes / 1e6:,.1f} MB freed.")
    return 0
