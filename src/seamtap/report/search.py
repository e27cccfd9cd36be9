"""Searches calls for a text, in what was new in the request and in the reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from seamtap.report.calls import reply_blocks
from seamtap.report.new_content import StoredPrompt, new_pieces
from seamtap.report.pieces import readable, text_of, what_is
from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow
from seamtap.wire import jsonio

_AROUND = 60
# No JSON writer escapes these, so a run of them can be looked for in a part's bytes before it is parsed.
_NEVER_ESCAPED = re.compile(r"[a-z0-9_.@-]+")


@dataclass(frozen=True, slots=True)
class Hit:
    """The first match in a call, with a few words on each side."""

    call: CallRow
    place: str
    before: str
    match: str
    after: str


class CallSearch:
    def __init__(self, reader: CallReader, text: str) -> None:
        self._reader = reader
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._needle = max(_NEVER_ESCAPED.findall(text.lower()), key=len, default="").encode()
        self._may_match = lru_cache(50_000)(lambda part_id: self._needle in (reader.part(part_id) or b"").lower())

    def hit_in(self, call: CallRow) -> Hit | None:
        for place, text in self._texts(call):
            if found := self._pattern.search(text):
                start, end = found.span()
                before = text[max(start - _AROUND, 0) : start].rpartition("\n")[2].lstrip()
                return Hit(call, place, before, found[0], text[end : end + _AROUND].partition("\n")[0].rstrip())
        return None

    def _texts(self, call: CallRow) -> Iterator[tuple[str, str]]:
        reader = self._reader
        now = StoredPrompt(reader, call)
        added = now.not_in(StoredPrompt(reader, call, previous=True))
        # A request to count tokens repeats a conversation, and gives the model nothing new.
        if call.is_model_call and any(self._may_match(now.ids[index]) for index in added):
            yield from ((piece.label, piece.text) for piece in new_pieces(reader, call, with_echo=False))
        if now.manifest and now.manifest.fields is None and self._may_match(whole := now.manifest.part_ids()[0]):
            yield "request", readable(jsonio.loads_or_text(reader.part(whole) or b""))
        if (response := reader.response(call)) and self._needle in response.lower():
            blocks = reply_blocks(call, response)
            for block in blocks:
                yield f"reply, {what_is('assistant', block).removeprefix('assistant ')}", text_of(block)
            if not blocks and (call.outcome != "complete" or not call.is_model_call):
                yield "reply", readable(jsonio.loads_or_text(response))
