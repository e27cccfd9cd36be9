"""A request as its parts, each still in the bytes that the harness sent.

A harness resends its whole history on every turn. Splitting costs a tenth of parsing, and lets everything else work
only on the parts that it has not seen before.
"""

import dataclasses
import re
from dataclasses import dataclass, replace
from hashlib import sha256
from itertools import takewhile
from typing import Any

from propcache.api import cached_property

from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.jsonio import Raw, as_object, as_text
from seamtap.wire.model import Message

_GAP = b"\0"  # no JSON holds this


@dataclass
class Part:
    """The tools, the system prompt, or one message."""

    field: str
    raw: Raw
    listed: bool = False  # one element of its field, not the whole of it
    # What it became when its blocks last took these forms. A part that is sent again is the same object, so on 1 MB
    # with every other part changed, this saves 3 ms a turn, as measured.
    rebuilt: "tuple[Format, list[bytes], Part] | None" = dataclasses.field(default=None, init=False, compare=False)

    @cached_property
    def digest(self) -> bytes:
        return sha256(self.raw).digest()

    def holding(self, value: Any) -> "Part":
        return Part(self.field, jsonio.dumps(value), self.listed)


@dataclass(frozen=True, slots=True)
class Prompt:
    format: Format
    fields: dict[str, Raw]  # in their order; one that `parts` holds is null here
    parts: list[Part]
    outer: dict[str, Raw] = dataclasses.field(default_factory=dict)  # the fields around the format's wrapper

    @classmethod
    def parse(cls, format: Format, body: Raw) -> "Prompt":
        outer: dict[str, Raw] = {}
        fields = jsonio.split_object(body)
        if format.wrapper in fields:
            outer, fields = fields | {format.wrapper: b"null"}, jsonio.split_object(fields[format.wrapper])
        parts = [Part(name, fields[name]) for name in format.head_fields if fields.get(name, b"null") != b"null"]
        name = format.history_field
        history = fields.get(name, b"null")
        if history[:1] == b"[":
            parts += [Part(name, raw, True) for raw in jsonio.split_array(history)]
        elif history != b"null":
            parts.append(Part(name, history))
        return cls(format, fields | {part.field: b"null" for part in parts}, parts, outer)

    def get(self, name: str) -> Any:
        """Reads a field that is no part, with any byte that is no UTF-8 read as U+FFFD."""
        raw = self.outer.get(name) or self.fields.get(name)
        return None if raw is None else jsonio.loads(jsonio.valid_utf8(raw))

    def model(self, path: str) -> str | None:
        return self.format.model_in_path(path) or as_text(self.get("model")) or None

    def message(self, part: Part) -> Message:
        return self.format.message(part.field, jsonio.loads(part.raw))

    def messages(self) -> list[Message]:
        return [self.message(part) for part in self.parts]

    def has_tools(self) -> bool:
        first = self.parts[0] if self.parts else None
        if first is None or first.field == "tools":
            return first is not None and (len(first.raw) > 256 or bool(self.message(first).blocks))
        return any(block.kind == "tool" for part in self.parts[:2] for block in self.message(part).blocks)

    def with_parts(self, parts: list[Part]) -> "Prompt":
        return replace(self, parts=parts)

    def every_part(self) -> list[Part]:
        """Lists the parts as they are stored: first the fields that are no part, as one more."""
        return [Part("", self.with_parts([]).encode()), *self.parts]

    def head(self, name: str) -> Any:
        """Reads a field that is one part."""
        heads = self.parts[: len(self.format.head_fields)]
        return next((jsonio.loads(part.raw) for part in heads if part.field == name), None)

    def with_head(self, name: str, value: Any) -> "Prompt":
        order = self.format.head_fields
        old = [part for part in self.parts[: len(order)] if part.field in order]
        heads = [Part(name, jsonio.dumps(value)), *(part for part in old if part.field != name)]
        heads.sort(key=lambda part: order.index(part.field))
        return replace(self, fields=self.fields | {name: b"null"}, parts=heads + self.parts[len(old) :])

    def with_field(self, name: str, value: Any) -> "Prompt":
        if name in self.outer:
            return replace(self, outer=self.outer | {name: jsonio.dumps(value)})
        return replace(self, fields=self.fields | {name: jsonio.dumps(value)})

    def opening_instructions(self) -> list[Any]:
        """Returns the system messages with which the history opens."""
        history = (part for part in self.parts if part.listed)
        return [jsonio.loads(part.raw) for part in takewhile(lambda part: self.message(part).role == "system", history)]

    def with_opening_instruction(self, value: Any, *, replaces_last: bool = False) -> "Prompt":
        end = sum(not part.listed for part in self.parts) + len(self.opening_instructions())
        return self.with_message(end - replaces_last, value, replaces_last)

    def with_message(self, place: int, value: Any, replacing: int = 0) -> "Prompt":
        part = Part(self.format.history_field, jsonio.dumps(value), True)
        return self.with_parts([*self.parts[:place], part, *self.parts[place + replacing :]])

    def led_by(self, message: Any) -> "Prompt":
        """Puts a message first in the history. A history that is plain text becomes the user's message."""
        place = sum(part.field != self.format.history_field for part in self.parts[: len(self.format.head_fields)])
        request = self if self.format.history_field in self.fields else self.with_field(self.format.history_field, None)
        if any(not part.listed for part in self.parts[place : place + 1]):
            request = request.with_message(place, {"role": "user", "content": jsonio.loads(self.parts[place].raw)}, 1)
        return request.with_message(place, message)

    def held_state(self) -> str | None:
        """Finds the id of what this request continues at the provider, which no other origin knows."""
        states = (self.get(name) for name in self.format.state_fields)
        return next((self.format.state_id(state) for state in states if state), None)

    def lasting_state(self) -> str | None:
        """Finds the id of what this request continues, if the next one will name the same and not this one's reply."""
        state = self.format.lasting_state_field and self.get(self.format.lasting_state_field)
        return self.format.state_id(state) if state else None

    def may_be_continued(self) -> bool:
        return self.format.keeping_field is None or bool(self.get(self.format.keeping_field))

    def cache_lifetime(self) -> int | None:
        """Finds the seconds for which the request asks the provider to cache it."""
        asked = [as_object(self.get(name)).get("ttl") for name in ("cache_control", "prompt_cache_options")]
        asked.append(self.get("prompt_cache_retention"))
        if not any(asked) and not self.get("cache_control"):
            blocks = (block for part in reversed(self.parts) for block in reversed(self.message(part).blocks))
            markers = (as_object(block.node).get("cache_control") for block in blocks)
            asked = [as_object(next(filter(None, markers), None)).get("ttl")]
        found = next(filter(None, (re.fullmatch(r"([0-9]{1,4})([mh])", as_text(each)) for each in asked)), None)
        return int(found[1]) * (60 if found[2] == "m" else 3600) if found else None

    def unhashed_size(self) -> int:
        """Counts the bytes of the parts that nothing has looked at yet."""
        return sum(len(part.raw) for part in self.parts if "digest" not in vars(part))

    def encode(self) -> bytes:
        heads = {part.field: part.raw for part in self.parts if not part.listed}
        history = [part.raw for part in self.parts if part.listed]
        body = jsonio.join_object(self.fields | heads | ({self.format.history_field: _GAP} if history else {}))
        if self.outer and self.format.wrapper:
            body = jsonio.join_object(self.outer | {self.format.wrapper: body})
        if history:  # joined in one go, since it is nearly all of the request
            before, _, after = body.partition(_GAP)
            history[0] = b"".join((before, b"[", history[0]))
            history[-1] = b"".join((history[-1], b"]", after))
        return b",".join(history) or body
