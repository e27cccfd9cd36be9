"""Finds the places that would be hidden in a real application, as an agent reads and greps it."""

import hashlib
import json
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import looks_random
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder
from seamtap.privacy.reach import Caller
from seamtap.privacy.text import Text
from seamtap.privacy.vault_search import VaultSearch

_GREP = "password|token|secret"
_LINES = 200  # of one tool result
# Digests of the values that are a password, a key or a phone number where they are detected. Model-labelled.
_CREDENTIALS = frozenset(Path(__file__).with_name("credentials.txt").read_text().split())
_PEER = """
import json, sys
from llm_redact.detection.engine import DetectionConfig, build_allowlist, build_detectors, detect_all
detectors, allowlist = build_detectors(DetectionConfig()), build_allowlist(DetectionConfig())
found = [detect_all(detectors, text, allowlist) for text in json.load(sys.stdin)]
json.dump([[(hit.start, hit.end, hit.detector_type.lower()) for hit in hits] for hits in found], sys.stdout)
"""


class Place(NamedTuple):
    text: Text
    start: int
    end: int
    reason: str
    recurs: bool = False  # it was not detected here, but is known from elsewhere

    @property
    def value(self) -> str:
        return self.text.value[self.start : self.end]

    @property
    def line(self) -> str:
        before, after = self.text.value[max(0, self.start - 100) : self.start], self.text.value[self.start :][:100]
        return before.rpartition("\n")[2] + after.partition("\n")[0]

    @property
    def is_false(self) -> bool:
        """A credential that is no random value also counts wherever else it stands."""
        is_a_credential = digest(self.value) in _CREDENTIALS or re.search("private.key", self.reason)
        return not is_a_credential or (self.recurs and not looks_random(self.value))


def digest(value: str) -> str:
    return hashlib.sha256(value.encode()).hexdigest()[:10]


def read(files: dict[str, str]) -> list[Text]:
    """Every other file has line numbers, as from a Read tool."""
    texts = []
    for index, (path, text) in enumerate(files.items()):
        lines = [f"{number}\t{line}" if index % 2 else line for number, line in enumerate(text.split("\n"), 1)]
        texts += _results(lines, path)
    return texts


def grepped(files: dict[str, str]) -> list[Text]:
    lines = [
        f"{path}:{number}:{line}"
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if len(line) < 2000 and re.search(_GREP, line.lower())
    ]
    return _results(lines, f"$ grep -rn -i -E '{_GREP}'")


def _results(lines: list[str], source: str) -> list[Text]:
    parts = ("\n".join(lines[at : at + _LINES]) for at in range(0, len(lines), _LINES))
    return [Text(part, "tool_result", source=source) for part in parts]


def hidden_by_seamtap(texts: list[Text], with_source: bool = True) -> Iterator[Place]:
    """As in one project with a new vault, where all that is detected is known from the start."""
    privacy = Privacy(kinds=[kind for kind in Privacy().kinds if kind != "email"])
    given = texts if with_source else [text._replace(source=None) for text in texts]
    detected = Detectors(privacy).find(given, [])
    with tempfile.TemporaryDirectory() as folder:
        finder = Finder(privacy, VaultSearch(Path(folder, "vault.db")))
        private = finder.search(given, detected, Caller("project"), may_save=False).private
    for text, findings, matches in zip(texts, detected, private, strict=True):
        for start, end, entry in matches:
            yield Place(
                text, start, end, entry.reason, not any(hit.start < end and start < hit.end for hit in findings)
            )


def hidden_by_llm_redact(texts: list[Text], python: Path) -> Iterator[Place]:
    """Only what its detectors find, without email and IP addresses."""
    output = subprocess.check_output([python, "-c", _PEER], input=json.dumps([text.value for text in texts]).encode())
    for text, hits in zip(texts, json.loads(output), strict=True):
        yield from (Place(text, *hit) for hit in hits if not hit[2].startswith(("email", "ip")))
