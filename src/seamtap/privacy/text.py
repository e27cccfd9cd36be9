"""A string to be cloaked or masked, with what its position tells of it."""

from typing import Literal, NamedTuple

# A "setting" belongs to the protocol: a tool's name, an object's key, a value out of a fixed list.
Place = Literal["tool_result", "tool_definition", "setting", "other"]


class Text(NamedTuple):
    value: str
    place: Place = "other"
    key: str | None = None  # the name of the JSON member that holds it, which may give it away
    source: str | None = None  # the path of the file that it comes from, or "$ " and the command that printed it


# A harness reads a UTF-16 file as UTF-8, so one of these follows each character: a NUL, its escape, or a space.
# `od -c` leaves three spaces, and reads the same way.
UTF16_GAPS = ("\0", "\\u0000", "   ", " ")


def without_utf16_gaps(value: str) -> str:
    """Returns the value that a finding in such text stands for. Any other value is returned as it is."""
    for gap in UTF16_GAPS:
        if len(narrow := value[:: 1 + len(gap)]) > 3 and gap.join(narrow) == value:
            return narrow
    return value
