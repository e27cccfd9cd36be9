import json
import re
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamtap.translate import UntranslatableError, translate_request

from .support import DIRECTIONS, FORMATS, PNG, Session, Store, events_of, http, said_by, target, through

TEXT = st.text('ab "\\\né😀', max_size=8)
STEP = st.tuples(TEXT, st.lists(st.one_of(TEXT, st.just(PNG)), max_size=3), st.booleans(), st.booleans())


def unmarked(part):
    return re.sub(rb',"cache_control":\{"type":"ephemeral"\}', b"", part.raw)


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
@settings(max_examples=12)
@given(steps=st.lists(STEP, min_size=1, max_size=5))
def test_each_request_begins_with_the_last(source, to, steps):
    session = Session(source)
    before = session.translate(to).request.prompt.parts
    for number, (text, outputs, is_fallback, speaks) in enumerate(steps):
        by = next(each for each in FORMATS if each not in (source, to)) if is_fallback else to
        calls = [("read", {"path": text})] * len(outputs)
        session.step(by, said_by(by, f"{text}.", calls, f"s{number}", [f"call_{n}" for n in range(len(calls))]))
        if outputs:
            session.answer(*outputs, backwards=speaks)
        if speaks or not outputs:
            session.say(f"{text}?")
        now = session.translate(to).request.prompt.parts
        assert [unmarked(part) for part in now[: len(before)]] == [unmarked(part) for part in before]
        assert all(old is new for old, new in zip(before, now, strict=False) if old.raw == new.raw)
        before = now


@pytest.mark.parametrize(("source", "to"), DIRECTIONS)
def test_a_stream_cut_anywhere_is_an_error_or_complete(source, to):
    session = Session(source)
    translation, format = session.translate(to), session.request().endpoint.format
    reply = said_by(to, "Héllo 😀", [("read", {"path": "a"})], "own")
    raw = b"".join(event.raw for event in translation.target.format.stream(reply, 4))
    outcomes = set()
    for end in [*range(0, len(raw), 13), len(raw)]:
        events = through(translation, events_of(raw[:end]))
        got = format.reply(format.assemble(events))
        said = "".join(block.text for block in got.blocks if block.kind == "text")
        calls = [block.input for block in got.blocks if block.kind == "tool_call"]
        outcomes.add(has_failed := bool(format.failure_in(events[-1])))
        if has_failed:
            assert not calls and "Héllo 😀".startswith(said) and got.stop_reason in (None, "error")
        else:
            assert (said, calls) == ("Héllo 😀", [{"path": "a"}])
    assert outcomes == {True, False}


ANY = st.sampled_from([None, True, 0, -1, 1.5, "", "x", "\ud83d", [], [None], [{}], {}, {"type": []}, [[1]]])


def damaged(value, data):
    if not isinstance(value, dict | list) or not value or data.draw(st.integers(0, 5)) == 0:
        return data.draw(ANY)
    key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
    copy = value.copy()
    copy[key] = damaged(value[key], data)
    return copy


@pytest.mark.parametrize("source", FORMATS)
@settings(max_examples=120)
@given(data=st.data(), to=st.sampled_from(FORMATS))
def test_any_json_is_translated_or_refused_in_words(source, to, data):
    session = Session(source)
    by = "gemini" if source == "chat" else "chat"
    session.step(by, said_by(by, "Hi.", [("read", {"path": "a"})], ids=["call_123456"]))
    session.answer(PNG)
    with suppress(UntranslatableError):
        assert json.loads(
            translate_request(http(source, damaged(session.body(), data)), target(to), Store()).request.body
        )
    if to != source:
        reply = damaged(said_by(to, "Hi.", [("read", {})], "own"), data)
        assert session.translate(to).reply(json.dumps(reply).encode()).status in (200, 502)
