"""Events whose JSON is broken. pi repairs some, Codex skips them, and the SDKs fail, so none may pass as it is."""

from seamtap.wire.format import Format
from seamtap.wire.jsonio import Json, as_object
from seamtap.wire.sse import Event

_UNREADABLE = b"{seamtap could not read this event from the provider"


def well_formed(format: Format, event: Event) -> Event:
    """Writes the event as seamtap read it. Past repair, it becomes one that a harness skips or fails on as well."""
    is_unread = event.is_malformed and not event.data and b"{" in event.raw and event.name != "error"
    if is_unread or is_misshapen(format, event.data):
        head = b"event: %b\n" % event.name.encode() if event.name else b""
        return Event(b"%bdata: %b\n\n" % (head, _UNREADABLE), event.name, _UNREADABLE, {})
    if not (event.is_malformed and event.data):
        return event
    # Google's SDKs know an error in a stream only as bare JSON.
    is_bare_error = event.data.keys() == {"error"} and b"data:" not in event.raw
    return event if is_bare_error else Event.of(event.data, event.name)


def is_stand_in(event: Event) -> bool:
    return event.payload is _UNREADABLE


def is_misshapen(format: Format, data: Json) -> bool:
    """An object in place of the list of answers holds nothing for seamtap, but JavaScript can index it."""
    return "0" in as_object(data.get(format.answer_field))
