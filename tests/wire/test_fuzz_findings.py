"""Odd streams that fuzzing found."""

import pytest

from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.model import Usage
from seamtap.wire.sse import Event


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("openai-chat", {"choices": [{"index": [1], "delta": {"role": "assistant"}}]}),
        ("openai-chat", {"choices": [{"delta": {"annotations": [{"index": [1]}]}}]}),  # this one never returned
        ("openai-responses", {"type": "response.created", "response": {"output": 7}}),
    ],
)
def test_a_field_of_the_wrong_type_is_passed_over(name, sent):
    format, sent = FORMATS[name], [Event.of(sent)]
    rest = format.resume(format.compose("m", "Hello.", [], Usage()), sent, [])
    assert [block.text for block in format.reply(format.assemble(sent + rest)).blocks] == ["Hello."]


def test_assembling_leaves_the_events_as_they_are():
    events = [Event.of({"candidates": [{"content": {"parts": [{"text": text}]}}]}) for text in (-1, "more")]
    FORMATS["gemini"].assemble(events)
    assert [event.data for event in events] == [Event.parse(event.raw).data for event in events]
