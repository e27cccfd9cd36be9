"""Calls as the turns of a conversation, with each subagent and side call on a branch of its own."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from threading import Lock

from cachetools import TTLCache, cached

from seamtap.report.calls import reply_blocks
from seamtap.report.miss_causes import Cause, cause_of
from seamtap.report.misses import Miss
from seamtap.report.new_content import new_pieces
from seamtap.report.pieces import preview
from seamtap.report.sessions import parent_of
from seamtap.store.reader import CallReader, Filter
from seamtap.store.records import CallRow, Exchange
from seamtap.viewer.blocks import Item, arrange, arrange_reply, bundle, gist, pair_results
from seamtap.wire.prompt.token_estimate import is_bookkeeping


@dataclass(slots=True)
class Turn:
    call: CallRow
    exchange: Exchange | None  # None once it is pruned
    sent: list[Item]
    reply: list[Item]
    left_out: int  # blocks
    miss: Miss | None
    cause: Cause | None
    resumes: CallRow | None  # the call before it, where that is in another session
    model_before: str | None  # where the call before had another

    @property
    def version(self) -> int:
        """Returns a number that grows as tool results arrive, which is the only way a turn changes."""
        return sum(len(item.others) for item in self.reply)


@dataclass(slots=True)
class Branch:
    first: CallRow
    title: str
    entries: "list[Turn | Branch]" = field(default_factory=list)


def is_main(call: CallRow) -> bool:
    return call.purpose == "turn" and not call.agent


# Finding a cause compares two whole requests, and each tab of a call and each new turn of a live page asks again.
# Not for long: the record may be pruned or masked anew.
@cached(TTLCache(64, 60), key=lambda reader, miss: miss.call.id, lock=Lock())
def recent_cause(reader: CallReader, miss: Miss) -> Cause:
    return cause_of(reader, miss)


class Timeline:
    """Arranges calls, added oldest first, into turns and branches."""

    def __init__(self, reader: CallReader, misses: Iterable[Miss], most_blocks: int | None) -> None:
        self.entries: list[Turn | Branch] = []
        self._reader, self._most_blocks = reader, most_blocks
        self._misses = {miss.call.seq: miss for miss in misses}
        self._turns: dict[int | None, Turn] = {}
        self._branches: dict[str | None, Branch] = {}

    def add(self, call: CallRow) -> None:
        turn = self._turns[call.seq] = self._turn(call)
        (self.entries if is_main(call) else self._branch(turn).entries).append(turn)

    def take(self, keep: int) -> Iterator[Turn | Branch]:
        """Removes and yields the oldest entries, until at most `keep` turns are left."""
        while len(self._turns) > keep:
            entry = self.entries.pop(0)
            self._forget([entry])
            yield entry

    def _forget(self, entries: list[Turn | Branch]) -> None:
        for entry in entries:
            if isinstance(entry, Turn):
                del self._turns[entry.call.seq]
            else:
                del self._branches[entry.first.conversation]
                self._forget(entry.entries)

    def _turn(self, call: CallRow) -> Turn:
        pieces = [piece for piece in new_pieces(self._reader, call, with_echo=False) if not is_bookkeeping(piece.block)]
        history = [piece for piece in pieces if piece.role != "system"]
        left_out = len(history[: -self._most_blocks]) if self._most_blocks else 0
        first_shown = history[left_out].part if left_out else 0
        shown = [piece for piece in pieces if piece.role == "system" or piece.part >= first_shown]
        sent = arrange(shown, is_main(call))
        before = self._turns.get(call.previous)
        sent = bundle(pair_results([*(before.reply if before else []), *sent], sent))
        reply = arrange_reply(reply_blocks(call, self._reader.response(call) or b""))
        miss = self._misses.get(call.seq)
        cause = recent_cause(self._reader, miss) if miss else None
        previous = None if before else self._reader.previous(call)
        resumes = previous if previous and previous.session != call.session else None
        earlier = before.call if before else previous
        model_before = earlier.model if earlier and call.model and earlier.model != call.model else None
        return Turn(
            call, self._reader.exchange(call), sent, reply, len(pieces) - len(shown), miss, cause, resumes, model_before
        )

    def _branch(self, turn: Turn) -> Branch:
        call = turn.call
        if call.conversation not in self._branches:
            answer = next((gist(item.block) for item in turn.reply if item.look == "said"), call.model or "")
            parent, title = None, f"Side call: {preview(answer)}"
            if call.purpose == "turn":
                first = next(self._reader.calls(Filter(conversation=call.conversation)), call)
                parent, tool_call = parent_of(self._reader, first)
                replies = (item.block for each in self._turns.values() for item in each.reply)
                task = next((gist(block) for block in replies if tool_call and block.id == tool_call), None)
                title = f"Subagent: {task or call.agent}"
            outer = self._branches.get(parent)
            branch = self._branches[call.conversation] = Branch(call, title)
            (outer.entries if outer else self.entries).append(branch)
        return self._branches[call.conversation]
