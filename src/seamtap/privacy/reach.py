"""How far a known value spreads: only as far as it is distinctive.

| The value                                              | Is searched for                     |
| random, long and no word, or added by the user         | everywhere                          |
| a word, or short                                       | in its project, as a whole word     |
| an everyday word, or one that its file uses as a name  | nowhere: it needs its context       |
"""

import os
import re
import time
from typing import NamedTuple

from seamtap.privacy.detect import is_code_or_word, is_everyday_word, looks_random
from seamtap.store.vault import Entry

SHORTEST = 3
UNUSED_DAYS = 90
_LONG = 12
_WORD = re.compile(r"[^\W\d_]+(?:[-_. ][^\W\d_]+)?")  # or two, as in `home-assistant`
_PASSING_KINDS = {"date", "amount", "percentage"}  # of CloakPipe's: the same figure elsewhere is another fact


class Caller(NamedTuple):
    """The project and session of a call. What is not known errs toward hiding."""

    project: str | None = None
    session: str | None = None


def today() -> int:
    return int(time.time() // 86_400)


def is_ordinary(value: str) -> bool:
    """Whether the value means nothing without what gave it away."""
    is_long_enough = len(value) >= SHORTEST + value.isdigit()
    return not is_long_enough or not any(map(str.isalnum, value)) or is_everyday_word(value)


def is_distinctive(value: str, kind: str) -> bool:
    """Whether the value means the same in any project, and inside a longer word."""
    if kind != "secret" and len(value) >= 9 and any(char == "@" or char.isdigit() for char in value):
        return True
    return (len(value) >= _LONG and not _WORD.fullmatch(value)) or (len(value) >= 8 and looks_random(value))


def is_word(value: str) -> bool:
    """Whether the value is a word or a name of several, such as `read_file`."""
    return re.sub(r"[-_.]", "", value).isalpha() and not looks_random(value)


def learnt(value: str, kind: str, caller: Caller, reason: str = "", source: str = "", only_here: bool = False) -> Entry:
    """Makes the entry of a value that a detector found."""
    entry = Entry(value, kind, reason, source, today())
    if kind == "secret" and value.lower() == os.path.basename(caller.project or "").lower():
        only_here = True  # the project's own name is in its every path
    if kind in _PASSING_KINDS or is_ordinary(value) or (only_here and not looks_random(value)):
        return entry
    return _spread(entry, caller)


def restored(entry: Entry, caller: Caller) -> Entry:
    """Widens the entry of a value that a reply got back, since a tool can now print it with no context."""
    entry = entry._replace(restored=True, used=today())
    if entry.everywhere or len(entry.value) < SHORTEST:
        return entry
    is_common = entry.kind in _PASSING_KINDS or is_ordinary(entry.value) or is_code_or_word(entry.value)
    if is_common and caller.session and not entry.projects:  # it would mangle the project's code for good
        return entry._replace(sessions=(caller.session,))
    return _spread(entry, caller)


def is_searched(entry: Entry, caller: Caller) -> bool:
    if entry.allowed or has_aged(entry):
        return False
    in_project = caller.project in entry.projects if caller.project else bool(entry.projects)
    in_session = caller.session in entry.sessions if caller.session else bool(entry.sessions)
    return entry.everywhere or in_project or in_session


def has_aged(entry: Entry) -> bool:
    """Whether it is personal data that has been unused too long to be searched for. Secrets never expire."""
    return entry.kind != "secret" and not entry.restored and today() - entry.used > UNUSED_DAYS


def reach_of(entry: Entry) -> str:
    """Names the reach, for the user."""
    reaches = {
        "allowed": entry.allowed,
        "aged out": has_aged(entry),
        "everywhere": entry.everywhere,
        "project": entry.projects,
        "session": entry.sessions,
    }
    return next((name for name, holds in reaches.items() if holds), "where found")


def _spread(entry: Entry, caller: Caller) -> Entry:
    if caller.project and not is_distinctive(entry.value, entry.kind):
        return entry._replace(projects=(caller.project,))
    return entry._replace(everywhere=True)
