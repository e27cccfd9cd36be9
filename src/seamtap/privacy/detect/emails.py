"""Email addresses, less what only looks like one and what belongs to nobody."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect.lines import Lines
from seamtap.privacy.detect.reading import Cue, Span
from seamtap.privacy.detect.words import word_set

_DOMAIN = r"[a-zA-Z0-9\xc3-\xc5][\w\x80-\xc5-]*(?:\.[\w\x80-\xc5-]+)*\.[a-zA-Z]{2,24}_*\b"
_CUES = Cue("@" + _DOMAIN), Cue("%40" + _DOMAIN)
_LOCAL_BACKWARDS = re.compile(rb"(?:[\w.+-]|[\x80-\xbf][\xc3-\xc5]|'(?=[oOdD]\b))++")
_ESCAPE = re.compile(rb"\\[tr]|%[0-7][\dA-Fa-f]")
_NOT_DOMAINS = word_set("""
    png jpg jpeg gif svg webp ico js mjs cjs ts tsx jsx css scss json html htm txt rb go yaml yml toml lock
    patch diff tgz gz tar pem crt conf log service socket timer target mount slice example invalid test localhost
    local localdomain node wasm dll exe pdf map vue java kt
""")
_NOBODY = re.compile(
    rb"(?i)(?:git|hg|no-?reply|do-?not-?reply)@|.*[@.](?:example\.\w+(?:\.\w\w)?|openssh\.com|libssh\.org)$"
    rb"|(?:you|your\w*|user|name|email|someone|foo|test)@(?:your\w*|domain|host|email|company|bar|test)\.\w+$"
)
_LOGIN = re.compile(
    rb"://[^\s/@\"'<>,]*$|://[^\s/:]*:(?!\d+/)[^\s\"'<>,]*$"
    rb"|\b(?:ssh|scp|sftp|rsync|ssh-copy-id) (?:-\w+ (?:[^\s-]\S* )?)*$"
)


def find_emails(lines: Lines) -> Iterator[Span]:
    data = lines.data
    for at, end in (span for cue in _CUES for span in cue.spans(data)):
        local = _LOCAL_BACKWARDS.match(data[max(lines.at(at).start, at - 64) : at][::-1])
        if not local or end - at > 255 or data[end : end + 1] == b"(":
            continue
        start = at - len(local[0].rstrip(b".+-'_" if data[end - 1] == ord("_") else b".+-'"))  # Markdown's _emphasis_
        end = start + len(data[start:end].rstrip(b"_"))
        if escape := _ESCAPE.match(data, start - 1):
            start = escape.end()
        ending = data[at:end].rpartition(b".")[2]
        is_a_domain = ending.decode().lower() not in _NOT_DOMAINS and (ending[1:].islower() or ending.isupper())
        is_somebody = start < at and is_a_domain and not _NOBODY.match(data[start:end].replace(b"%40", b"@"))
        if is_somebody and not _LOGIN.search(lines.at(at).lead(start)[-100:]):
            yield start, end
