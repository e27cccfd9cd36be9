"""Which strings of each format's requests are text, and which the provider needs as they are."""

from collections.abc import Callable
from typing import NamedTuple

from seamtap.wire.model import Block
from seamtap.wire.prompt.strings import StringMap
from seamtap.wire.string_maps import anthropic, chat, gemini, openai, responses


class StringMaps(NamedTuple):
    fields: StringMap  # of the fields that are no part
    block: Callable[[Block], StringMap]


_GEMINI = StringMaps(gemini.FIELDS, gemini.block_strings)
STRING_MAPS = {
    "anthropic": StringMaps(anthropic.FIELDS, anthropic.block_strings),
    "openai-chat": StringMaps(openai.FIELDS, chat.block_strings),
    "openai-responses": StringMaps(responses.FIELDS, responses.block_strings),
    "gemini": _GEMINI,
    "gemini-code-assist": _GEMINI,
}
