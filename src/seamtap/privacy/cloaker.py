"""Replacing private values by placeholders, each of which is in the vault before anyone sees it."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import sha256
from typing import NamedTuple

from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Finding
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import finder_for, in_pieces, joined, once_for_each, replaced
from seamtap.privacy.placeholders import LOOKALIKE_KIND, placeholder
from seamtap.privacy.text import Text
from seamtap.wire import jsonio

_NOTHING: Counter[str] = Counter()


class Cloaked(NamedTuple):
    texts: list[str]
    hidden: list[Counter[str]]  # how many values of each kind, in each text
    notices: list[str]


class Original(NamedTuple):
    """What a placeholder stands for."""

    value: str
    kind: str


class Cloaker:
    """Blocking, and safe for several threads."""

    def __init__(self, privacy: Privacy) -> None:
        self._detectors, self._finder = Detectors(privacy), finder_for(privacy)
        self._vault = self._finder.vault
        asked = [
            *(("kind", kind) for kind in privacy.kinds),
            *(("term", term) for term in privacy.terms),
            *(("pattern", pattern) for pattern in privacy.patterns.values()),
            *((name, "") for name in ("tool_definitions", "thinking", "cloakpipe") if getattr(privacy, name)),
        ]
        self._scope, self._allowed = frozenset(map(_opaque, asked)), frozenset(map(_opaque, privacy.allow))

    def warm(self) -> None:
        self._detectors.warm()
        self._finder.catch_up()

    def scope(self) -> frozenset[str]:
        """A word for each thing that the user asked to hide. A new epoch is one too: old placeholders may be void."""
        contents = self._vault.read()
        return self._scope.union(list(contents.added.values()), [contents.epoch])

    def allowed(self) -> frozenset[str]:
        return self._allowed

    def values(self) -> dict[str, str]:
        """By placeholder."""
        return self._vault.read().values

    def original(self, placeholder: str) -> Original | None:
        """Looks up a placeholder, spelled as it was issued. It waits for no lock that a writer holds."""
        value = self._vault.read().values.get(placeholder)
        return None if value is None else Original(value, placeholder[4:-13].lower())

    def mark_restored(
        self, placeholders: Collection[str], project: str | None = None, session: str | None = None
    ) -> None:
        """Keeps searching for the values that a reply got back, since they can now turn up without their context."""
        originals = filter(None, map(self.original, placeholders))
        self._vault.store({}, {value: kind for value, kind in originals if kind != LOOKALIKE_KIND}, placeholder)

    def cloak(self, texts: Sequence[Text], project: str | None = None, session: str | None = None) -> Cloaked:
        """Learns from all of the texts before it cloaks any. Without a project, every project's values are hidden."""
        contents, notices = self._finder.catch_up(), list[str]()
        private, alike, learnt = self._finder.search(texts, self._detectors.find(texts, notices))
        learnt = {value: kind for value, kind in learnt.items() if value not in contents.known}
        spans, counts, unnamed = [], [], dict[str, str]()
        for (value, place, *_), found, lookalike in zip(texts, private, alike, strict=True):
            counts.append(Counter(each.kind for each in found) if found else _NOTHING)
            # A file that holds a placeholder must come back holding it. Elsewhere, one of ours means its value.
            found += [
                Finding(start, end, LOOKALIKE_KIND)
                for start, end in lookalike
                if place == "tool_result" or value[start:end] not in contents.values
            ]
            spans.append(hidden := in_pieces(value, joined(found)) if found else [])
            for start, end, kind, *_ in hidden:
                if value[start:end] not in contents.placeholders:
                    unnamed.setdefault(value[start:end], kind)
        names = contents.placeholders
        if unnamed or learnt:
            stored = self._vault.store(unnamed, learnt, placeholder)
            if stored is not contents:  # the user forgot something meanwhile
                return self.cloak(texts, project, session)
        cloaked = [replaced(text.value, found, names.__getitem__) for text, found in zip(texts, spans, strict=True)]
        return Cloaked(cloaked, counts, notices)


cloaker_for = once_for_each(Cloaker)


def _opaque(value: object) -> str:
    """Only ever stored encrypted."""
    return sha256(jsonio.dumps(value)).hexdigest()[:16]
