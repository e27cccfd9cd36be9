"""`seamtap trust`: allow the project's config files, and the files that their hooks name, as they stand."""

import argparse

from seamtap.cli.config import current_search
from seamtap.cli.output.terminal import notice, plain
from seamtap.cli.trusted_copies import changes, save_trust
from seamtap.config.load import read_config
from seamtap.errors import UserError
from seamtap.launch.agent_shell import refuse_in_agent_shell


def run(args: argparse.Namespace) -> int:
    refuse_in_agent_shell("trust")
    loaded = read_config(current_search())
    for each in loaded.notices:
        notice(each)
    if not loaded.has_project_file:
        raise UserError("Nothing to trust here. Run this in a project that has a seamtap.json or pify.json.")
    for trust in filter(None, (file.trust for file in loaded.files)):
        for line in changes(trust):
            print(plain(line))
        save_trust(trust)
        print(plain(f"Trusted {trust.source.path}, until it{' or a file of its hooks' * bool(trust.files)} changes."))
    return 0
