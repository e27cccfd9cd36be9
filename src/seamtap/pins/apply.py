"""One pass over a request: blocks that were sent before take their pinned form, and the others are offered as new.

Rules make one such pass, and cloaking makes one for each origin.
"""

from dataclasses import dataclass, replace

from seamtap.pins.deltas import as_delta, echoed_text, from_delta, is_delta
from seamtap.pins.store import PinBatch, PinSet
from seamtap.pins.summaries import BlockSummary, Summaries, summarize_part
from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.model import Block
from seamtap.wire.prompt.blocks import OpenPart, content_of, with_markers_of, without_markers
from seamtap.wire.prompt.prompt import Part, Prompt

AS_IT_IS = b""


@dataclass(slots=True)
class NewBlock:
    part: int
    position: int
    key: bytes
    summary: BlockSummary
    written: bytes | None  # what the model wrote, if it wrote this block


class PinPass:
    def __init__(self, name: str, pin_set: PinSet, known: Summaries, request: Prompt) -> None:
        self._name, self._request = name, request
        self._format = request.format
        self._pinned = pin_set.sections.get(name, {})
        self._pins: dict[bytes, bytes] = {}
        self._notes: dict[bytes, bytes] = {}
        self._open = known.open
        self._forms: dict[int, list[bytes]] = {}  # of the parts in which some block is not as the harness has it
        self.summaries = known.of(request)
        self._answers: dict[bytes, int] = {}
        self.new: list[NewBlock] = []
        self._look_up()

    def block(self, new: NewBlock) -> Block | None:
        """Returns the block to examine, without what the model wrote, or None if that is all of it."""
        block = self.open(new.part).blocks[new.position]
        if new.written is None:
            return block
        if block.kind == "tool_call":
            return self._format.with_call(block, "", {})
        return self._format.with_text(block, ".") if block.kind == "text" else None

    def pin(self, new: NewBlock, edited: Block | None) -> bool:
        """Pins a block's form, and tells whether it differs from the harness's. With None, it stays as it is."""
        original = self.open(new.part).blocks[new.position]
        block = _as_written(self._format, edited or original, new.written) if new.written else edited or original
        if block.node is original.node or block.node == original.node:
            return False
        self._pins[new.key] = form = as_delta(jsonio.dumps(without_markers(block.node)), content_of(original.node))
        self._set_form(new.part, new.position, form)
        return True

    def result(self) -> Prompt:
        if not self._forms:
            return self._request
        parts = list(self._request.parts)
        for index, forms in self._forms.items():
            last = parts[index].rebuilt
            if last is None or last[0] is not self._format or last[1] != forms:
                last = parts[index].rebuilt = self._format, list(forms), self._rebuild(index, forms)
            parts[index] = last[2]
        return self._request.with_parts(parts)

    def note(self, key: bytes) -> bytes | None:
        return self._notes.get(key, self._pinned.get(key))

    def set_note(self, key: bytes, value: bytes) -> None:
        if self.note(key) != value:
            self._notes[key] = value

    def pin_answers(self, written: list[Block], given: list[Block], *, unchanged_too: bool) -> bool:
        """Pins what the model wrote, for when the harness sends back what it got. Tells whether the two differ."""
        pairs = _pairs(written, given)
        for block, block_summary in zip(given, summarize_part(self._format, "assistant", given).blocks, strict=True):
            if block_summary.answer:
                key = b"%b %d" % (block_summary.answer, self._answers.setdefault(block_summary.answer, 0))
                self._answers[block_summary.answer] += 1
                source = pairs.get(id(block))
                if source and (unchanged_too or source.node != block.node or key in self._pinned):
                    self._notes[key] = as_delta(_writing(source), echoed_text(block))
        return written != given

    def add_to(self, batch: PinBatch, *, afresh: bool) -> None:
        """Hands over what this pass has pinned since the last time."""
        pins, notes = ({}, self._pins | self._notes) if afresh else (self._pins, self._notes)
        for entries, added in ((batch.pins, pins), (batch.notes, notes)):
            if added:
                entries[self._name] = added
        self._pins, self._notes = {}, {}

    def open(self, index: int) -> OpenPart:
        return self._open(self._format, self._request.parts[index])

    def _look_up(self) -> None:
        """Finds each block's pin. It runs for every block of every turn, and a Counter would take twice as long."""
        pinned, answers = self._pinned.get, self._answers
        repeats: dict[bytes, int] = {}
        for index, summary in enumerate(self.summaries):
            for position, (key, _, answer, signed, _) in enumerate(summary.blocks):
                if signed:
                    continue
                if key in repeats:
                    repeats[key] += 1
                    key = b"%b:%d" % (key, repeats[key])
                else:
                    repeats[key] = 0
                if answer:
                    answers[answer] = answers.get(answer, 0) + 1
                if (form := pinned(key)) is None:
                    written = pinned(b"%b %d" % (answer, answers[answer] - 1)) if answer else None
                    if written and is_delta(written):
                        written = from_delta(written, echoed_text(self.open(index).blocks[position]))
                    self.new.append(NewBlock(index, position, key, summary.blocks[position], written))
                    self._pins[key] = AS_IT_IS
                elif form:
                    self._set_form(index, position, form)

    def _set_form(self, index: int, position: int, form: bytes) -> None:
        if index not in self._forms:
            self._forms[index] = [AS_IT_IS] * len(self.summaries[index].blocks)
        self._forms[index][position] = form

    def _rebuild(self, index: int, forms: list[bytes]) -> Part:
        opened = self.open(index)
        blocks = [
            replace(block, node=with_markers_of(block.node, jsonio.loads(_whole(form, block)))) if form else block
            for block, form in zip(opened.blocks, forms, strict=True)
        ]
        return opened.with_blocks(blocks) or self._request.parts[index]


def _whole(form: bytes, original: Block) -> bytes:
    whole = from_delta(form, content_of(original.node)) if is_delta(form) else form
    assert whole  # a pin's key is a hash of that very content
    return whole


def _pairs(written: list[Block], given: list[Block]) -> dict[int, Block]:
    """Maps each given block's id() to its source. A reply that lost a call goes back as the harness has it."""
    pairs: dict[int, Block] = {}
    for kind in ("tool_call", "text", "thinking", "other", "media"):
        before, after = ([block for block in blocks if block.kind == kind] for blocks in (written, given))
        if kind == "tool_call" and [block.id for block in before] != [block.id for block in after]:
            return {}
        if len(before) == len(after):
            pairs.update(zip(map(id, after), before, strict=True))
    # Arguments that are no JSON were cut short or garbled, and a provider would refuse them.
    return {key: block for key, block in pairs.items() if not (block.arguments and isinstance(block.input, str))}


def _writing(block: Block) -> bytes:
    return jsonio.dumps([block.name, block.arguments or block.input] if block.kind == "tool_call" else block.text)


def _as_written(format: Format, block: Block, writing: bytes) -> Block:
    written = jsonio.loads(writing)
    if block.kind == "tool_call":
        return format.with_call(block, *written)
    return format.with_text(block, written) if block.kind == "text" or block.text != written else block
