"""Text inside base64 is cloaked like any other."""

import json
import random
import re
from base64 import b64decode, b64encode, encodebytes, urlsafe_b64encode
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from seamtap.demo.provider import Say
from seamtap.wire.prompt.attachments import with_changed_text
from tests.agents import Anthropic, Chat, Gemini, Responses, assert_append_only

from .planted import PLACEHOLDER, password, shell

URL = "data:text/plain;base64,"
ATTACHED = {
    "inlineData": (Gemini, lambda data: {"inlineData": {"mimeType": "text/plain", "data": data}}),
    "inline_data": (Gemini, lambda data: {"inline_data": {"mime_type": "application/octet-stream", "data": data}}),
    "functionResponse": (
        Gemini,
        lambda data: {"functionResponse": {"name": "read", "response": {}, "parts": [{"inlineData": {"data": data}}]}},
    ),
    "input_file": (Responses, lambda data: {"type": "input_file", "filename": ".env", "file_data": URL + data}),
    "bare input_file": (Responses, lambda data: {"type": "input_file", "file_data": data}),
    "svg": (Responses, lambda data: {"type": "input_image", "image_url": f"data:image/svg+xml;base64,{data}"}),
    "file": (Chat, lambda data: {"type": "file", "file": {"filename": ".env", "file_data": URL + data}}),
    "document": (Anthropic, lambda data: {"type": "document", "source": {"type": "base64", "data": data}}),
}


def decoded(seen, charset="utf-8"):
    return b64decode(re.search(r'[",]([A-Za-z0-9+/]{40,}=*)"', seen.plain.decode())[1]).decode(charset)


@pytest.mark.parametrize("charset", ["utf-8", "utf-16", "latin-1"])
@pytest.mark.parametrize("form", ATTACHED)
def test_a_text_file_is_cloaked_and_its_placeholders_are_restored(tap, upstream, form, charset):
    (kind, attached), secret = ATTACHED[form], password()
    agent, block = kind(), attached(b64encode(f"# café\nDB_PASSWORD={secret}\n".encode(charset)).decode())
    agent.history.append({"role": "user", "parts" if kind is Gemini else "content": [block]})
    upstream.script = lambda seen: Say(calls=[shell(decoded(seen, charset))])
    got = agent.send(tap)
    assert PLACEHOLDER.sub("#", decoded(upstream.seen[0], charset)) == "# café\nDB_PASSWORD=#\n"
    assert secret in got.calls[0]["input"]["command"]
    assert secret in agent.answer(tap, got, "ok").calls[0]["input"]["command"]
    assert_append_only(upstream.seen)


def test_bedrocks_count_of_tokens_is_cloaked(tap, upstream):
    first, second = password(), password()
    body = {"anthropic_version": "bedrock-2023-05-31", "messages": [{"role": "user", "content": f"password={first}"}]}
    tap.post(
        "/model/m/count-tokens", {"input": {"invokeModel": {"body": b64encode(json.dumps(body).encode()).decode()}}}
    )
    source = {"bytes": b64encode(f"The database's password={second}".encode()).decode()}
    messages = [{"role": "user", "content": [{"document": {"format": "txt", "source": source}}]}]
    tap.post("/model/m/count-tokens", {"input": {"converse": {"messages": messages}}})
    assert json.loads(PLACEHOLDER.sub(first, decoded(upstream.seen[0]))) == body
    assert [bool(PLACEHOLDER.search(decoded(seen))) for seen in upstream.seen] == [True, True]


@pytest.mark.parametrize(
    "data", [b"%PDF-1.4\n(word)", b"\x89PNG\r\n\x1a\n word", random.Random(1).randbytes(9000) + b"word"]
)
def test_a_binary_file_is_left_alone(data):
    encoded = b64encode(data).decode()
    assert with_changed_text(encoded, str.upper) == encoded


@settings(max_examples=100, derandomize=True)
@given(st.text(st.characters(min_codepoint=32, codec="utf-8"), min_size=1), st.integers(1, 40))
def test_each_way_of_encoding_is_read_whole(text, times):
    data = (text := text * times).encode()
    forms = [b64encode(data).decode(), urlsafe_b64encode(data).decode().rstrip("="), encodebytes(data).decode()]
    for encoded in (*forms, URL + forms[0], f"data:,{quote(text)}"):
        read = []
        with_changed_text(
            with_changed_text(encoded, lambda old: old + "!"), lambda new, read=read: read.append(new) or new
        )
        assert read == [text + "!"]
