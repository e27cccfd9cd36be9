"""Streams that once raised while a changed reply was put after what the harness already had."""

import pytest

from seamtap.wire.formats import FORMATS
from seamtap.wire.sse import Event
from seamtap.wire.view import Usage


@pytest.mark.parametrize(
    ("name", "sent"),
    [
        ("openai-chat", {"choices": [{"index": [1], "delta": {"role": "assistant"}}]}),
        ("openai-responses", {"type": "response.created", "response": {"output": 7}}),
    ],
)
def test_a_field_of_the_wrong_type_is_passed_over(name, sent):
    format, sent = FORMATS[name], [Event.of(sent)]
    rest = format.resume(format.compose("m", "Hello.", [], Usage()), sent, [])
    assert [block.text for block in format.reply(format.assemble(sent + rest)).blocks] == ["Hello."]
