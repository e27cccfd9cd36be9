"""Tokens that their own form gives away, found by Kingfisher."""

import hashlib
import re
import sys
import threading
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from subprocess import DEVNULL, check_output
from typing import TYPE_CHECKING, Any

from seamtap.home import cache_dir, private_dir, write_private
from seamtap.privacy.detect.reading import Hit
from seamtap.privacy.detect.values import Shape, is_secret
from seamtap.store.database import explained

if TYPE_CHECKING:
    from kingfisher_sdk import Finding, Scanner

# Kingfisher reads small inputs twice as fast as large ones. The overlap is longer than any token.
_STEP, _OVERLAP = 1 << 18, 1 << 14
_PROGRAM = Path(__file__).with_name("vendor_rules.py")
_INSIDE_HEX = re.compile(rb"[\da-f]+$")
_loading = threading.Lock()


@cache
def _load() -> "Scanner":
    from kingfisher_sdk import Rules, Scanner, __version__

    folder = cache_dir() / "kingfisher"
    rules = folder / f"rules-{__version__}-{hashlib.sha256(_PROGRAM.read_bytes()).hexdigest()[:12]}.yml"
    with explained(folder):
        if not rules.exists():
            private_dir(folder)  # before the seconds that the program takes
            # -P keeps the program's folder off the import path, and a session of its own keeps Ctrl+C from it.
            command = [sys.executable, "-P", str(_PROGRAM)]
            quietly: dict[str, Any] = {"stdin": DEVNULL, "stderr": DEVNULL, "start_new_session": True}
            write_private(rules, check_output(command, **quietly))
    return Scanner(Rules([rules], builtins=False, cache_dir=folder))


def find_vendor_tokens(data: bytes) -> Iterator[Hit]:
    with _loading:
        scanner = _load()
    for at in range(0, len(data), _STEP):
        first = max(0, at - _OVERLAP)
        # Kingfisher takes text with many NULs for UTF-16, and then counts places in its own conversion.
        for finding in scanner.scan(data[first : at + _STEP + _OVERLAP].replace(b"\0", b" ")):
            start, end = (first + finding.location[side] for side in ("start_offset", "end_offset"))
            if at <= start < at + _STEP and _is_real(finding) and not _INSIDE_HEX.match(data, start - 1, end):
                yield start, end, f"a vendor's token ({finding.rule_id.partition('.')[2].removesuffix('-prefix')})"


def _is_real(finding: "Finding") -> bool:
    if "EXAMPLE" in (token := finding.secret) or "xxxxxxxx" in token.lower():
        return False
    return not finding.rule_id.endswith("-prefix") or is_secret(token[-24:].lstrip("_-.").encode(), Shape.RANDOM)
