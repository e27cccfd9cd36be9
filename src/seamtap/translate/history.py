"""Translates a history, one exchange at a time.

An exchange is a model's step and all that follows it up to the next step. Its form depends on nothing later, so the
translated history only ever grows at its end, and each exchange is worked out once.
"""

from collections.abc import Set
from dataclasses import dataclass
from hashlib import sha256
from typing import Any, NamedTuple

from msgspec.structs import replace

from seamtap.translate import saved
from seamtap.translate.cache import Cache, part_of
from seamtap.translate.formats import CODECS, base
from seamtap.translate.neutral import Call, Change, Media, Opaque, Result, Said, Text, Turn
from seamtap.translate.saved import ReasoningStore
from seamtap.translate.target import Target
from seamtap.translate.tools import Toolbox, is_safe_id, short_hash
from seamtap.wire import jsonio
from seamtap.wire.content import content_nodes
from seamtap.wire.prompt.prompt import Part, Prompt

_NO_RESULT = "(no result: the call did not finish)"
_CONTINUE = Turn("user", [Text("Continue.")])


class ReadPart(NamedTuple):
    turn: Turn
    digest: bytes
    size: int
    call_ids: tuple[str, ...] = ()
    text_digest: bytes = b""


class _Exchange(NamedTuple):
    parts: list[Part]
    ids: frozenset[str]  # of its calls, as they are sent
    changes: list[Change]
    is_own: bool  # the target itself made the step
    thinks: bool


@dataclass(slots=True)
class History:
    parts: list[Part]
    ends: list[int]  # the place of each exchange's last part
    changes: list[Change]
    next_place: str  # where the reply will stand
    may_think: bool


_read: Cache[ReadPart] = Cache()
_exchanges: Cache[_Exchange] = Cache()
_marked: Cache[Part] = Cache()


def read_parts(prompt: Prompt) -> list[ReadPart]:
    name = prompt.format.name
    return [_read.get((name, part.field, part.digest)) or _read_part(name, part) for part in prompt.parts]


def user_says(text: str) -> ReadPart:
    return ReadPart(Turn("user", [Text(text)]), sha256(text.encode()).digest(), len(text))


def _read_part(format_name: str, part: Part) -> ReadPart:
    turn = CODECS[format_name].requests.read_part(part.field, jsonio.loads(part.raw))
    turn.blocks = [_without_blanks(each) for each in turn.blocks if not _is_blank(each)]
    misplaced = (Media, Result) if turn.role == "assistant" else (Call,)
    if any(isinstance(each, misplaced) for each in turn.blocks):
        base.cannot_cross(f"a file, call or result in a message of the role `{turn.role}`")
    call_ids = tuple(each.id for each in turn.blocks if isinstance(each, Call))
    words = saved.text_digest(_text_of([turn])) if turn.role != "system" and not call_ids else b""
    read = ReadPart(turn, part.digest, len(part.raw), call_ids, words)
    return _read.put((format_name, part.field, part.digest), read, read.size)


def _is_blank(block: object) -> bool:
    return isinstance(block, Text) and (not block.text or block.text.isspace())


def _without_blanks(block: Any) -> Any:
    if isinstance(block, Result):
        return replace(block, content=[each for each in block.content if not _is_blank(each)])
    return block


def _text_of(turns: list[Turn]) -> str:
    return "".join(block.text for turn in turns for block in turn.blocks if isinstance(block, Text))


def conversation_key(reads: list[ReadPart]) -> str:
    """Names a conversation by its first words, which stay as they are while cache markers move."""
    return reads[0].text_digest.hex() if reads else ""


def write_history(
    reads: list[ReadPart], source: str, target: Target, toolbox: Toolbox, store: ReasoningStore
) -> History:
    """`reads` are those with blocks, after the system prompt. `source` is the name of their format."""
    groups: list[tuple[list[ReadPart], list[ReadPart]]] = [([], [])]
    for read in reads:
        if read.turn.role != "assistant":
            groups[-1][1].append(read)
        elif groups[-1][1] or len(groups) == 1:
            groups.append(([read], []))
        else:
            groups[-1][0].append(read)
    prefix, conversation = saved.key_prefix(target), conversation_key(reads)
    context = short_hash(source, prefix, target.quirks, target.limits, toolbox.collisions, length=32)
    history = History([], [], [], f"{conversation} {len(groups)}", True)
    taken: set[str] = set()
    loop: list[_Exchange] = []
    for number, (step, following) in enumerate(groups):
        own = saved.load(store, prefix, _step_key(step, f"{conversation} {number}")) if step else None
        key: tuple[object, ...] = (context, own, *[read.digest for read in step + following])
        clashes: Set[str] = frozenset()
        while True:
            exchange = _exchanges.get(key)
            if exchange is None:
                exchange = _write_exchange(step, following, own, target, toolbox, clashes, number)
                _exchanges.put(key, exchange, sum(read.size for read in step + following) + len(own or b""))
            if taken.isdisjoint(exchange.ids):
                break
            clashes = clashes | (exchange.ids & taken)  # some providers and clients number each step's calls from 0
            key = (*key, clashes, number)
        taken |= exchange.ids
        history.parts += exchange.parts
        history.changes += exchange.changes
        history.ends.append(len(history.parts) - 1)
        if exchange.ids:
            loop.append(exchange)
        else:
            loop.clear()
    history.may_think = not loop or (loop[0].thinks and loop[-1].is_own)
    return history


def _step_key(step: list[ReadPart], place: str) -> bytes:
    for read in step:
        if read.call_ids:
            return saved.call_key(read.call_ids[0])
    digest = step[0].text_digest if len(step) == 1 else saved.text_digest(_text_of([read.turn for read in step]))
    return saved.text_key(digest, place)


def _write_exchange(
    step: list[ReadPart],
    following: list[ReadPart],
    own: bytes | None,
    target: Target,
    toolbox: Toolbox,
    clashes: Set[str],
    number: int,
) -> _Exchange:
    requests, changes = CODECS[target.format.name].requests, list[Change]()
    blocks = [_as_foreign(block) for read in step for block in read.turn.blocks if isinstance(block, Text | Call)]
    said: list[Said] = []
    results: list[tuple[Call, Result]] = []
    unpaired = [block for read in following for block in read.turn.blocks if isinstance(block, Result)]
    ids: set[str] = set()
    for each in saved.restored(blocks, own):
        if isinstance(each, Call):
            result = _take_result(each, unpaired)
            if result is None:
                changes.append(Change("added", "a result for a tool call that had none"))
            sent_id = _sent_id(each, target, {*clashes, *ids}, number if clashes else 0)
            if sent_id not in (each.id, each.own_id) and target.format.protocol != "gemini":
                changes.append(Change("renamed", "tool call ids"))
            ids.add(sent_id)
            each = replace(each, id=sent_id, name=toolbox.name_of(each.namespace, each.name))
            results.append((each, result or Result(sent_id, [Text(_NO_RESULT)], failed=True)))
        said.append(each)
    if unpaired:
        changes.append(Change("renamed", "a tool result with no call before it", "user text"))
    turns = [turn for read in following if (turn := _without_results(read.turn, unpaired)).blocks]
    if not turns and not results and target.format.name != "openai-responses":
        turns = [_CONTINUE]  # a history must begin and end with the user
        changes.append(Change("added", "a user message", "Continue."))
    nodes = (requests.write_step(said, target) if said else []) + requests.write_input(results, turns, target)
    parts = [part_of(target.format.history_field, node) for node in nodes]
    return _Exchange(parts, frozenset(ids), changes, own is not None, bool(said) and isinstance(said[0], Opaque))


def _as_foreign(block: Text | Call) -> Text | Call:
    """A signature that rides in the harness's history is not known to be the target's."""
    return replace(block, extra={}) if block.extra else block


def _take_result(call: Call, results: list[Result]) -> Result | None:
    """Pairs by id, or by name and order where one of the two has none."""
    by_id = (n for n, each in enumerate(results) if call.id and each.id == call.id)
    by_name = (n for n, each in enumerate(results) if not (call.id and each.id) and each.name in ("", call.name))
    place = next(by_id, next(by_name, None))
    return None if place is None else results.pop(place)


def _sent_id(call: Call, target: Target, taken: set[str], salt: int) -> str:
    if call.own_id and call.own_id not in taken:
        return call.own_id
    is_nine = target.limits.mistral_history
    longest = CODECS[target.format.name].requests.longest_id
    fits = is_safe_id(call.id, longest) and (not is_nine or (len(call.id) == 9 and call.id.isalnum()))
    sent = call.id if fits else ""
    while not sent or sent in taken:
        digest = short_hash(call.id, call.name, sent, salt, length=24)
        sent = digest[:9] if is_nine else f"call_{digest}"
    return sent


def _without_results(turn: Turn, unpaired: list[Result]) -> Turn:
    """A result that has no call is refused everywhere, so it becomes the user's text."""
    blocks: list[Text | Media | Call | Result] = []
    for block in turn.blocks:
        if not isinstance(block, Result):
            blocks.append(block)
        elif any(block is each for each in unpaired):
            blocks += [Text(f"Result of an earlier tool call:\n{base.result_text(block)}"), *block.media]
    return Turn(turn.role, blocks)


def with_cache_marker(part: Part) -> Part:
    """Marks the last block of a message, of the system prompt or of the tools."""
    if known := _marked.get((part.field, part.digest)):
        return known
    value = jsonio.loads(part.raw)
    *others, last = content_nodes(value["content"]) if part.listed else value
    nodes = [*others, last | base.CACHE_MARKER]
    marked = part_of(part.field, value | {"content": nodes} if part.listed else nodes, part.listed)
    return _marked.put((part.field, part.digest), marked, len(marked.raw))
