"""The last lines of a run with cloaking or --use. The harness's own line names a command that has neither."""

import argparse
import os
import shlex
import subprocess

from seamtap.cli.output.terminal import notice
from seamtap.config.urls import without_credentials
from seamtap.launch.harnesses.recipes import recipe_for
from seamtap.launch.resume import HARNESSES, resume_args
from seamtap.store.cloaked_sessions import was_cloaked
from seamtap.store.reader import Filter, read_calls


def print_resume_hint(args: argparse.Namespace, run_id: str) -> None:
    """Prints the command that resumes a cloaked session. Raises UserError if the record cannot be read."""
    program, *harness_args = args.command
    if (harness := recipe_for(program)) not in HARNESSES:
        return
    client = HARNESSES[harness].client
    with read_calls() as reader:
        turns = (row for row in reader.newest_first(Filter(run=run_id)) if row.purpose == "turn" and not row.agent)
        session = next((row.session for row in turns if row.client == client), None)
    if not session or not ((is_cloaked := was_cloaked(session)) or args.use):
        return
    if resuming := resume_args(harness, harness_args, session):
        own = ["--cloak"] * is_cloaked + (["--use", args.use] if args.use else [])
        own += ["--target", without_credentials(args.target)] if args.target else []
        own += ["--config", str(args.config)] if args.config else []
        join = subprocess.list2cmdline if os.name == "nt" else shlex.join
        command = join(["seamtap", "run", *own, program, *resuming])
        why = f"{harness} alone would send this session's real values. To resume it with cloaking"
        notice(f"{why if is_cloaked else f'to resume this session on {args.use}'}:\n  {command}")
