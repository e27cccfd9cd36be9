"""Reads and writes a message's content, which providers take as a string or as a list of blocks."""

from typing import Any

from seamtap.wire.jsonio import as_objects, as_text


def text_of(content: Any) -> str:
    """The text in a string, or in a list of blocks."""
    if isinstance(content, str):
        return content
    return "\n".join(node["text"] for node in as_objects(content) if isinstance(node.get("text"), str))


def content_nodes(content: Any, text_type: str = "text") -> list[Any]:
    """Content as a list of blocks: a plain string means one block of text."""
    if isinstance(content, str):
        return [{"type": text_type, "text": content}] if content else []
    return content if isinstance(content, list) else [] if content is None else [content]


def is_bare_text(node: Any) -> bool:
    return isinstance(node, dict) and node.keys() == {"type", "text"} and as_text(node["type"]).endswith("text")


def content_like(old: Any, nodes: list[Any]) -> Any:
    """Reverses `content_nodes`: a string stays a string where it can."""
    return nodes[0]["text"] if isinstance(old, str) and len(nodes) == 1 and is_bare_text(nodes[0]) else nodes


def content_saying(old: Any, text: str, keep_media: bool, text_type: str = "text") -> Any:
    """Reverses `text_of`. The text takes the place of the first that was there."""
    nodes = as_objects(old) if keep_media else []
    media = [node for node in nodes if not isinstance(node.get("text"), str)]
    if not media:
        return content_nodes(text, text_type) if text and isinstance(old, list) else text
    place = next((n for n, node in enumerate(nodes) if isinstance(node.get("text"), str)), 0)
    return [*media[:place], *content_nodes(text, text_type), *media[place:]]
