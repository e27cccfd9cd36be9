"""Keeping private values out of the record: one way, with nothing added to the vault."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.privacy.detect import Finding
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import finder_for, replaced
from seamtap.privacy.known import KnownValues
from seamtap.privacy.text import Text
from seamtap.wire import jsonio
from seamtap.wire.credentials import MASK
from seamtap.wire.strings import map_strings

_MOST_LEARNT = 50_000  # spellings, which take some 10 MB
# Quotes, escapes and lines stay, since a string may itself hold JSON.
_HIDDEN = re.compile(r"""(\\(?:u[0-9a-fA-F]{4}|.)|["\r\n])|[^"\\\r\n]+""")
_BINARY = re.compile(r"(?:data:[\w/+.;=-]{1,100},)?[A-Za-z0-9+/_-]{1000}")


class Mask:
    """For one thread. Masks secrets, and whatever the vault knows."""

    def __init__(self, privacy: Privacy) -> None:
        allow = [*privacy.allow, MASK, MASK.strip("[]")]
        self._privacy = replace(privacy, kinds=list({*privacy.kinds, "secret"}), allow=allow, cloakpipe=None)
        self._secrets = Detectors(Privacy(kinds=["secret"], allow=allow))
        self._all: Detectors | None = None
        self._finder, self._learnt = finder_for(privacy), KnownValues()

    def bodies(self, bodies: Sequence[bytes], uncloaked: Sequence[bytes] = ()) -> list[bytes]:
        """Of both lists. What was meant to be cloaked and is not gets all of the user's detectors."""
        usual, unusual = [_Body(data) for data in bodies], [_Body(data) for data in uncloaked]
        texts, more = _texts(usual), _texts(unusual)
        detected = _detect(self._secrets, texts)
        if more:
            self._all = self._all or Detectors(self._privacy)
            detected += _detect(self._all, more)
        return self._masked(usual + unusual, texts + more, detected)

    def known_only(self, bodies: Sequence[bytes]) -> list[bytes]:
        texts = _texts(opened := [_Body(data) for data in bodies])
        return self._masked(opened, texts, [[] for _ in texts])

    def _masked(self, bodies: list["_Body"], texts: list[Text], detected: list[list[Finding]]) -> list[bytes]:
        if len(self._learnt) > _MOST_LEARNT:
            self._learnt = KnownValues()
        if self._finder.vault.path.exists():
            with suppress(UserError):  # a call that needs the vault tells of it
                self._finder.catch_up()
        private = self._finder.search(texts, detected, self._learnt).private
        changed = {
            text: replaced(text.value, found, _hide) for text, found in zip(texts, private, strict=True) if found
        }
        return [body.with_texts(changed) for body in bodies]


class _Body:
    def __init__(self, data: bytes) -> None:
        self._data, self._is_json = data, True
        self.texts: list[Text] = []
        try:
            self._value: Any = jsonio.loads(data)
        except jsonio.UnreadableError:
            self._value, self._is_json = data.decode(errors="surrogateescape"), False
        map_strings(self._value, self._note)

    def with_texts(self, changed: dict[Text, str]) -> bytes:
        if not changed or changed.keys().isdisjoint(self.texts):
            return self._data
        value = map_strings(self._value, lambda text, key: changed.get(Text(text, key=key), text))
        return jsonio.dumps(value) if self._is_json else str(value).encode(errors="surrogateescape")

    def _note(self, text: str, key: str | None) -> str:
        self.texts.append(Text(text, "other", key))
        return text


def _texts(bodies: list[_Body]) -> list[Text]:
    return list(dict.fromkeys(text for body in bodies for text in body.texts if text.value))


def _detect(detectors: Detectors, texts: list[Text]) -> list[list[Finding]]:
    return detectors.find([Text("") if _is_binary(text.value) else text for text in texts], [])


def _is_binary(text: str) -> bool:
    """An image or a signature, in which a detector would only find what chance put there."""
    return bool(_BINARY.match(text)) and not any(mark in text for mark in ' \n"')


def _hide(value: str) -> str:
    return _HIDDEN.sub(lambda found: found[1] or MASK, value)
