"""What a call brought that the call before it lacked, found without reading the history that they share."""

from collections import Counter
from dataclasses import dataclass

from seamtap.report.pieces import Piece, identity, message_in, name_results, shared_start
from seamtap.store.reader import CallReader
from seamtap.store.records import CallRow
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.prompt import Part, Prompt


@dataclass(frozen=True, slots=True)
class StoredPart:
    id: int
    index: int  # in its request
    field: str
    position: int | None  # in the history

    @property
    def place(self) -> str:
        return self.field if self.position is None else f"{self.field}[{self.position}]"


@dataclass(frozen=True, slots=True)
class Turnover:
    """The parts in which a request differs from the one before it. Moving a cache marker makes a part differ."""

    came: list[StoredPart]
    went: list[StoredPart]
    whole_body: int | None = None  # the one part of a request that is in no format


def brought(reader: CallReader, call: CallRow) -> list[Piece]:
    """With the harness's echo of the reply before. Everything, where the call before is no longer stored."""
    return new_pieces(reader, call, turnover(reader, call))


def echoes(reader: CallReader, call: CallRow) -> bool:
    """Whether what the model says in `brought` is already in the record, as the reply before."""
    before = reader.manifest(call.previous)
    return call.conversation != call.id and before is not None and before.fields is not None


def turnover(reader: CallReader, call: CallRow) -> Turnover:
    now, before = reader.manifest(call.seq), reader.manifest(call.previous)
    if now is None or now.fields is None:
        return Turnover([], [], now.steps[0] if now else None)
    history = FORMATS[call.format].history_field
    ids, old_ids = now.part_ids()[1:], before.part_ids()[1:] if before else []
    shared = shared_start(ids, old_ids)

    def only_in(own: list[int], fields: list[str], other: list[int]) -> list[StoredPart]:
        left, found = Counter(other[shared:]), []
        for index, id in enumerate(own[shared:], shared):
            left[id] -= 1
            if left[id] < 0:
                position = index - len(fields)
                found.append(StoredPart(id, index, *((fields[index], None) if position < 0 else (history, position))))
        return found

    return Turnover(only_in(ids, now.fields, old_ids), only_in(old_ids, (before and before.fields) or [], ids))


def new_pieces(reader: CallReader, call: CallRow, parts: Turnover) -> list[Piece]:
    came = stored_pieces(reader, call, parts.came)
    name_results([piece.block for piece in came])
    went, found = Counter(map(identity, stored_pieces(reader, call, parts.went))), []
    for piece in came:
        if went and went[key := identity(piece)] > 0:
            went[key] -= 1
        else:
            found.append(piece)
    return found


def stored_pieces(reader: CallReader, call: CallRow, parts: list[StoredPart]) -> list[Piece]:
    request = Prompt(FORMATS[call.format], {}, [])
    return [
        Piece(part.index, part.place, message.role, block)
        for part in parts
        if (raw := reader.part(part.id))
        for message in [message_in(request, Part(part.field, raw, part.position is not None))]
        for block in message.blocks
    ]
