"""Keeping private values out of the record. A secret that was masked once is remembered, encrypted, in masked.db."""

import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from seamtap.config.privacy import Privacy
from seamtap.privacy.detect import Finding, starts_with_private_key
from seamtap.privacy.detectors import Detectors
from seamtap.privacy.finder import Finder, joined, replaced
from seamtap.privacy.known import KnownValues, Match
from seamtap.privacy.reach import Caller, is_word
from seamtap.privacy.text import Text
from seamtap.privacy.vault_search import search_of
from seamtap.store.crypto import masked_path, vault_path
from seamtap.store.database import BusyError
from seamtap.store.vault import Entry
from seamtap.wire import jsonio
from seamtap.wire.http.credentials import MASK
from seamtap.wire.prompt.attachments import with_changed_text
from seamtap.wire.prompt.strings import map_strings

# Quotes, escapes and lines stay, since a string may itself hold JSON. A `\u` escape is a letter like any other.
_HIDDEN = re.compile(r"""(\\[^u]|["\r\n])|(?:\\u|[^"\\\r\n])+""")
_BINARY = re.compile(r"(?:data:[\w/+.;=-]{1,100},)?[A-Za-z0-9+/_-]{1000}")
# The record's parts are stored without their format, so a protocol's settings are told by their keys.
_SETTING_KEYS = frozenset((
    "type", "role", "name", "model", "object", "status", "mode", "format", "include", "enum", "required", "tool_choice",
    "effort", "reasoning_effort", "thinkingLevel", "verbosity", "summary", "display", "service_tier",
    "stop_reason", "finish_reason", "finishReason",
))  # fmt: skip


class Mask:
    """Masks secrets and the vault's values, for one thread. Raises StoreError if the vault cannot be read."""

    def __init__(self, privacy: Privacy) -> None:
        allow = [*privacy.allow, MASK, MASK.strip("[]")]
        self._privacy = replace(privacy, kinds=list({*privacy.kinds, "secret"}), allow=allow, cloakpipe=None)
        self._secrets = Detectors(Privacy(kinds=["secret"], allow=allow))
        self._all: Detectors | None = None
        self._cloaked, self._masked = search_of(vault_path()), search_of(masked_path())
        self._finder = Finder(self._privacy, self._cloaked, self._masked)

    def bodies(
        self,
        bodies: Sequence[bytes],
        uncloaked: Sequence[bytes] = (),
        project: str | None = None,
        session: str | None = None,
    ) -> list[bytes]:
        """Masks both lists. `uncloaked` bodies should have been cloaked, so they get all of the user's detectors."""
        usual, unusual = [_Body(data) for data in bodies], [_Body(data) for data in uncloaked]
        texts, more = _texts(usual), _texts(unusual)
        detected = _detect(self._secrets, texts)
        if more:
            self._all = self._all or Detectors(self._privacy)
            detected += _detect(self._all, more)
        self._cloaked.catch_up()
        self._masked.catch_up()
        private = self._finder.search(texts + more, detected, Caller(project, session)).private
        with suppress(BusyError):  # what was learnt stays in force, and goes with the next save
            self._masked.save()
        return _masked(usual + unusual, texts + more, private)


class ValueMask:
    """Masks the given values and nothing else, in what is already stored."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self._known = KnownValues(entries)

    def bodies(self, bodies: Sequence[bytes]) -> list[bytes]:
        texts = _texts(opened := [_Body(data) for data in bodies])
        found = self._known.find_in_each([text.value for text in texts])
        private = [
            joined([each for each in matches if text.place != "setting" or not is_word(each.entry.value)])
            for text, matches in zip(texts, found, strict=True)
        ]
        return _masked(opened, texts, private)


class _Body:
    def __init__(self, data: bytes) -> None:
        self._data, self._is_json = data, True
        self.texts: list[Text] = []
        try:
            self._value: Any = jsonio.loads(data)
        except jsonio.UnreadableError:
            self._value, self._is_json = data.decode(errors="surrogateescape"), False
        self._map(self._note)

    def with_texts(self, changed: dict[Text, str]) -> bytes:
        if not changed or changed.keys().isdisjoint(self.texts):
            return self._data
        value = self._map(lambda text: changed.get(text, text.value))
        return jsonio.dumps(value) if self._is_json else str(value).encode(errors="surrogateescape")

    def _note(self, text: Text) -> str:
        self.texts.append(text)
        return text.value

    def _map(self, change: Callable[[Text], str]) -> Any:
        def each(text: str, key: str | None) -> str:
            new = change(self._text(text, key))
            if key in ("data", "file_data") or text.startswith("data:"):  # it may be a text file in base64
                inside = with_changed_text(text, lambda content: change(Text(content, key="text")))
                return new if inside == text else inside
            return new

        return map_strings(self._value, each)

    def _text(self, text: str, key: str | None) -> Text:
        """Classifies a string. Without a key, it is an object's key or the whole body."""
        is_setting = len(text) < 100 and (key in _SETTING_KEYS if key else isinstance(self._value, dict))
        return Text(text, "setting" if is_setting and " " not in text else "other", key)


def _masked(bodies: list[_Body], texts: list[Text], private: list[list[Match]]) -> list[bytes]:
    changed = {
        text: replaced(text.value, ((start, end, _hide(text.value[start:end])) for start, end, _ in found))
        for text, found in zip(texts, private, strict=True)
        if found
    }
    return [body.with_texts(changed) for body in bodies]


def _texts(bodies: list[_Body]) -> list[Text]:
    return list(dict.fromkeys(text for body in bodies for text in body.texts if text.value))


def _detect(detectors: Detectors, texts: list[Text]) -> list[list[Finding]]:
    return detectors.find([Text("") if _is_binary(text.value) else text for text in texts], [])


def _is_binary(text: str) -> bool:
    """Whether it is an image or a signature, in which a detector would find only false positives."""
    is_one_word = bool(_BINARY.match(text)) and not any(mark in text for mark in ' \n"')
    return is_one_word and not starts_with_private_key(text)


def _hide(value: str) -> str:
    return _HIDDEN.sub(lambda found: found[1] or MASK, value)
