"""Bringing the contents of a version 1 vault into today's tables."""

import re
from collections.abc import Iterator

from seamtap.privacy.detect import is_code_or_word
from seamtap.privacy.reach import Caller, learnt
from seamtap.privacy.spellings import with_decoded
from seamtap.store.vault import Entry, Original, Writing

_REASON = "found by an earlier version"
_OLD_SECRET_PIECE = re.compile(r"[\w\-.+/=]+")


def upgrade(vault: Writing) -> Iterator[Entry]:
    """Moves every placeholder, and yields the entries. They have no project, so all but code and words spread."""
    texts, kinds, by_hand = dict[str, str](), dict[str, str](), list[str]()
    for page_texts, page_kinds, page_added in vault.take_old_pages():
        texts |= page_texts
        kinds |= page_kinds
        by_hand += page_added
    secrets = [*by_hand, *(value for value, kind in kinds.items() if kind == "secret")]
    wholes = {piece: value for value in secrets for piece in _OLD_SECRET_PIECE.findall(value)}
    for name, text in texts.items():
        whole = text if text in kinds else wholes.get(text, text)
        vault.put_placeholder(name, Original(text, name[len("PII_") : name.rindex("_")].lower()), whole)
    for value in by_hand:
        yield from with_decoded(Entry.by_hand(value), Caller())
    for value, kind in kinds.items():
        is_mistake = kind == "secret" and is_code_or_word(value)
        entry = learnt(value, kind, Caller(), _REASON)
        yield from [entry._replace(everywhere=False)] if is_mistake else with_decoded(entry, Caller())
