"""Changing single blocks of a request or a reply, and telling when two blocks have the same content."""

from collections.abc import Callable
from typing import Any

from seamtap.wire import jsonio
from seamtap.wire.content import content_nodes, is_bare_text
from seamtap.wire.format import Format
from seamtap.wire.jsonio import Json, as_list, as_object, without
from seamtap.wire.model import Block
from seamtap.wire.prompt.prompt import Part

_MARKER, _OPENAI_MARKER = "cache_control", "prompt_cache_breakpoint"
_MARKERS = frozenset((_MARKER, _OPENAI_MARKER))
_USUAL_FRAME = {"role", "type", "id", "status", "phase", _MARKER}


class OpenPart:
    """A part as blocks that between them hold all of its content.

    Tool definitions count as one block. A message's own unusual fields are one more, of the kind `frame`.
    """

    def __init__(self, format: Format, part: Part) -> None:
        self._format, self._part = format, part
        self._value = jsonio.loads(part.raw)
        message = format.message(part.field, self._value)
        self.role, self.blocks = message.role, message.blocks
        self._is_one_block = part.field == "tools" or any(block.kind == "tool" for block in self.blocks)
        if self._is_one_block:
            self.blocks = [Block("tool", self._value)]
        elif part.listed and not isinstance(self._value, dict):
            self._is_one_block, self.blocks = True, [Block("other", self._value)]
        elif not _USUAL_FRAME.issuperset(frame := format.own_fields(part.field, self._value)):
            self.blocks.append(Block("frame", frame))

    def with_blocks(self, blocks: list[Block]) -> Part | None:
        """Rebuilds the part from these blocks. Returns None where nothing is left of it."""
        content = [block for block in blocks if block.kind != "frame"]
        if not content and any(block.kind != "frame" for block in self.blocks):
            return None
        if self._is_one_block:
            return self._part.holding(content[0].node)
        value = self._value
        if len(content) < len(blocks):
            value = without(value, *self.blocks[-1].node) | blocks[-1].node
        value = self._format.with_blocks(self._part.field, value, content) if content else value
        return self._part.holding(value)


def content_of(node: Any) -> bytes:
    """Equal for blocks that differ only in cache markers, key order, or a string turned into one block of text."""
    node = without_markers(node)
    if isinstance(node, dict):
        for key in ("content", "output"):
            if isinstance(inner := node.get(key), list) and len(inner) == 1 and is_bare_text(inner[0]):
                node = node | {key: inner[0]["text"]}
    return jsonio.dumps(node, sort_keys=True)


def without_markers(node: Any) -> Any:
    return _bare(_with_children(node, list(map(_bare, children))) if (children := _children(node)) else node)


def with_markers_of(source: Any, node: Any) -> Any:
    """`node`, which has none, with cache markers where `source` has them."""
    children, own = list(_children(node)), _markers(source)
    for position, child in enumerate(_children(source)):
        if markers := _markers(child):
            if _OPENAI_MARKER in markers and not children:  # OpenAI takes one only on a block of content
                key = _children_key(node)
                children = content_nodes(as_object(node).get(key), "input_text" if key == "output" else "text")
            if children and isinstance(children[place := min(position, len(children) - 1)], dict):
                children[place] = children[place] | markers
            elif _MARKER in markers:
                own = markers | own
    node = _with_children(node, children)
    return node | own if own and isinstance(node, dict) else node


def edit_reply(format: Format, body: Json, change: Callable[[Block], Block | None]) -> Json:
    """The reply with each block changed or dropped; the very same object if `change` returns each as it is."""
    answers, same = [], True
    for answer in format.answers(body):
        old = format.message(format.history_field, answer).blocks
        new = [change(block) for block in old]
        if any(after is not before for after, before in zip(new, old, strict=True)):
            answer, same = format.with_blocks(format.history_field, answer, list(filter(None, new))), False
        answers.append(answer)
    return body if same else format.with_answers(body, answers)


def _bare(node: Any) -> Any:
    return without(node, *_MARKERS) if isinstance(node, dict) and not _MARKERS.isdisjoint(node) else node


def _markers(node: Any) -> Json:
    return {key: node[key] for key in _MARKERS if key in node} if isinstance(node, dict) else {}


def _children_key(node: Any) -> str:
    return "output" if "output" in as_object(node) else "content"


def _children(node: Any) -> list[Any]:
    return node if isinstance(node, list) else as_list(as_object(node).get(_children_key(node)))


def _with_children(node: Any, children: list[Any]) -> Any:
    return node if not children else children if isinstance(node, list) else node | {_children_key(node): children}
