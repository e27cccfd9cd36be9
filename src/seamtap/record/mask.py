"""Masking what a call brings that is new to the record: all of it at once, and before the store is locked."""

from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
from cachetools import LRUCache

from seamtap.call import Call
from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.store.records import CallRow, Exchange
from seamtap.store.writer import Bodies
from seamtap.wire.http.credentials import MASK
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.recent import Recent

if TYPE_CHECKING:
    from seamtap.privacy.mask import Mask

_MOST_READY = 24 * 2**20


class RecordMask:
    """For the recorder's thread."""

    def __init__(self) -> None:
        self._masks: LRUCache[bytes, Mask] = LRUCache(8)
        self._seen = Recent[bool]()
        self._ready: dict[bytes, bytes] = {}  # masked, until the writer asks for them
        self._ready_bytes = 0
        self._privacy = Privacy()
        self._caller: tuple[str | None, str | None] = None, None  # the project and session of the last call

    def study(self, bodies: Bodies, call: Call, row: CallRow) -> Bodies | None:
        """Masks the bodies and the row's path together, since one may give away what another holds bare.

        Returns None where that fails.
        """
        self._privacy, self._caller = call.scope.config.privacy, (call.scope.project, row.session)
        path, row.path = row.path.encode(errors="backslashreplace"), MASK
        exchange, sent = msgspec.json.encode(bodies.exchange), self._new_in(bodies.request)
        real = [*self._new_in(bodies.original), *filter(None, [bodies.delivered])]
        usual, uncloaked = [exchange, bodies.response], list[bytes]()
        (uncloaked if call.cloaks and not call.last_attempt.is_cloaked else usual).extend(sent)
        (uncloaked if call.cloaks else usual).extend(real)
        try:
            path, exchange, *masked = self._mask().bodies([path, *usual], uncloaked, *self._caller)
        except Exception as error:  # the call's figures are still kept
            self._seen.clear()
            cause = error if isinstance(error, UserError) else report_fault(error)
            notice = f"a call is recorded without its bodies, since they cannot be masked: {cause}"
            call.scope.notices.say_once("mask", notice)
            return None
        row.path = path.decode()
        if self._ready_bytes > _MOST_READY:
            self.drop_unclaimed()
        for old, new in zip([*usual[1:], *uncloaked], masked, strict=True):
            self._ready_bytes += 0 if old in self._ready else len(old)
            self._ready[old] = new
        return replace(bodies, exchange=msgspec.json.decode(exchange, type=Exchange))

    def warm_up(self, privacy: Privacy) -> None:
        self._privacy = privacy
        self.body(b"warm")

    def body(self, data: bytes) -> bytes:
        if (ready := self._ready.pop(data, None)) is not None:
            self._ready_bytes -= len(data)
            return ready
        return self._mask().bodies([data], [], *self._caller)[0]

    def drop_unclaimed(self) -> None:
        """The writer never asks for a part that it has stored before."""
        self._ready, self._ready_bytes = {}, 0

    def _new_in(self, request: Prompt | bytes | None) -> list[bytes]:
        if not isinstance(request, Prompt):
            return [] if request is None else [request]
        new: list[bytes] = []

        def see(part: Part) -> bool:
            new.append(bytes(part.raw))
            return True

        self._seen.of(request.every_part(), see)
        return new

    def _mask(self) -> "Mask":
        from seamtap.privacy.mask import Mask

        if (key := msgspec.json.encode(self._privacy)) not in self._masks:
            self._masks[key] = Mask(self._privacy)
        return self._masks[key]
