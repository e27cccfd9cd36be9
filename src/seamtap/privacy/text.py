"""A string to be cloaked or masked, with what its position tells of it."""

from typing import Literal, NamedTuple

Place = Literal["tool_result", "tool_definition", "other"]


class Text(NamedTuple):
    value: str
    place: Place = "other"
    key: str | None = None  # the name of the JSON member that holds it, which may give it away
    source: str | None = None  # the path of the file that it comes from, or the command that printed it
