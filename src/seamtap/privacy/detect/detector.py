"""Runs the finders that the user's config asks for, and settles what they disagree on."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from seamtap.config.privacy import Privacy
from seamtap.privacy.detect.accounts import find_accounts
from seamtap.privacy.detect.assignments import find_assignments
from seamtap.privacy.detect.batch import Batch, Finding
from seamtap.privacy.detect.commands import CALLS, COMMANDS, STATEMENTS
from seamtap.privacy.detect.custom import Custom
from seamtap.privacy.detect.decoding import Decoded
from seamtap.privacy.detect.emails import find_emails
from seamtap.privacy.detect.files import CREDENTIAL_FILES
from seamtap.privacy.detect.lines import Line, Lines
from seamtap.privacy.detect.machines import find_addresses, find_users
from seamtap.privacy.detect.nearby import find_nearby
from seamtap.privacy.detect.parallel import in_slices
from seamtap.privacy.detect.phones import find_phones
from seamtap.privacy.detect.phrases import Phrases
from seamtap.privacy.detect.private_keys import find_private_keys
from seamtap.privacy.detect.reading import Cue, after, before
from seamtap.privacy.detect.sentences import SENTENCES
from seamtap.privacy.detect.syntax import CATALOGUE_PATH, SAMPLE_PATH
from seamtap.privacy.detect.tables import find_in_tables
from seamtap.privacy.detect.urls import URL_PHRASES, find_url_credentials
from seamtap.privacy.detect.values import Shape, plain, shape_of
from seamtap.privacy.detect.vendors import find_vendor_tokens

_PHRASES = Phrases(
    ("given to a command", COMMANDS),
    ("set by an SQL statement", STATEMENTS),
    ("passed as a credential in code", CALLS),
    ("called a secret by its sentence", SENTENCES),
    ("in the form of a credentials file", CREDENTIAL_FILES),
    ("part of a private link", URL_PHRASES),
)
_BY_CONTEXT = (find_assignments, find_url_credentials, _PHRASES.find, find_in_tables)
_PERSONAL = {
    "email": (find_emails, "an email address"),
    "phone": (find_phones, "a phone number"),
    "ip": (find_addresses, "an IP address"),
    "user": (find_users, "the name of a home folder"),
}
_PLACEHOLDERS = Cue(r"PII_[A-Z][A-Z0-9_]{0,40}?_\d{12}")
_BEFORE_NAME = re.compile(
    rb"""(?:(?:image|user|login|name|database|db|host|service|client.?id)\\?["'\]]* *(?:=>?|:(?!\w|$)) *\\?["']?"""
    rb"""(?:[\w.-]+/)*|://|\w\w/| -[ud] ?)$"""
)
_AFTER_NAME = re.compile(rb"[-_.]?[a-z]{2}")


class Detector:
    def __init__(self, privacy: Privacy) -> None:
        self._kinds = frozenset[str](privacy.kinds)
        self._custom = Custom(privacy.terms, privacy.patterns)
        self._allowed = {value.encode("utf-8", "surrogatepass").lower() for value in privacy.allow}

    def warm(self) -> None:
        """Compiles what is slow, which the first `find` would otherwise wait for."""
        self.find(["warm"])

    def find(
        self, texts: Sequence[str], vendor_tokens_only: bool = False, sources: Sequence[str | None] = ()
    ) -> list[list[Finding]]:
        """For each text, its findings in order. They never overlap. `sources` has each text's `Text.source`."""
        return in_slices(lambda run: self._share_of(Batch(texts[run]), sources[run], vendor_tokens_only), texts)

    def _share_of(self, batch: Batch, sources: Sequence[str | None], vendor_tokens_only: bool) -> list[list[Finding]]:
        decoded = Decoded(batch.data)
        hits = self._find_in(Lines(decoded.data, sources), vendor_tokens_only)
        found = [Finding._make(decoded.raw_span(hit.start, hit.end) + hit[2:]) for hit in hits if hit.start < hit.end]
        found += () if vendor_tokens_only else self._custom.find(batch)
        wanted = [each for each in found if batch.data[each.start : each.end].lower() not in self._allowed]
        return batch.share_out(_outside_placeholders(_merged(wanted), batch.data) if wanted else [])

    def _find_in(self, lines: Lines, vendor_tokens_only: bool) -> Iterator[Finding]:
        """Where two find the same text, the earlier names its kind and its reason."""
        if "secret" in self._kinds:
            yield from _secrets(lines, vendor_tokens_only)
        if vendor_tokens_only:
            return
        if not self._kinds.isdisjoint(("card", "iban", "ssn")):
            yield from (finding for finding in find_accounts(lines) if finding.kind in self._kinds)
        for kind, (finder, reason) in _PERSONAL.items():
            if kind in self._kinds:
                yield from (Finding(start, end, kind, reason) for start, end in finder(lines))


def _secrets(lines: Lines, vendor_tokens_only: bool) -> Iterator[Finding]:
    by_form = [*find_vendor_tokens(lines.data), *find_private_keys(lines.data)]
    yield from (Finding(start, end, "secret", reason) for start, end, reason in by_form)
    if vendor_tokens_only:
        return
    hits, only_here = [hit for finder in _BY_CONTEXT for hit in finder(lines)], dict[object, bool]()
    for start, end, reason in [*hits, *find_nearby(lines, sorted(hit[0] for hit in by_form + hits))]:
        if start >= (line := lines.at(start)).start:  # what a tool put before the line is never a secret
            if (key := (lines.text_at(start), line.path, lines.data[start:end])) not in only_here:
                only_here[key] = _is_only_here(line, start, end)
            yield Finding(start, end, "secret", reason, only_here[key])


def _is_only_here(line: Line, start: int, end: int) -> bool:
    """Whether the value is a sample's, or its text also has it as the name of an image, a user or the project."""
    value = line.data[start:end]
    if (shape := shape_of(plain(value))) >= Shape.RANDOM:
        return False
    is_a_sample = CATALOGUE_PATH.search(line.path) or (shape < Shape.INVENTED and SAMPLE_PATH.search(line.path))
    if is_a_sample or plain(value) in line.path:
        return True
    around = (before(line.data, start, 4000) + b"\n" + after(line.data, end, 4000)).lower()
    return any(
        (value.isalpha() and _AFTER_NAME.match(right)) or (_BEFORE_NAME.search(left[-60:]) and right[:1] != b"@")
        for left, right in pairwise(around.split(value.lower(), 8))
    )


def _merged(findings: list[Finding]) -> Iterator[Finding]:
    """Overlapping findings become one, so that no part of either shows. It has the kind of the first and longest."""
    findings.sort(key=lambda finding: (finding.start, -finding.end))
    current = findings[0]
    for finding in findings:
        if finding.start >= current.end:
            yield current
            current = finding
        elif finding.end > current.end:
            current = current._replace(end=finding.end)
    yield current


def _outside_placeholders(findings: Iterable[Finding], data: bytes) -> Iterator[Finding]:
    taken = [*_PLACEHOLDERS.spans(data), (len(data), len(data))]
    for finding in findings:
        start, index = finding.start, bisect_right(taken, finding.start, key=lambda span: span[1])
        while start < finding.end:
            piece = Finding(start, min(taken[index][0], finding.end), *finding[2:])
            if piece == finding or piece.end - start >= 6:  # beside a placeholder, less is no secret by itself
                yield piece
            start, index = taken[index][1], index + 1
