"""Installs the peers, leaves the network behind, and prints each row against its target."""

import argparse
import os
import platform
import sys
from pathlib import Path

from benchmarks import contestants, rows
from benchmarks.arena import Arena
from benchmarks.conversation import FORMATS, Source
from benchmarks.isolation import install, loopback_only_prefix


def main() -> int:
    known_rows, everyone = rows.discover(), contestants.discover()
    peer_names = [kind.name for kind in everyone if kind.name != "seamtap"]
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Measure seamtap beside its peers.")
    parser.add_argument("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(known_rows)} (default: all)")
    parser.add_argument("--peer", action="append", choices=peer_names, help="only this peer; may be repeated")
    parser.add_argument("--format", action="append", choices=FORMATS, help="only this format; may be repeated")
    parser.add_argument(
        "--source", type=Path, metavar="FOLDER", help="source files to send (default: Python's library)"
    )
    parser.add_argument("--isolated", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if unknown := set(args.rows) - set(known_rows):
        parser.error(f"no row is named {', '.join(sorted(unknown))}; the rows are {', '.join(known_rows)}")
    peers = [kind for kind in everyone if kind.name in (args.peer or peer_names)]

    if not args.isolated:
        for peer in (peer for peer in peers if peer.requirement):
            install(peer.name, peer.requirement)
        if prefix := loopback_only_prefix():
            os.execvp(prefix[0], [*prefix, sys.executable, "-m", "benchmarks", "--isolated", *sys.argv[1:]])
        print("This system has no network namespace to offer, so only their settings keep the peers offline.")

    print(f"{platform.system()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    print(", ".join(peer.requirement or peer.name for peer in peers), flush=True)
    missed = 0
    for name in args.rows or known_rows:
        row = known_rows[name]
        job, is_alone = getattr(row, "JOB", "record"), getattr(row, "ALONE", False)
        for format in (each for each in getattr(row, "FORMATS", FORMATS) if each in (args.format or FORMATS)):
            able = [peer for peer in peers if job in peer.jobs and format in peer.formats and not is_alone]
            if is_alone or any(peer.requirement for peer in able):
                with Arena(able, job, format, Source(args.source)) as arena:
                    for result in row.measure(arena):
                        print(f"\n[{format}] {result}", flush=True)
                        missed += not result.met
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
