import json
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from seamtap.wire import jsonio
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.prompt.resent import RecentHistories
from seamtap.wire.sse import Event, EventParser

awkward = st.sampled_from(
    ["\ud83d ", " \udc00", "🌍", "\\ud83d", "\\", '"', "[", "{", "\n", "\u2028", "\x00", "\ud7ff"]
)
texts = st.lists(awkward | st.text(max_size=4), max_size=4).map("".join)
scalars = st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | texts
values = st.recursive(scalars, lambda inner: st.lists(inner) | st.dictionaries(texts, inner), max_leaves=8)
objects = st.dictionaries(texts, values, max_size=4)
cuts = st.lists(st.integers(0, 200), max_size=12)
scraps = st.lists(st.sampled_from([b"\n", b"\r", b"data: ", b"event: e", b"{}", b":", b"\xe4"]), max_size=20).map(
    b"".join
)


def parse(stream, cuts):
    parser = EventParser()
    chunks = [stream[start:end] for start, end in pairwise([0, *sorted(cuts), len(stream) + 200])]
    return [event for chunk in chunks for event in parser.feed(chunk)] + parser.close()


@settings(max_examples=400)
@given(scraps, cuts)
def test_any_stream_gives_the_same_events_however_it_is_cut(stream, cuts):
    whole = parse(stream, [])
    assert b"".join(event.raw for event in whole) == stream
    assert parse(stream, cuts) == whole
    assert parse(stream, range(len(stream))) == whole


@given(st.lists(objects, max_size=3), st.sampled_from(["\n", "\r\n", "\r"]), st.sampled_from(["", " "]), cuts)
def test_events_are_read_with_any_line_ending(documents, end, space, cuts):
    stream = "\ufeff"
    for document in documents:
        lines = [f"data:{space}{line}" for line in json.dumps(document, indent=1).split("\n")]
        stream += end.join([f"event:{space}e", ": a comment", *lines, "", ""])
    events = [event for event in parse(stream.encode(), cuts) if event.payload]
    assert [(event.name, event.data) for event in events] == [("e", document) for document in documents]


@given(objects)
def test_a_written_event_reads_back(document):
    assert [(event.name, event.data) for event in parse(Event.of(document, "e").raw, [])] == [("e", document)]


@given(values, st.booleans())
def test_json_agrees_with_the_standard_library(value, sort_keys):
    assert jsonio.loads(json.dumps(value).encode()) == value
    assert json.loads(jsonio.dumps(value, sort_keys=sort_keys).decode()) == value


@given(st.dictionaries(st.text("ab_", max_size=4), values, max_size=4))  # as the fields of a request are named
@example({"path": "c:\\udx", "cut": "\ud83d"})
def test_an_object_splits_into_its_bytes_and_joins_again(document):
    fields = jsonio.split_object(json.dumps(document).encode())
    assert {name: bytes(raw) for name, raw in fields.items()} == {
        k: json.dumps(v).encode() for k, v in document.items()
    }
    assert json.loads(jsonio.join_object(fields)) == document


@given(st.lists(values, max_size=4))
def test_an_array_splits_into_its_bytes_and_joins_again(elements):
    raw = json.dumps(elements, separators=(",", ":")).encode()
    assert b"[%b]" % b",".join(jsonio.split_array(raw)) == raw


@given(st.binary(max_size=30) | st.text('{}[]",:\\ud831e-', max_size=30).map(str.encode))
def test_bad_input_is_refused_as_unreadable_or_is_json(data):
    for read in (jsonio.loads, jsonio.split_object, jsonio.split_array):
        with suppress(jsonio.UnreadableError):
            read(data)
            json.loads(data.decode(json.detect_encoding(data), "replace"))


@given(texts, st.integers(-2, 2))
def test_the_depth_limit_is_exact_whatever_the_strings_hold(text, beyond):
    depth = jsonio.MAX_DEPTH + beyond
    raw = (f"[{json.dumps(text)}," * depth + "0" + "]" * depth).encode()
    if beyond > 0:
        with pytest.raises(jsonio.LimitError):
            jsonio.loads(raw)
    else:
        assert jsonio.loads(raw) == json.loads(raw)


@given(st.lists(st.tuples(st.integers(0, 5), st.lists(values, max_size=3), objects, st.booleans()), max_size=6))
@example([(0, [1], {}, False), (0, [12], {}, False), (1, [], {"messages": [1]}, False), (2, [], {}, True)])
def test_a_history_that_is_sent_again_reads_as_it_would_the_first_time(turns):
    recent, format, history = RecentHistories(), FORMATS["anthropic"], []
    for kept, added, decoy, is_spaced in turns:
        history = history[:kept] + added
        document = {"metadata": decoy, "messages": history, "system": "long " * 7000}
        body = json.dumps(document, separators=None if is_spaced else (",", ":")).encode()
        request, afresh = recent.parse(format, body), Prompt.parse(format, body)
        assert [(part.field, bytes(part.raw)) for part in request.parts] == [(p.field, p.raw) for p in afresh.parts]
        assert json.loads(request.encode()) == document
