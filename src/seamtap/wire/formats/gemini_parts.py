"""Joining the chunks of a Gemini stream into whole parts, and splitting a part to stream it."""

import re
from typing import Any

from seamtap.wire.formats.common import Joiner, pieces
from seamtap.wire.jsonio import Json, as_list, as_object, as_objects, as_text, without

_PATH_STEP = re.compile(r"\.([^.\[]+)|\[(\d+)\]|\['([^']*)'\]")


def update_keeping(whole: Json, chunk: Json, key: str) -> None:
    """A later chunk may repeat the object at `key` with its figures left out."""
    before = whole.get(key)
    whole.update(chunk)
    if isinstance(before, dict):
        whole[key] = before | as_object(whole[key])


def add_part(parts: list[Json], part: Json, texts: Joiner) -> None:
    last = parts[-1] if parts else {}
    if isinstance(part.get("text"), str):
        is_open_text = isinstance(last.get("text"), str) and "thoughtSignature" not in last
        if is_open_text and last.get("thought") == part.get("thought"):
            last.update(without(part, "text"))
            texts.add(last, "text", part["text"])
        elif part != {"text": ""}:
            parts.append(dict(part))
    elif isinstance(call := part.get("functionCall"), dict):
        # Vertex can stream a call as a name, then pieces of its arguments.
        if call.get("name") or not isinstance(last.get("functionCall"), dict):
            whole = without(call, "partialArgs", "willContinue")
            parts.append(last := part | {"functionCall": whole})
        for piece in as_objects(call.get("partialArgs")):
            _add_argument(last["functionCall"], piece)
    else:
        parts.append(dict(part))


def _add_argument(call: Json, piece: Json) -> None:
    steps = [int(n) if n else name or quoted for name, n, quoted in _PATH_STEP.findall(as_text(piece.get("jsonPath")))]
    value = next((piece[key] for key in ("stringValue", "numberValue", "boolValue") if key in piece), None)
    call["args"] = _with_value(call.get("args"), steps[:32], value)


def _with_value(old: Any, steps: list[Any], value: Any) -> Any:
    if not steps:
        return old + value if isinstance(old, str) and isinstance(value, str) else value
    step, *rest = steps
    if isinstance(step, str):
        return as_object(old) | {step: _with_value(as_object(old).get(step), rest, value)}
    elements = as_list(old)
    return [*elements[:step], _with_value(next(iter(elements[step:]), None), rest, value), *elements[step + 1 :]]


def split_part(part: Any, piece: int) -> list[Any]:
    """A signature stays with the last piece of its text."""
    texts = pieces(as_text(as_object(part).get("text")), piece)
    if len(texts) < 2:
        return [part]
    thought = {"thought": True} if part.get("thought") else {}
    return [*({"text": text, **thought} for text in texts[:-1]), part | {"text": texts[-1]}]
