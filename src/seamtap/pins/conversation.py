"""One call's place in a conversation, and the pins that it adds."""

from concurrent.futures import Future
from hashlib import sha256

from seamtap.pins.layer import Layer
from seamtap.pins.shapes import KnownShapes, Shape, Shapes, shape_of
from seamtap.pins.shelf import Book, Page, Shelf
from seamtap.wire.request import Request
from seamtap.wire.view import Block


class Conversation:
    """Known by its opening messages and the model's first answer, since resume and fork change a session's id."""

    def __init__(self, shelf: Shelf, known: KnownShapes, request: Request, purpose: str) -> None:
        self.request, self.shapes = request, Shapes(known)
        self._shelf, self._purpose = shelf, purpose
        self.own_shapes = self.shapes.of(request)
        self._layers: dict[str, Layer] = {}
        self._notes: dict[bytes, bytes] = {}
        self.name = _name(self.own_shapes)
        self._afresh = self.name is None
        self.book = shelf.book(self._book_name()) if self.name else Book()
        self.has_changes = False  # whether any form, now or earlier, differs from the harness's

    def layer(self, name: str, request: Request, *, role: str) -> Layer:
        """A later layer in the same role, as for another try, takes the place of this one."""
        layer = self._layers[role] = Layer(name, self.book, self.shapes, request)
        return layer

    def note(self, key: bytes) -> bytes | None:
        return self.book.layers.get("", {}).get(key)

    def set_note(self, key: bytes, value: bytes) -> None:
        self._notes[key] = value

    def forget_try(self) -> None:
        """The notes of a try that failed tell nothing of what a provider has."""
        self._notes = {}

    def answered(self, given: list[Block]) -> None:
        """With the reply as the harness got it, a conversation that has just begun gets its name."""
        self.name = self.name or _name([*self.own_shapes, shape_of(self.request.format, "assistant", given)])

    def save(self) -> Future[None] | None:
        """For when the provider has taken the request."""
        if self.name is None:
            return None
        page = Page(has_changes=self.has_changes)
        for layer in self._layers.values():
            layer.add_to(page, afresh=self._afresh)
        if notes := {key: value for key, value in self._notes.items() if self.note(key) != value}:
            page.notes[""] = notes
        self._notes = {}
        return self._shelf.add(self._book_name(), page) if page.pins or page.notes else None

    def _book_name(self) -> bytes:
        # An errand that quotes a conversation shares no cache with it, and rules may be told to leave it alone.
        return b"conversation %b %b" % (self.name or b"", self._purpose.encode())


def _name(shapes: list[Shape]) -> bytes | None:
    opening, texts = sha256(), []
    for shape in shapes:
        if shape.role == "assistant":
            # A tool call's id is unique, where two conversations may well begin with the same words.
            for mark in shape.marks:
                if mark.kind == "tool_call" and mark.answer:
                    return opening.digest() + mark.answer
                if mark.kind == "text" and mark.answer:
                    texts.append(mark.answer)
        elif texts:
            break
        elif shape.role == "user":
            opening.update(b"".join(mark.identity for mark in shape.marks if mark.kind != "frame"))
    return opening.digest() + texts[0] if texts else None
