"""Runs the finders that the user's config asks for, and settles what they disagree on."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence

from seamtap.config.privacy import Privacy
from seamtap.privacy.detect.accounts import find_accounts
from seamtap.privacy.detect.assignments import find_assignments
from seamtap.privacy.detect.batch import Batch, Finding
from seamtap.privacy.detect.commands import COMMANDS
from seamtap.privacy.detect.custom import Custom
from seamtap.privacy.detect.emails import find_emails
from seamtap.privacy.detect.files import CREDENTIAL_FILES
from seamtap.privacy.detect.helpers import in_runs
from seamtap.privacy.detect.machines import find_addresses, find_users
from seamtap.privacy.detect.nearby import find_nearby
from seamtap.privacy.detect.phones import find_phones
from seamtap.privacy.detect.phrases import Phrases
from seamtap.privacy.detect.private_keys import find_private_keys
from seamtap.privacy.detect.reading import Cue, Span
from seamtap.privacy.detect.sentences import SENTENCES
from seamtap.privacy.detect.tables import find_in_tables
from seamtap.privacy.detect.urls import URL_PHRASES, find_url_credentials
from seamtap.privacy.detect.vendors import find_vendor_tokens

_PHRASES = Phrases(*COMMANDS, *SENTENCES, *CREDENTIAL_FILES, *URL_PHRASES)
_BY_CONTEXT = (find_assignments, find_url_credentials, _PHRASES.find, find_in_tables)
_PERSONAL = {"email": find_emails, "phone": find_phones, "ip": find_addresses, "user": find_users}
_PLACEHOLDERS = Cue(r"PII_[A-Z][A-Z0-9_]{0,40}?_\d{12}")


class Detector:
    def __init__(self, privacy: Privacy) -> None:
        self._kinds = frozenset[str](privacy.kinds)
        self._custom = Custom(privacy.terms, privacy.patterns)
        self._allowed = {value.encode("utf-8", "surrogatepass").lower() for value in privacy.allow}

    def warm(self) -> None:
        """Compiles what is slow, which the first `find` would otherwise wait for."""
        self.find(["warm"])

    def find(self, texts: Sequence[str], vendor_tokens_only: bool = False) -> list[list[Finding]]:
        """For each text, its findings in order. They never overlap."""
        return in_runs(lambda run: self._share_of(Batch(run), vendor_tokens_only), texts)

    def _share_of(self, batch: Batch, vendor_tokens_only: bool) -> list[list[Finding]]:
        wanted = [
            finding
            for finding in self._find_in(batch, vendor_tokens_only)
            if not self._allowed or batch.data[finding.start : finding.end].lower() not in self._allowed
        ]
        return batch.share_out(_outside_placeholders(_merged(wanted), batch.data) if wanted else [])

    def _find_in(self, batch: Batch, vendor_tokens_only: bool) -> Iterator[Finding]:
        """Where two find the same text, the earlier names its kind."""
        data = batch.unescaped()
        if "secret" in self._kinds:
            yield from (
                Finding(start, end, "secret", "looks like a secret")
                for start, end in _secrets(data, vendor_tokens_only)
            )
        if vendor_tokens_only:
            return
        if not self._kinds.isdisjoint(("card", "iban", "ssn")):
            yield from (finding for finding in find_accounts(data) if finding.kind in self._kinds)
        for kind, finder in _PERSONAL.items():
            if kind in self._kinds:
                yield from (Finding(start, end, kind) for start, end in finder(data))
        yield from self._custom.find(batch)


def _secrets(data: bytes, vendor_tokens_only: bool) -> list[Span]:
    spans = [*find_vendor_tokens(data), *find_private_keys(data)]
    if vendor_tokens_only:
        return spans
    spans += [span for finder in _BY_CONTEXT for span in finder(data)]
    return [*spans, *find_nearby(data, sorted(start for start, _ in spans))]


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
    taken = list(_PLACEHOLDERS.spans(data))
    ends = [end for _, end in taken]
    for finding in findings:
        start, end = finding[:2]
        index = bisect_right(ends, start)
        if index == len(taken) or taken[index][0] >= end:
            yield finding
            continue
        # What is left beside a placeholder is kept only if it could be a secret by itself.
        while start < end:
            stop, resume = taken[index] if index < len(taken) else (end, end)
            if min(stop, end) - start >= 6:
                yield finding._replace(start=start, end=min(stop, end))
            start, index = resume, index + 1
