"""Each format's readers and writers, by the name of its `Format`."""

from typing import NamedTuple

from seamtap.translate.formats.anthropic_replies import AnthropicReplies, AnthropicWriter
from seamtap.translate.formats.anthropic_requests import AnthropicRequests
from seamtap.translate.formats.base import Replies, ReplyWriter, Requests
from seamtap.translate.formats.chat_replies import ChatReplies, ChatWriter
from seamtap.translate.formats.chat_requests import ChatRequests
from seamtap.translate.formats.gemini_replies import GeminiReplies, GeminiWriter
from seamtap.translate.formats.gemini_requests import GeminiRequests
from seamtap.translate.formats.responses_replies import ResponsesReplies, ResponsesWriter
from seamtap.translate.formats.responses_requests import ResponsesRequests


class Codec(NamedTuple):
    requests: Requests
    reply_reader: type[Replies]
    reply_writer: type[ReplyWriter]


_GEMINI = Codec(GeminiRequests(), GeminiReplies, GeminiWriter)
CODECS = {
    "anthropic": Codec(AnthropicRequests(), AnthropicReplies, AnthropicWriter),
    "openai-chat": Codec(ChatRequests(), ChatReplies, ChatWriter),
    "openai-responses": Codec(ResponsesRequests(), ResponsesReplies, ResponsesWriter),
    "gemini": _GEMINI,
    "gemini-code-assist": _GEMINI,
}
