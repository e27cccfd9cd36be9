"""`seamtap cloak scan`: where cloaking would hide something. It prints no value, and adds none to the vault."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from seamtap.cli.commands.cloak.input import files_in, read_text
from seamtap.cli.output.terminal import notice, one_line
from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.detect import Finding
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder
from seamtap.privacy.known import Match
from seamtap.privacy.reach import Caller
from seamtap.privacy.text import Text
from seamtap.privacy.vault_search import VaultSearch
from seamtap.store.crypto import vault_path

_CONTEXT = 40
_LARGEST_MB = 20  # of a file in a folder; no harness sends that much


def scan(privacy: Privacy, project: str | None, paths: list[Path], as_json: bool) -> int:
    """Reads each file twice, since a later one may give away a value that an earlier one holds bare."""
    known, detectors, caller = VaultSearch(vault_path()), Detectors(privacy), Caller(project)
    known.catch_up()
    finder, files, notices, count = Finder(privacy, known), _Files(paths), list[str](), 0
    detected: dict[Path, tuple[int, list[Finding]]] = {}
    for path, text in files:
        detected[path] = hash(text), detectors.find([text], notices)[0]
        finder.learn([text], [detected[path][1]], caller)
    for path, text in files:
        digest, findings = detected.get(path, (None, []))
        findings = findings if digest == hash(text) else detectors.find([text], notices)[0]
        (found,) = finder.search([text], [findings], caller, may_save=False).private
        count += len(found)
        for (start, end, entry), line, column, before in _placed(text.value, found):
            if as_json:
                place = {"file": str(path), "line": line, "column": column, "length": end - start}
                print(json.dumps(place | {"kind": entry.kind, "reason": entry.reason}))
            else:
                print(one_line(f"{path}:{line}:{column}: {entry.kind}: {before}***"))
    for each in dict.fromkeys([*files.problems, *notices]):
        notice(each)
    notice(f"{count} value(s) would be hidden.")
    return 1 if files.problems else 0


class _Files:
    """The texts of files, folders and stdin, one at a time and as often as asked."""

    def __init__(self, paths: list[Path]) -> None:
        self._paths = [path.expanduser() for path in dict.fromkeys(paths)] or [Path("-")]
        self._streams: dict[Path, str] = {}  # which can be read only once
        self.problems: list[str] = []

    def __iter__(self) -> Iterator[tuple[Path, Text]]:
        for named in self._paths:
            is_folder = str(named) != "-" and named.is_dir()
            for path in files_in(named, self._cannot_read) if is_folder else [named]:
                try:
                    if (text := self._in_folder(path) if is_folder else self._named(path)) is not None:
                        yield path, Text(text, "tool_result", source=None if str(path) == "-" else str(path))
                except OSError as error:
                    self._cannot_read(error)
                except UserError as error:
                    self.problems.append(str(error))

    def _named(self, path: Path) -> str | None:
        if str(path) != "-" and path.is_file():
            return read_text(path)
        if path not in self._streams:
            self._streams[path] = read_text(None if str(path) == "-" else path)
        return self._streams[path]

    def _in_folder(self, path: Path) -> str | None:
        """Leaves out binary files, which have several NULs in a row where UTF-16 has one or two."""
        with path.open("rb") as file:
            if b"\0\0\0" in file.read(8000):
                return None
        if path.stat().st_size > _LARGEST_MB * 2**20:
            raise UserError(f"{path} is over {_LARGEST_MB} MB, so it was skipped. Pass its path to scan it.")
        return read_text(path)

    def _cannot_read(self, error: OSError) -> None:
        self.problems.append(f"cannot read {error.filename}: {error.strerror}.")


def _placed(text: str, found: list[Match]) -> Iterator[tuple[Match, int, int, str]]:
    """Yields each match with its line, its column, and the visible text just before it."""
    starts = [0, *(each.end() for each in re.finditer("\n", text))] if found else []
    hidden_until = 0
    for finding in found:
        line = bisect_right(starts, finding.start)
        before = text[max(starts[line - 1], hidden_until, finding.start - _CONTEXT) : finding.start]
        yield finding, line, finding.start - starts[line - 1] + 1, before
        hidden_until = finding.end
