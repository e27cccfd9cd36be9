"""What pins need to know of a part, worked out once for each distinct part."""

from functools import partial
from hashlib import sha256
from typing import NamedTuple

from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.model import Block, Kind, Role
from seamtap.wire.prompt.blocks import OpenPart, content_of
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Part, Prompt


class BlockSummary(NamedTuple):
    """A block, without its content."""

    identity: bytes  # equal for equal content
    kind: Kind
    answer: bytes | None  # of what the model wrote: still equal after a harness has normalised it
    signed: bool
    id: str | None


class PartSummary(NamedTuple):
    role: Role
    blocks: tuple[BlockSummary, ...]
    checksum: int  # the sum of its blocks' identities, signed thinking aside; sums of these compare whole histories
    is_signed: bool
    is_compaction: bool


SummaryCache = PartCache[PartSummary]  # all calls share one


class Summaries:
    """Summarizes and opens the parts of one call, parsing none twice."""

    def __init__(self, known: SummaryCache) -> None:
        self._known = known
        self._opened: dict[tuple[str, str, bool, bytes], OpenPart] = {}
        self._last: tuple[Prompt, list[PartSummary]] | None = None

    def of(self, request: Prompt) -> list[PartSummary]:
        if self._last is None or self._last[0] is not request:
            format = request.format
            self._last = request, self._known.of(format, request.parts, partial(self._learn, format))
        return self._last[1]

    def open(self, format: Format, part: Part) -> OpenPart:
        key = format.name, part.field, part.listed, part.digest
        return self._opened.get(key) or self._opened.setdefault(key, OpenPart(format, part))

    def _learn(self, format: Format, part: Part) -> PartSummary:
        opened = self.open(format, part)
        return summarize_part(format, opened.role, opened.blocks)


def summarize_part(format: Format, role: Role, blocks: list[Block]) -> PartSummary:
    summaries = tuple(_summarize_block(format, role, block) for block in blocks)
    checksum = sum(int.from_bytes(each.identity) for each in summaries if not each.signed)
    is_compaction = any(block.is_compaction for block in blocks)
    return PartSummary(role, summaries, checksum, any(each.signed for each in summaries), is_compaction)


def _summarize_block(format: Format, role: Role, block: Block) -> BlockSummary:
    if block.signature:  # harnesses add and drop its other fields
        identity = _hash("signed", jsonio.dumps([block.signature, block.text]))
        return BlockSummary(identity, block.kind, None, True, block.id)
    identity, answer = _hash(role, content_of(block.node)), None
    if role == "assistant":
        if block.kind == "tool_call":
            known_by = block.id if block.id and format.calls_have_ids else [block.name, block.input]
            answer = _hash("call", jsonio.dumps(known_by, sort_keys=True))
        elif block.kind in ("text", "thinking"):
            answer = _hash(block.kind, jsonio.dumps(block.text.strip())) if block.text.strip() else None
        else:
            answer = _hash("other", identity)
    return BlockSummary(identity, block.kind, answer, False, block.id)


def _hash(purpose: str, data: bytes) -> bytes:
    return sha256(b"%b %b" % (purpose.encode(), data)).digest()[:12]
