"""What pins need to know of a part, worked out once for each distinct part."""

from collections import defaultdict
from functools import partial
from hashlib import sha256
from typing import NamedTuple

from seamtap.wire import jsonio
from seamtap.wire.blocks import OpenPart, content_of
from seamtap.wire.format import Format
from seamtap.wire.recent import Recent
from seamtap.wire.request import Part, Request
from seamtap.wire.view import Block, Kind, Role


class Mark(NamedTuple):
    """A block, without its content."""

    identity: bytes  # equal for equal content
    kind: Kind
    answer: bytes | None  # of what the model wrote: still equal after a harness has normalised it
    signed: bool
    id: str | None


class Shape(NamedTuple):
    role: Role
    marks: tuple[Mark, ...]
    weight: int  # the sum of its blocks' identities, signed thinking aside; sums of these compare whole histories
    is_signed: bool
    is_summary: bool


class KnownShapes(defaultdict[str, Recent[Shape]]):
    """By format. All calls share them."""

    def __init__(self) -> None:
        super().__init__(Recent)


class Shapes:
    """For one call, which then parses no part twice."""

    def __init__(self, known: KnownShapes) -> None:
        self._known = known
        self._opened: dict[tuple[str, str, bool, bytes], OpenPart] = {}
        self._last: tuple[Request, list[Shape]] | None = None

    def of(self, request: Request) -> list[Shape]:
        if self._last is None or self._last[0] is not request:
            format = request.format
            self._last = request, self._known[format.name].of(request.parts, partial(self._learn, format))
        return self._last[1]

    def open(self, format: Format, part: Part) -> OpenPart:
        key = format.name, part.field, part.listed, part.digest
        return self._opened.get(key) or self._opened.setdefault(key, OpenPart(format, part))

    def _learn(self, format: Format, part: Part) -> Shape:
        opened = self.open(format, part)
        return shape_of(format, opened.role, opened.blocks)


def shape_of(format: Format, role: Role, blocks: list[Block]) -> Shape:
    marks, weight, is_signed, is_summary = [], 0, False, False
    for block in blocks:
        marks.append(mark := _mark(format, role, block))
        weight += 0 if mark.signed else int.from_bytes(mark.identity)
        is_signed, is_summary = is_signed or mark.signed, is_summary or block.is_summary
    return Shape(role, tuple(marks), weight, is_signed, is_summary)


def _mark(format: Format, role: Role, block: Block) -> Mark:
    if block.signature:  # harnesses add and drop its other fields
        return Mark(_hash("signed", jsonio.dumps([block.signature, block.text])), block.kind, None, True, block.id)
    identity = _hash(role, content_of(block.node))
    answer = None
    if role == "assistant":
        if block.kind == "tool_call":
            known_by = block.id if block.id and format.calls_have_ids else [block.name, block.input]
            answer = _hash("call", jsonio.dumps(known_by, sort_keys=True))
        elif block.kind in ("text", "thinking"):
            answer = _hash(block.kind, jsonio.dumps(block.text.strip())) if block.text.strip() else None
        else:
            answer = _hash("other", identity)
    return Mark(identity, block.kind, answer, False, block.id)


def _hash(purpose: str, data: bytes) -> bytes:
    return sha256(b"%b %b" % (purpose.encode(), data)).digest()[:12]
