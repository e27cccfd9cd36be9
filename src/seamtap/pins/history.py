"""Whether the provider still has the history that it saw, and what must be left out where it has not.

Both questions compare the harness's view with the provider's by one number, the difference of their weights. What
the harness changes by itself moves both views alike, and so is never laid at seamtap's door.
"""

from itertools import accumulate, compress, pairwise

import msgspec

from seamtap.pins.conversation import Conversation
from seamtap.pins.summaries import PartSummary, summarize_part
from seamtap.wire import jsonio
from seamtap.wire.model import Block
from seamtap.wire.prompt.prompt import Part, Prompt

_LAST = b"last"


class _Sent(msgspec.Struct, array_like=True):
    """The last request that a provider took."""

    origin: str
    rerouted: bool
    cloaked: bool
    own_parts: int
    own_history: str
    sent_parts: int
    difference: str


class History:
    """One request, as it is about to go to one origin."""

    def __init__(self, conversation: Conversation, sent: Prompt, origin: str, own_origin: str, cloaked: bool) -> None:
        self._conversation, self._sent = conversation, sent
        self._origin, self._own_origin = origin, own_origin
        self._own_shapes, self._sent_shapes = conversation.own_shapes, conversation.shapes.of(sent)
        self._own_sums = _sums(self._own_shapes)
        self._sent_sums = self._own_sums if sent is conversation.request else _sums(self._sent_shapes)
        noted = conversation.note(_LAST)
        self._last = msgspec.msgpack.decode(noted, type=_Sent) if noted else None
        self.last_origin = self._last.origin if self._last else None
        self.was_rerouted = bool(self._last and self._last.rerouted)
        self.was_cloaked = bool(self._last and self._last.cloaked)
        self._is_cloaked = cloaked

    def note_as_sent(self) -> None:
        """Makes this request the one that the next is compared with, if a provider takes it."""
        own_parts, sent_parts = _lasting(self._own_shapes), _lasting(self._sent_shapes)
        rerouted, difference = self._origin != self._own_origin, self._difference(own_parts, sent_parts)
        own_history = self._own_history(own_parts)
        now = _Sent(self._origin, rerouted, self._is_cloaked, own_parts, own_history, sent_parts, difference)
        self._conversation.set_note(_LAST, msgspec.msgpack.encode(now))
        self._conversation.has_changes |= difference != "0" or rerouted or self._is_cloaked

    def is_rewritten(self) -> bool:
        """Whether the harness only added to the last request, and what is sent does not."""
        if (last := self._last) is None or last.own_parts > len(self._own_shapes):
            return False
        if last.own_history != self._own_history(last.own_parts):
            return False
        return last.difference != self._difference(last.own_parts, min(last.sent_parts, len(self._sent_shapes)))

    def without_void_thinking(self) -> tuple[Prompt, int]:
        """The request without the signed thinking that this origin would refuse, and how much is newly left out."""
        if self._sent.format.signatures_need == "nothing":
            return self._sent, 0
        signed = ((index, shape) for index, shape in enumerate(self._own_shapes) if shape.is_signed)
        own_places = {mark.identity: index for index, shape in signed for mark in shape.marks}
        parts: list[Part | None] = list(self._sent.parts)
        newly_void, is_changed = 0, False
        for index, shape in enumerate(self._sent_shapes):
            void = set()
            for identity in (mark.identity for mark in shape.marks if mark.signed) if shape.is_signed else ():
                if self._conversation.note(key := b"void %b %b" % (self._origin.encode(), identity)):
                    void.add(identity)
                elif not self._holds(identity, own_places.get(identity), index):
                    self._conversation.set_note(key, b"1")
                    self._conversation.has_changes = True
                    void.add(identity)
                    newly_void += 1
            if void:
                opened = self._conversation.shapes.open(self._sent.format, self._sent.parts[index])
                kept = compress(opened.blocks, (mark.identity not in void for mark in shape.marks))
                parts[index], is_changed = opened.with_blocks(list(kept)), True
                if self._sent.format.ties_thinking:
                    self._untie(parts, index + 1)
        return self._sent.with_parts(list(filter(None, parts))) if is_changed else self._sent, newly_void

    def seal(self, written: list[Block]) -> None:
        """Remember for which history, and by whom, the reply's thinking was signed."""
        seal = self._seal(self._origin, self._difference(len(self._own_shapes), len(self._sent_shapes)))
        for block, after in pairwise([*written, None]):
            if block and block.signed:
                (mark,) = summarize_part(self._sent.format, "assistant", [block]).marks
                self._conversation.set_note(b"seal %b" % mark.identity, seal)
                if self._sent.format.ties_thinking and after and after.id:
                    self._conversation.set_note(b"tie %b" % mark.identity, jsonio.dumps(after.id))

    def _untie(self, parts: list[Part | None], start: int) -> None:
        """The parts that the model wrote after some thinking, which is left out."""
        for index in range(start, len(parts)):
            shape, part = self._sent_shapes[index], self._sent.parts[index]
            if shape.role != "assistant" or shape.is_signed:
                break
            parts[index] = part.holding(self._sent.format.untied(jsonio.loads(part.raw)))

    def _lost_its_call(self, identity: bytes, place: int) -> bool:
        """The thinking has reached the harness by the time that the call after it is dropped."""
        tie = self._conversation.note(b"tie %b" % identity)
        later = (self._sent_shapes[index] for index in range(place + 1, len(self._sent_shapes)))
        return tie is not None and tie not in (jsonio.dumps(mark.id) for shape in later for mark in shape.marks)

    def _holds(self, identity: bytes, own_place: int | None, sent_place: int) -> bool:
        if own_place is None:  # a hook edited it
            return False
        if self._sent.format.ties_thinking and self._lost_its_call(identity, sent_place):
            return False
        untouched = self._seal(self._own_origin, "0")
        seal = self._conversation.note(b"seal %b" % identity) or untouched
        return seal == self._seal(self._origin, self._difference(own_place, sent_place))

    def _seal(self, origin: str, difference: str) -> bytes:
        # The user's own choice of upstream may change between runs, and is then no business of seamtap's.
        where = "" if origin == self._own_origin else origin
        return f"{where} {difference if self._sent.format.signatures_need == 'history' else ''}".encode()

    def _difference(self, own_parts: int, sent_parts: int) -> str:
        return f"{self._sent_sums[sent_parts] - self._own_sums[own_parts]:x}"

    def _own_history(self, parts: int) -> str:
        return f"{sum(shape.weight for shape in self._own_shapes[:parts] if shape.role != 'system'):x}"


def _sums(shapes: list[PartSummary]) -> list[int]:
    return list(accumulate([shape.weight for shape in shapes], initial=0))


def _lasting(shapes: list[PartSummary]) -> int:
    """How many parts will come again. pi ends each request with a system message that it then moves on."""
    return next((index + 1 for index in reversed(range(len(shapes))) if shapes[index].role != "system"), 0)
