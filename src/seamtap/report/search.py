"""Finding the calls that brought a text: in what was new in the request, or in the reply."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from seamtap.report.calls import reply_blocks
from seamtap.report.new_content import echoes, new_pieces, turnover
from seamtap.report.pieces import readable, text_of, what_is
from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow
from seamtap.wire import jsonio

_AROUND = 60
_REMEMBERED = 50_000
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


class Finder:
    def __init__(self, reader: CallReader, text: str) -> None:
        self._reader = reader
        self._pattern = re.compile(re.escape(text), re.IGNORECASE)
        self._clue = max(_NEVER_ESCAPED.findall(text.lower()), key=len, default="").encode()
        self._has_clue: dict[int, bool] = {}

    def hit_in(self, call: CallRow) -> Hit | None:
        for place, text in self._texts(call):
            if found := self._pattern.search(text):
                start, end = found.span()
                before = text[max(start - _AROUND, 0) : start].rpartition("\n")[2].lstrip()
                return Hit(call, place, before, found[0], text[end : end + _AROUND].partition("\n")[0].rstrip())
        return None

    def _texts(self, call: CallRow) -> Iterator[tuple[str, str]]:
        reader = self._reader
        parts = turnover(reader, call)
        # A count of tokens repeats a conversation, and brings the model nothing.
        if call.is_model_call and any(self._may_match(part.id) for part in parts.came):
            is_echo = echoes(reader, call)
            for piece in new_pieces(reader, call, parts):
                if not (is_echo and piece.role == "assistant"):
                    yield piece.label, piece.text
        if parts.whole_body and self._may_match(parts.whole_body):
            yield "request", readable(jsonio.loads_or_text(reader.part(parts.whole_body) or b""))
        if (response := reader.response(call)) and self._clue in response.lower():
            blocks = reply_blocks(call, response)
            for block in blocks:
                yield f"reply, {what_is('assistant', block).removeprefix('assistant ')}", text_of(block)
            if not blocks and (call.outcome != "complete" or not call.is_model_call):
                yield "reply", readable(jsonio.loads_or_text(response))

    def _may_match(self, part_id: int) -> bool:
        if part_id not in self._has_clue:
            if len(self._has_clue) > _REMEMBERED:
                self._has_clue.clear()
            self._has_clue[part_id] = self._clue in (self._reader.part(part_id) or b"").lower()
        return self._has_clue[part_id]
