"""Whether the provider still has the history that it saw, and what must be left out where it has not.

Both questions compare the harness's view with the provider's by one number, the difference of their checksums. What
the harness changes by itself moves both views alike, and so is never blamed on seamtap.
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
        self._own_summaries, self._sent_summaries = conversation.own_summaries, conversation.summaries.of(sent)
        self._own_sums = _sums(self._own_summaries)
        self._sent_sums = self._own_sums if sent is conversation.request else _sums(self._sent_summaries)
        noted = conversation.note(_LAST)
        self._last = msgspec.msgpack.decode(noted, type=_Sent) if noted else None
        self.last_origin = self._last.origin if self._last else None
        self.was_rerouted = bool(self._last and self._last.rerouted)
        self.was_cloaked = bool(self._last and self._last.cloaked)
        self._is_cloaked = cloaked

    def note_as_sent(self) -> None:
        """Makes this request the one that the next is compared with, if a provider takes it."""
        own_parts, sent_parts = _lasting(self._own_summaries), _lasting(self._sent_summaries)
        rerouted, difference = self._origin != self._own_origin, self._difference(own_parts, sent_parts)
        own_history = self._own_history(own_parts)
        now = _Sent(self._origin, rerouted, self._is_cloaked, own_parts, own_history, sent_parts, difference)
        self._conversation.set_note(_LAST, msgspec.msgpack.encode(now))
        self._conversation.has_changes |= difference != "0" or rerouted or self._is_cloaked

    def is_rewritten(self) -> bool:
        """Whether the harness only added to the last request, and what is sent does not."""
        if (last := self._last) is None or last.own_parts > len(self._own_summaries):
            return False
        if last.own_history != self._own_history(last.own_parts):
            return False
        return last.difference != self._difference(last.own_parts, min(last.sent_parts, len(self._sent_summaries)))

    def without_invalid_thinking(self) -> tuple[Prompt, int]:
        """Leaves out the signed thinking that this origin would refuse, and counts what is newly left out."""
        if self._sent.format.signatures_need == "nothing":
            return self._sent, 0
        signed = ((index, summary) for index, summary in enumerate(self._own_summaries) if summary.is_signed)
        own_places = {each.identity: index for index, summary in signed for each in summary.blocks}
        parts: list[Part | None] = list(self._sent.parts)
        newly_invalid, is_changed = 0, False
        for index, summary in enumerate(self._sent_summaries):
            invalid = set()
            for identity in (each.identity for each in summary.blocks if each.signed) if summary.is_signed else ():
                if self._conversation.note(key := b"void %b %b" % (self._origin.encode(), identity)):
                    invalid.add(identity)
                elif not self._is_valid(identity, own_places.get(identity), index):
                    self._conversation.set_note(key, b"1")
                    self._conversation.has_changes = True
                    invalid.add(identity)
                    newly_invalid += 1
            if invalid:
                opened = self._conversation.summaries.open(self._sent.format, self._sent.parts[index])
                kept = compress(opened.blocks, (each.identity not in invalid for each in summary.blocks))
                parts[index], is_changed = opened.with_blocks(list(kept)), True
                if self._sent.format.ties_thinking:
                    self._untie(parts, index + 1)
        return self._sent.with_parts(list(filter(None, parts))) if is_changed else self._sent, newly_invalid

    def note_signatures(self, written: list[Block]) -> None:
        """Stores for which history, and by whom, the reply's thinking was signed."""
        difference = self._difference(len(self._own_summaries), len(self._sent_summaries))
        signed_for = self._signed_for(self._origin, difference)
        for block, after in pairwise([*written, None]):
            if block and block.signed:
                (thinking,) = summarize_part(self._sent.format, "assistant", [block]).blocks
                self._conversation.set_note(b"seal %b" % thinking.identity, signed_for)
                if self._sent.format.ties_thinking and after and after.id:
                    self._conversation.set_note(b"tie %b" % thinking.identity, jsonio.dumps(after.id))

    def _untie(self, parts: list[Part | None], start: int) -> None:
        """Frees the parts that the model wrote after some thinking from their link to it, since it is left out."""
        for index in range(start, len(parts)):
            summary, part = self._sent_summaries[index], self._sent.parts[index]
            if summary.role != "assistant" or summary.is_signed:
                break
            parts[index] = part.holding(self._sent.format.untied(jsonio.loads(part.raw)))

    def _lost_its_call(self, identity: bytes, place: int) -> bool:
        """Tells whether the tool call after this thinking was dropped, once the harness had the thinking."""
        tie = self._conversation.note(b"tie %b" % identity)
        later = (self._sent_summaries[index] for index in range(place + 1, len(self._sent_summaries)))
        return tie is not None and tie not in (jsonio.dumps(each.id) for summary in later for each in summary.blocks)

    def _is_valid(self, identity: bytes, own_place: int | None, sent_place: int) -> bool:
        if own_place is None:  # a hook edited it
            return False
        if self._sent.format.ties_thinking and self._lost_its_call(identity, sent_place):
            return False
        untouched = self._signed_for(self._own_origin, "0")
        signed_for = self._conversation.note(b"seal %b" % identity) or untouched
        return signed_for == self._signed_for(self._origin, self._difference(own_place, sent_place))

    def _signed_for(self, origin: str, difference: str) -> bytes:
        # The user's own choice of upstream may change between runs, and is then no business of seamtap's.
        where = "" if origin == self._own_origin else origin
        return f"{where} {difference if self._sent.format.signatures_need == 'history' else ''}".encode()

    def _difference(self, own_parts: int, sent_parts: int) -> str:
        return f"{self._sent_sums[sent_parts] - self._own_sums[own_parts]:x}"

    def _own_history(self, parts: int) -> str:
        return f"{sum(summary.checksum for summary in self._own_summaries[:parts] if summary.role != 'system'):x}"


def _sums(summaries: list[PartSummary]) -> list[int]:
    return list(accumulate([summary.checksum for summary in summaries], initial=0))


def _lasting(summaries: list[PartSummary]) -> int:
    """Counts the parts that will come again. pi ends each request with a system message that it then moves on."""
    return next((index + 1 for index in reversed(range(len(summaries))) if summaries[index].role != "system"), 0)
