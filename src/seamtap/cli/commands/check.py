"""`seamtap check`: which config files apply, are they valid and trusted, and can their rules work?"""

import argparse
import os
from collections import defaultdict
from pathlib import Path

from seamtap.cli.config import current_search
from seamtap.cli.output.config_files import print_files
from seamtap.cli.output.terminal import one_line, paint, plain
from seamtap.config.json_schema import SCHEMA_FILE
from seamtap.config.load import LoadedConfig, read_config
from seamtap.config.search import Search, same_place
from seamtap.notices import Notices
from seamtap.scope import Scope


def run(args: argparse.Namespace) -> int:
    if args.schema:
        print(SCHEMA_FILE.read_text(encoding="utf-8"), end="")
        return 0
    search = _search_for(args.file)
    loaded = read_config(search)
    if not loaded.files:
        print_files(loaded)
        print("Looked for:", *(plain(f"  {path}") for path in search.candidates), sep="\n")
        return 0
    awaiting = loaded.awaiting_trust()
    # Loading a hook runs its code, which is just what someone who looks over a cloned config does not want.
    untrusted = {trust.source.path for trust in awaiting}
    if loaded.explicit and _is_in_project(loaded.files[-1].path):
        untrusted.add(loaded.files[-1].path)
    faults = _print_review(loaded, untrusted)
    for file in loaded.files:
        print(plain(f"{file.path} is valid."))
    for trust in awaiting:
        from seamtap.cli.trusted_copies import changes

        print(*map(plain, (trust.warning(), *changes(trust))), sep="\n")
    if untrusted:
        print("Hooks in untrusted files were not tested. Review the files, then run `seamtap trust`.")
    return 1 if faults else 0


def _search_for(file: Path | None) -> Search:
    """Searches as a launch would, unless the file is one that a launch would not find."""
    search = current_search()
    if file is None:
        return search
    found = filter(None, (search.file_at(place, []) for place in search.places if place.kind == "project"))
    is_found = any(same_place(path, file.expanduser().absolute()) for path in found)
    return search if is_found else current_search(file)


def _is_in_project(file: Path) -> bool:
    """Whether it is a project's file that another takes precedence over, or a link to one."""
    places = current_search().places
    candidates = (path for place in places if place.kind == "project" for path in place.candidates)
    return os.path.realpath(file) in map(os.path.realpath, candidates)


def _print_review(loaded: LoadedConfig, untrusted: set[Path]) -> int:
    """Returns the number of faults."""
    lines, faults = defaultdict[int | None, list[str]](list), 0
    if loaded.rules:
        import asyncio

        from seamtap.rules.review import review

        for each in asyncio.run(review(Scope(loaded, os.environ, notices=Notices(lambda _: None)), untrusted)):
            lines[each.rule].append(paint(one_line(each.text), "red" if each.is_fault else None))
            faults += each.is_fault
    print_files(loaded, {rule: each for rule, each in lines.items() if rule is not None})
    for line in lines[None]:
        print(line)
    return faults
