"""What changed between two requests, block by block. Cache markers and key order are no change."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher, unified_diff
from itertools import islice
from typing import Any, Literal

from seamtap.report.pieces import Piece, identity, name_results, pieces, shared_start
from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.prompt.blocks import without_markers
from seamtap.wire.prompt.prompt import Part, Prompt
from seamtap.wire.prompt.token_estimate import is_bookkeeping

_CONTEXT_LINES = 2


@dataclass(frozen=True, slots=True)
class FieldChange:
    """A changed setting, such as `model` or `thinking.budget_tokens`. Values are JSON, or None if absent."""

    name: str
    before: str | None
    after: str | None


@dataclass(frozen=True, slots=True)
class Change:
    kind: Literal["added", "removed", "changed"]
    before: Piece | None
    after: Piece | None
    appended: bool = False  # it comes after all that the earlier request had

    @property
    def piece(self) -> Piece:
        piece = self.after or self.before
        assert piece
        return piece

    def lines(self) -> list[str]:
        """Returns a unified diff. Each line starts with a space, `-`, `+`, or `@` where lines are left out."""
        if not (self.before and self.after):
            return [("+" if self.after else "-") + line for line in self.piece.text.split("\n")]
        old, new = self.before.text, self.after.text
        if old == new or self.piece.block.kind == "tool":
            old, new = _as_json(self.before), _as_json(self.after)
        lines = unified_diff(old.split("\n"), new.split("\n"), n=_CONTEXT_LINES, lineterm="")
        return list(islice(lines, 2, None))  # without the names of two files


@dataclass(frozen=True, slots=True)
class Diff:
    fields: list[FieldChange]
    changes: list[Change]
    same: int  # blocks

    def first_rewrite(self) -> Change | None:
        """Returns the first change that is not a mere addition at the end."""
        return next((change for change in self.changes if not change.appended), None)


def diff(before: Prompt, after: Prompt) -> Diff:
    alike = shared_start(*([(part.field, part.raw) for part in each.parts] for each in (before, after)))
    later = [piece for piece in pieces(after) if not is_bookkeeping(piece.block)]
    old = [piece for piece in pieces(before, alike) if not is_bookkeeping(piece.block)]
    shared, new = [piece for piece in later if piece.part < alike], [piece for piece in later if piece.part >= alike]
    name_results([piece.block for piece in shared + old])
    numbers: dict[tuple[str, bytes], int] = {}
    old_keys, new_keys = ([numbers.setdefault(identity(piece), len(numbers)) for piece in each] for each in (old, new))
    start = shared_start(old_keys, new_keys)
    old, new, same, changes = old[start:], new[start:], len(shared) + start, list[Change]()
    for tag, i, j, k, m in SequenceMatcher(None, old_keys[start:], new_keys[start:]).get_opcodes():
        if tag == "equal":
            same += j - i
        else:
            changes += _paired(old[i:j], new[k:m], at_end=j == len(old))
    return Diff(list(_field_changes("", _settings(before), _settings(after))), changes, same)


def _paired(old: list[Piece], new: list[Piece], at_end: bool) -> Iterator[Change]:
    """Pairs removed and added blocks of the same sort as changed ones."""
    waiting: dict[object, list[int]] = {}
    for index in reversed(range(len(new))):
        waiting.setdefault(_sort_of(new[index]), []).append(index)
    done = 0
    for piece in old:
        candidates = waiting.get(_sort_of(piece), [])
        while candidates and candidates[-1] < done:
            candidates.pop()
        if not candidates:
            yield Change("removed", piece, None)
            continue
        index = candidates.pop()
        yield from (Change("added", None, each) for each in new[done:index])
        yield Change("changed", piece, new[index])
        done = index + 1
    yield from (Change("added", None, each, at_end) for each in new[done:])


def _sort_of(piece: Piece) -> object:
    block = piece.block
    return piece.role, block.kind, block.id or block.name


def _settings(request: Prompt) -> jsonio.Json:
    held = {part.field for part in request.parts} | {request.format.wrapper}
    return {
        name: jsonio.loads_or_text(raw) for name, raw in (request.outer | request.fields).items() if name not in held
    }


def _field_changes(prefix: str, old: jsonio.Json, new: jsonio.Json) -> Iterator[FieldChange]:
    for name in old | new:
        one, other = old.get(name), new.get(name)
        if isinstance(one, dict) and isinstance(other, dict):
            yield from _field_changes(f"{prefix}{name}.", one, other)
        elif one != other:
            yield FieldChange(prefix + name, _compact(one), _compact(other))


def _compact(value: Any) -> str | None:
    return None if value is None else jsonio.dumps(value).decode()


def _as_json(piece: Piece) -> str:
    """Formats a block as JSON with long strings split into lines, so that one changed line shows as one."""
    text = json.dumps(without_markers(piece.block.node), indent=2, ensure_ascii=False, sort_keys=True)
    return "\\\\".join(stretch.replace("\\n", "\n") for stretch in text.split("\\\\"))


def reply_changes(format: Format, before: bytes, after: bytes) -> Diff:
    """Compares a reply as the provider gave it with the one that the harness got."""

    def as_history(body: bytes) -> Prompt:
        answers = format.answers(jsonio.as_object(jsonio.loads_or_text(body)))
        return Prompt(format, {}, [Part(format.history_field, jsonio.dumps(each), True) for each in answers])

    return diff(as_history(before), as_history(after))
