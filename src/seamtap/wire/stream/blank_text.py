"""Holding back a streamed block of text while it is blank, so that one which a rule empties can still be left out."""

from seamtap.wire.format import Format
from seamtap.wire.sse import Event


class BlankText:
    def __init__(self, format: Format) -> None:
        self._format = format
        self._waiting: list[Event] = []
        self._shown: set[int] = set()  # the open blocks that have text
        self._was_written = False  # the model wrote text in the waiting block
        self.was_emptied = False

    def feed(self, event: Event, written: Event) -> list[Event]:
        """Takes an event as it was changed and as it was written. Returns the events that need wait no longer."""
        slots = self._format.text_slots(event.data)
        self._shown = {group for group in self._shown if not self._format.ends_text(event.data, group)}
        if any(slot.text.strip() for slot in slots):
            self._shown.update(slot.group for slot in slots)
            return [*self.release(), event]
        if not self._waiting:
            if not slots or slots[0].group in self._shown:
                return [event]
            self._was_written = False
        self._waiting.append(event)
        self._was_written |= any(slot.text.strip() for slot in self._format.text_slots(written.data))
        if not (slots or self._format.is_idle(event)):
            self.was_emptied = self._was_written
            return self.release()
        return []

    def release(self) -> list[Event]:
        waiting, self._waiting = self._waiting, []
        return waiting
