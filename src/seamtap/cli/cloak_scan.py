"""`seamtap cloak scan`: where cloaking would hide something. It prints no value, and adds none to the vault."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from pathlib import Path

from seamtap.cli.cloak_input import read_text
from seamtap.cli.terminal import notice, one_line
from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Finding
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder
from seamtap.privacy.text import Text

_CONTEXT = 40


def scan(privacy: Privacy, files: list[Path], as_json: bool) -> int:
    paths = [None if str(path) == "-" else path for path in files] or [None]
    texts, finder, notices = [Text(read_text(path), "tool_result") for path in paths], Finder(privacy), list[str]()
    if finder.vault.path.exists():
        finder.catch_up()
    private = finder.search(texts, Detectors(privacy).find(texts, notices)).private
    for path, text, found in zip(paths, texts, private, strict=True):
        for (start, end, kind, *_), line, column, before in _placed(text.value, found):
            name = str(path or "-")
            if as_json:
                print(json.dumps({"file": name, "line": line, "column": column, "length": end - start, "kind": kind}))
            else:
                print(one_line(f"{name}:{line}:{column}: {kind}: {before}***"))
    for each in notices:
        notice(each)
    notice(f"{sum(map(len, private))} value(s) would be hidden.")
    return 0


def _placed(text: str, found: list[Finding]) -> Iterator[tuple[Finding, int, int, str]]:
    """With its line, its column, and the visible text just before it."""
    starts = [0, *(each.end() for each in re.finditer("\n", text))] if found else []
    hidden_until = 0
    for finding in found:
        line = bisect_right(starts, finding.start)
        before = text[max(starts[line - 1], hidden_until, finding.start - _CONTEXT) : finding.start]
        yield finding, line, finding.start - starts[line - 1] + 1, before
        hidden_until = finding.end
