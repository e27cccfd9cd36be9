"""Masks what a call brings that is new to the record: all of it at once, and before the store is locked."""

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
from seamtap.wire.prompt.cache import PartCache
from seamtap.wire.prompt.prompt import Part, Prompt

if TYPE_CHECKING:
    from seamtap.privacy.mask import Mask


class RecordMask:
    """Hides secrets and the vault's values. Only the recorder's thread may use it."""

    def __init__(self) -> None:
        self._masks: LRUCache[bytes, Mask] = LRUCache(8)
        self._seen = PartCache[bool]()

    def mask_call(self, bodies: Bodies, call: Call, row: CallRow) -> Bodies | None:
        """Masks the bodies and the row's path together, since one may give away a secret that the other only holds.

        Returns None where that fails.
        """
        path = Part("", row.path.encode(errors="backslashreplace"))
        exchange = Part("", msgspec.json.encode(bodies.exchange))
        new, project, row.path = [path, exchange, Part("", bodies.response)], call.scope.project, MASK
        sent, real = (self._parts(each, new) for each in (bodies.request, bodies.original))
        real |= self._parts(bodies.delivered, new)
        # What was meant to be cloaked and is not gets all of the user's detectors.
        exposed = (real - sent if call.last_attempt.is_cloaked else real | sent) if call.cloaks else set()

        def mask_parts(parts: list[Part]) -> dict[bytes, bytes]:
            parts = sorted(parts, key=lambda part: part.digest in exposed)
            usual = [bytes(part.raw) for part in parts if part.digest not in exposed]
            masked = mask.bodies(usual, [bytes(part.raw) for part in parts[len(usual) :]], project, row.session)
            return {part.digest: data for part, data in zip(parts, masked, strict=True)}

        try:
            mask = self.mask_for(call.scope.config.privacy)
            ready = mask_parts(new)
        except Exception as error:  # the call's figures are still kept
            self._seen = PartCache()
            cause = error if isinstance(error, UserError) else report_fault(error)
            notice = f"a call is recorded without its bodies, since they cannot be masked: {cause}"
            call.scope.notices.say_once("mask", notice)
            return None
        row.path = ready[path.digest].decode()

        def masked_form(part: Part) -> bytes:
            """The writer asks for an older part only if the store has lost it, as after pruning."""
            return (ready if part.digest in ready else mask_parts([part]))[part.digest]

        return replace(bodies, exchange=msgspec.json.decode(ready[exchange.digest], type=Exchange), masked=masked_form)

    def mask_for(self, privacy: Privacy) -> "Mask":
        from seamtap.privacy.mask import Mask

        if (key := msgspec.json.encode(privacy)) not in self._masks:
            self._masks[key] = Mask(privacy)
        return self._masks[key]

    def _parts(self, body: Prompt | bytes | None, new: list[Part]) -> set[bytes]:
        """Returns the digests of a body's parts, and adds to `new` those that no earlier call had."""

        def add(part: Part) -> bool:
            new.append(part)
            return True

        if isinstance(body, Prompt):
            self._seen.of(body.format, parts := body.every_part(), add)
        else:
            new += (parts := [] if body is None else [Part("", body)])
        return {part.digest for part in parts}
