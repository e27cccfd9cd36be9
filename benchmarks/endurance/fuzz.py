"""Fuzzes the parsers that seamtap has of its own. Usage: python -m benchmarks.endurance.fuzz TARGET [libFuzzer's flags]

An input is one byte that makes choices, and then the text. Half of the mutations keep JSON well formed and change its
shape instead, since that is what a provider or a harness may do.
"""

import json
import random
import sys
from contextlib import suppress
from dataclasses import replace
from types import SimpleNamespace

import atheris

with atheris.instrument_imports(include=["seamtap"]):
    from seamtap.config.rules import Replace
    from seamtap.pins.summaries import Summaries, SummaryCache, summarize_part
    from seamtap.privacy.restore import Restorer
    from seamtap.rules.reply import Replacing
    from seamtap.store.vault import Original
    from seamtap.wire import jsonio
    from seamtap.wire.formats.registry import FORMATS, Endpoint
    from seamtap.wire.http.captured import read_chunks
    from seamtap.wire.prompt.blocks import OpenPart, edit_reply
    from seamtap.wire.prompt.prompt import Prompt
    from seamtap.wire.sse import EventParser
    from seamtap.wire.stream.live_text import LiveText
    from seamtap.wire.string_maps import STRING_MAPS
from seamtap.wire.prompt.strings import map_strings

KINDS = list(FORMATS.values())
PLACEHOLDER = "PII_SECRET_204719385560"
_ODD_VALUES = (None, True, -1, 2**70, 0.5, "", "x", "\ud83d", [], [None], [[]], {}, [{}], {"type": "text"})


def sse(choice: int, data: bytes) -> None:
    whole, cut = events_of(data, len(data) or 1), events_of(data, choice + 1)
    assert b"".join(event.raw for event in cut) == data
    assert [(event.name, event.payload) for event in cut] == [(event.name, event.payload) for event in whole]


def replies(choice: int, data: bytes) -> None:
    format, events = KINDS[choice % len(KINDS)], events_of(data, len(data) or 1)
    read_chunks(Endpoint(format, True, True), "", "", [(0, data)])
    live = LiveText(format, lambda _: Replacing(Replace("ab", "c")))
    for event in events:
        live.change(event), format.has_tool_call(event.data), format.has_token(event), format.failure(event.data)
    live.close()
    body, sent = format.assemble(events), choice // len(KINDS)
    if format.is_reply(body):
        summarize_part(format, "assistant", format.reply(body).blocks)
        edited = format.with_note(edit_reply(format, body, lambda block: changed(format, block)), "note")
        format.resume(edited, events[:sent], events[sent:]), format.refusal_events("no", events[:sent])
    assert repr(events) == repr(events_of(data, len(data) or 1)), "an event was changed in place"


def requests(choice: int, data: bytes) -> None:
    format = KINDS[choice % len(KINDS)]
    with suppress(jsonio.UnreadableError):
        request = Prompt.parse(format, data)
        request.model("/"), request.has_tools(), request.held_state(), Summaries(SummaryCache()).of(request)
        assert json.dumps(jsonio.loads(request.encode())) == json.dumps(jsonio.loads(data))
        for part in request.parts:
            opened = OpenPart(format, part)
            cloaked = [
                replace(
                    block,
                    node=map_strings(block.node, lambda text, _: text + "x", STRING_MAPS[format.name].block(block)),
                )
                for block in opened.blocks
            ]
            opened.with_blocks(cloaked), opened.with_blocks([changed(format, block) for block in opened.blocks])
        format.with_instruction(request, "more").encode()


def restorer(choice: int, data: bytes) -> None:
    text, size = data.decode(errors="surrogateescape"), choice % 30 + 1
    restoring = Restorer(SimpleNamespace(original={PLACEHOLDER: Original(f"real {PLACEHOLDER}", "secret")}.get), None)
    stream = restoring.stream()
    pieces = [stream.feed(text[start : start + size]) for start in range(0, len(text), size)]
    assert "".join(pieces) + stream.flush() == restoring.restore(text)
    restoring.garbled(text)


def events_of(data: bytes, size: int) -> list:
    parser = EventParser()
    return [event for at in range(0, len(data), size) for event in parser.feed(data[at : at + size])] + parser.close()


def changed(format, block):
    if block.kind == "tool_call":
        return format.with_call(block, "renamed", {"a": 1})
    if block.kind == "tool_result":
        return format.with_result(block, "short")
    return format.with_text(block, "new") if block.kind in ("text", "thinking") and not block.signed else block


def mutate(data: bytes, max_size: int, seed: int) -> bytes:
    chance, lines = random.Random(seed), data[1:].split(b"\n")
    place = chance.choice([place for place, line in enumerate(lines) if b"{" in line] or [0])
    head, brace, rest = lines[place].partition(b"{")
    with suppress(ValueError, RecursionError):
        slots = list(slots_in(value := json.loads(brace + rest)))
        if slots and chance.random() < 0.5:
            (holder, key), (other, other_key) = chance.choice(slots), chance.choice(slots)
            holder[key] = json.loads(json.dumps(chance.choice([*_ODD_VALUES, *[other[other_key]] * 5])))
            if chance.random() < 0.2:
                del holder[key]
            lines[place] = head + json.dumps(value).encode()
            return (data[:1] + b"\n".join(lines))[:max_size]
    return atheris.Mutate(data, max_size)


def slots_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from slots_in(value[key])


if __name__ == "__main__":
    target = {each.__name__: each for each in (sse, replies, requests, restorer)}[sys.argv.pop(1)]
    atheris.Setup(sys.argv, lambda data: data and target(data[0], data[1:]), custom_mutator=mutate)
    atheris.Fuzz()
