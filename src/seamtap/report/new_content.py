"""Reads parts of a stored request one by one, to find what is new in it without reading the shared history."""

from collections import Counter
from collections.abc import Iterable

from seamtap.report.pieces import Piece, identity, message_in, name_results, shared_start
from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.prompt import Part, Prompt


class StoredPrompt:
    """The parts of a call's request, or with `previous` of the one before. Empty if pruned or in no format."""

    def __init__(self, reader: CallReader, call: CallRow, *, previous: bool = False, original: bool = False) -> None:
        """With `original`, the parts are those that the harness sent."""
        manifest, format = reader.manifest(call.previous if previous else call.seq), call.format
        if original and manifest:
            exchange = reader.exchange(call)
            manifest, format = manifest.original or manifest, (exchange and exchange.harness_format) or format
        self.manifest, self._reader, self._format = manifest, reader, format
        self.heads = manifest.fields or [] if manifest else []
        self.ids = manifest.part_ids()[1:] if manifest else []

    def pieces(self, indexes: Iterable[int]) -> list[Piece]:
        found = []
        for index in indexes:
            if raw := self._reader.part(self.ids[index]):
                part = Part(self._field(index), raw, index >= len(self.heads))
                message = message_in(Prompt(FORMATS[self._format], {}, []), part)
                found += [Piece(index, self.place(index), message.role, block) for block in message.blocks]
        name_results([piece.block for piece in found])
        return found

    def place(self, index: int) -> str:
        if index >= len(self.ids):
            return "a part that was left out"
        return self._field(index) + (f"[{index - len(self.heads)}]" if index >= len(self.heads) else "")

    def not_in(self, other: "StoredPrompt") -> list[int]:
        """Returns the indexes of the parts that the other lacks. Moving a cache marker makes a part differ."""
        shared = shared_start(self.ids, other.ids)
        left, found = Counter(other.ids[shared:]), []
        for index, id in enumerate(self.ids[shared:], shared):
            left[id] -= 1
            if left[id] < 0:
                found.append(index)
        return found

    def _field(self, index: int) -> str:
        return self.heads[index] if index < len(self.heads) else FORMATS[self._format].history_field


def changed_format(reader: CallReader, call: CallRow) -> bool:
    """Whether the previous call was sent in another format, as at each end of a fallback."""
    query = "SELECT 1 FROM calls WHERE seq = ? AND format != ?"
    return reader.db.execute(query, (call.previous, call.format)).fetchone() is not None


def new_pieces(reader: CallReader, call: CallRow, *, with_echo: bool = True) -> list[Piece]:
    """Returns the blocks that the previous request lacked, or all of them if that one is no longer stored.

    The echo is the harness's copy of the previous reply, where the record has that reply too. After a change of format
    only the harness's own requests can be compared, so the blocks are from those.
    """
    original = changed_format(reader, call)
    now, before = (StoredPrompt(reader, call, previous=each, original=original) for each in (False, True))
    if not (added := now.pieces(now.not_in(before))):
        return []
    removed, found = Counter(map(identity, before.pieces(before.not_in(now)))), []
    has_reply = call.conversation != call.id and before.manifest is not None and before.manifest.fields is not None
    for piece in added:
        if removed and removed[key := identity(piece)] > 0:
            removed[key] -= 1
        elif with_echo or not has_reply or piece.role != "assistant":
            found.append(piece)
    return found
