"""Changing a reply's text while it streams, in the deltas and in every later copy."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from seamtap.wire import jsonio
from seamtap.wire.format import Format, TextSlot
from seamtap.wire.sse import Event


class TextFilter(Protocol):
    """Changes one text. It may hold the end of a piece back, but the sum never depends on how the text was cut."""

    def feed(self, piece: str) -> str: ...

    def flush(self) -> str: ...


@dataclass(slots=True)
class _OpenText:
    filter: TextFilter
    slot: TextSlot
    event: Event  # its latest, as the pattern for one more


class LiveText:
    def __init__(self, format: Format, new_filter: Callable[[str], TextFilter | None]) -> None:
        """`new_filter` takes `text` or `thinking`."""
        self._format = format
        self._new_filter = new_filter
        self._open: dict[tuple[int, str], _OpenText] = {}

    def change(self, event: Event) -> list[Event]:
        """What the harness gets in this event's place. The event itself stays as it is."""
        slots = self._format.text_slots(event.data)
        texts = [self._changed(slot, event) for slot in slots]
        last_slots = {(slot.group, slot.kind): n for n, slot in enumerate(slots) if slot.is_delta and slot.text}
        events = []
        for lane in list(self._open):
            overtaken = lane not in last_slots and any(group == lane[0] for group, _ in last_slots)
            if overtaken or self._format.is_last(event) or self._format.ends_text(event.data, lane[0]):
                if lane in last_slots:
                    texts[last_slots[lane]] += self._open.pop(lane).filter.flush()
                else:
                    events += self._close(lane)
        if any(text != slot.text for text, slot in zip(texts, slots, strict=True)):
            data = jsonio.loads(event.payload)
            for text, slot in zip(texts, self._format.text_slots(data), strict=True):
                slot.holder[slot.key] = text
            event = Event.of(data, event.name)
        return [*events, event]

    def close(self) -> list[Event]:
        return [event for lane in list(self._open) for event in self._close(lane)]

    def _changed(self, slot: TextSlot, event: Event) -> str:
        lane = (slot.group, slot.kind)
        if slot.is_delta and (text := self._open.get(lane)):
            text.slot, text.event = slot, event
            return text.filter.feed(slot.text)
        if not slot.text or (fresh := self._new_filter(slot.kind)) is None:
            return slot.text
        if not slot.is_delta:
            return fresh.feed(slot.text) + fresh.flush()
        self._open[lane] = _OpenText(fresh, slot, event)
        return fresh.feed(slot.text)

    def _close(self, lane: tuple[int, str]) -> list[Event]:
        text = self._open.pop(lane)
        rest = text.filter.flush()
        return [self._format.text_event(text.event, text.slot, rest)] if rest else []
