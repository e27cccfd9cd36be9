"""Replies that real providers gave, translated and then read by each vendor's own SDK."""

import json

import anthropic
import httpx2
import openai
import pytest
from google import genai

from tests.running import SHARED

from .support import FORMATS, Session, events_of, through

TRAFFIC = SHARED / "traffic"
URL, KEY = "http://127.0.0.1:9", "made-up"
HELLO = [{"role": "user", "content": "Hello"}]


class Sdks:
    """Each method gives the text and the calls that an SDK finds in `body`. No socket is opened."""

    def __init__(self):
        self.body, self.streams = b"", False
        client = httpx2.Client(transport=httpx2.MockTransport(self._answer), trust_env=False)
        self._claude = anthropic.Anthropic(api_key=KEY, base_url=URL, http_client=client)
        self._openai = openai.OpenAI(api_key=KEY, base_url=URL, http_client=client)
        self._google = genai.Client(api_key=KEY, vertexai=False, http_options={"base_url": URL, "httpx_client": client})

    def _answer(self, request):
        kind = "text/event-stream" if self.streams else "application/json"
        return httpx2.Response(200, headers={"content-type": kind}, content=self.body)

    def anthropic(self):
        if self.streams:
            with self._claude.messages.stream(model="m", max_tokens=9, messages=HELLO) as stream:
                reply = stream.get_final_message()
        else:
            reply = self._claude.messages.create(model="m", max_tokens=9, messages=HELLO)
            anthropic.types.Message.model_validate_json(self.body)
        assert reply.stop_reason and reply.usage.output_tokens
        text = "".join(block.text for block in reply.content if block.type == "text")
        return text, [(block.name, block.input) for block in reply.content if block.type == "tool_use"]

    def chat(self):
        if self.streams:
            with self._openai.chat.completions.stream(model="m", messages=HELLO) as stream:
                reply = stream.until_done().current_completion_snapshot
        else:
            reply = self._openai.chat.completions.create(model="m", messages=HELLO)
            openai.types.chat.ChatCompletion.model_validate_json(self.body)
        assert reply.choices[0].finish_reason and reply.usage.completion_tokens
        message = reply.choices[0].message
        calls = [(call.function.name, json.loads(call.function.arguments)) for call in message.tool_calls or []]
        return message.content or "", calls

    def responses(self):
        if self.streams:
            with self._openai.responses.stream(model="m", input="Hello") as stream:
                reply = list(stream)[-1].response
        else:
            reply = self._openai.responses.create(model="m", input="Hello")
            openai.types.responses.Response.model_validate_json(self.body)
        if reply.error:
            raise openai.OpenAIError(reply.error.message)
        assert reply.usage.output_tokens
        calls = [(item.name, json.loads(item.arguments)) for item in reply.output if item.type == "function_call"]
        return reply.output_text, calls

    def gemini(self):
        models, asked = self._google.models, {"model": "m", "contents": "Hello"}
        chunks = list(models.generate_content_stream(**asked)) if self.streams else [models.generate_content(**asked)]
        assert chunks[-1].candidates[0].finish_reason and chunks[-1].usage_metadata.candidates_token_count
        parts = [part for chunk in chunks for each in chunk.candidates or [] for part in each.content.parts or []]
        calls = [(part.function_call.name, part.function_call.args) for part in parts if part.function_call]
        return "".join(part.text or "" for part in parts if not part.thought), calls


@pytest.fixture(scope="module")
def sdks():
    return Sdks()


@pytest.mark.skipif(not TRAFFIC.exists(), reason="the recorded traffic is not here")
@pytest.mark.parametrize("file", sorted(TRAFFIC.glob("*/*")) or [None], ids=lambda file: file and file.name)
def test_a_recorded_reply_reaches_every_other_sdk(sdks, file):
    provider, raw = file.parent.name.removeprefix("openai-"), file.read_bytes()
    sdks.streams = file.suffix == ".sse"
    for harness in (each for each in FORMATS if each != provider):
        path = "/v1beta/models/m:generateContent" if harness == "gemini" and not sdks.streams else None
        translation = Session(harness, stream=sdks.streams).translate(provider, path=path)
        format = translation.target.format
        if sdks.streams:
            whole = format.assemble(events_of(raw))
            sdks.body = b"".join(event.raw for event in through(translation, events_of(raw)))
        else:
            whole, answer = json.loads(raw), translation.reply(raw)
            sdks.body = answer.body
        if failure := format.failure(whole):
            assert json.dumps(failure.message[:30])[1:-1].encode() in sdks.body
            if sdks.streams:
                with pytest.raises((anthropic.APIError, openai.OpenAIError, genai.errors.APIError)):
                    getattr(sdks, harness)()
            else:
                assert answer.status >= 400
            continue
        text, calls = getattr(sdks, harness)()
        blocks = format.reply(whole).blocks
        expected = "".join(block.text for block in blocks if block.kind == "text")
        if file.name == "openai-shell-container.1.sse":  # its deltas say other words than its last event
            expected = "The command ran successfully."
        assert "".join(expected.split()) in "".join(text.split()) and len(text) <= len(expected) + 100
        made = [block for block in blocks if block.kind == "tool_call"]
        inputs = [{"input": block.input} if isinstance(block.input, str) else block.input for block in made]
        assert [call for call in calls if call[0] != "tool_search"] == [
            (block.name, input) for block, input in zip(made, inputs, strict=True) if block.name != "tool_search"
        ]
