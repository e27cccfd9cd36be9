"""What pins need to know of a part, worked out once for each distinct part."""

from collections import defaultdict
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


class Shapes:
    def __init__(self) -> None:
        self._known: dict[str, Recent[Shape]] = defaultdict(Recent)  # by format

    def of(self, request: Request) -> list[Shape]:
        known = self._known[request.format.name]
        known.make_room(len(request.parts))
        return [
            known.get(key := part.digest) or known.recall(key) or known.setdefault(key, _learn(request.format, part))
            for part in request.parts
        ]


def _learn(format: Format, part: Part) -> Shape:
    opened = OpenPart(format, part)
    return shape_of(format, opened.role, opened.blocks)


def shape_of(format: Format, role: Role, blocks: list[Block]) -> Shape:
    marks = tuple(_mark(format, role, block) for block in blocks)
    weight = sum(int.from_bytes(mark.identity) for mark in marks if not mark.signed)
    return Shape(role, marks, weight, any(mark.signed for mark in marks), any(block.is_summary for block in blocks))


def _mark(format: Format, role: Role, block: Block) -> Mark:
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
    if block.signed:
        identity = _hash("signed", jsonio.dumps([block.signature, block.text]))  # harnesses add and drop other fields
    return Mark(identity, block.kind, None if block.signed else answer, block.signed, block.id)


def _hash(purpose: str, data: bytes) -> bytes:
    return sha256(b"%b %b" % (purpose.encode(), data)).digest()[:12]
