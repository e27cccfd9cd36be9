"""OpenAI's `conversation` holds every call of a reply, and refuses to go on until each has a result."""

import pytest

from seamtap.demo.provider import Say
from tests.rules.conftest import python, shell

HOOKS = """
    def refuse(envelope):
        if "rm -rf" in json.dumps(envelope): raise seamtap.Block("No.")
"""


@pytest.mark.parametrize(("stage", "conversation"), [("onToolCall", "conv_1"), ("onResponse", {"id": "conv_1"})])
def test_a_call_that_the_harness_never_got_is_given_a_result_once(tap_with, provider, stage, conversation):
    tap = tap_with({stage: python("refuse")}, hooks=HOOKS)
    for text, move in (("Clean up.", Say(calls=[shell("rm -rf build")])), ("Why?", Say("So.")), ("Well.", Say("Yes."))):
        provider.script = lambda seen, move=move: move
        tap.post("/v1/responses", {"conversation": conversation, "input": [{"role": "user", "content": text}]})
    kinds = [[item.get("type") for item in seen.json["input"]] for seen in provider.seen]
    assert kinds == [[None], ["function_call_output", None], [None]]
