"""What is known of the vendors' own origins: the formats that each speaks, and the keys that are its own."""

import re
from urllib.parse import urlsplit

from seamtap.wire.format import Format
from seamtap.wire.http.urls import origin_of
from seamtap.wire.origins import ANTHROPIC, CHATGPT, CODE_ASSIST, GEMINI, OPENAI

_FORMATS = {
    ANTHROPIC: ("anthropic", "openai-chat"),
    OPENAI: ("openai-chat", "openai-responses"),
    CHATGPT: ("openai-responses",),
    GEMINI: ("gemini",),
    CODE_ASSIST: ("gemini-code-assist",),
}
_KEY_STARTS = {
    "sk-ant-": (ANTHROPIC,),
    "sk-proj-": (OPENAI,),
    "sk-svcacct-": (OPENAI,),
    "sk-admin-": (OPENAI,),
    "sk-or-": ("https://openrouter.ai",),
    "AIza": (GEMINI,),
    "AQ.": (GEMINI,),
    "ya29.": (GEMINI, CODE_ASSIST),
}


def formats_spoken_at(target: str) -> tuple[str, ...] | None:
    """Lists the formats that a target accepts, or None if it could be any."""
    if origin_of(target) == GEMINI and "/openai" in target:
        return ("openai-chat",)
    return _FORMATS.get(origin_of(target))


def is_same_service(one: str, other: str) -> bool:
    """Whether two URLs lead to one vendor's models. Subscribers reach them at another origin than API keys do."""
    origins = {origin_of(one), origin_of(other)}
    if len(origins) == 1:  # a gateway may have several services, each under a path
        return len({re.sub(r"(/v\d[a-z\d]*)?/*$", "", urlsplit(url).path) for url in (one, other)}) == 1
    return origins in ({OPENAI, CHATGPT}, {GEMINI, CODE_ASSIST})


def speaks(target: str, format: Format) -> bool:
    return format.name in (formats_spoken_at(target) or (format.name,))


def owners_of(key: str, is_chatgpt_login: bool) -> tuple[str, ...] | None:
    """The origins that a key is recognisably for."""
    key = key.split()[-1] if key.strip() else key
    if is_chatgpt_login:
        return (CHATGPT,)
    if key.startswith("sk-") and "T3BlbkFJ" in key:  # "OpenAI" in base64, which its older keys hold
        return (OPENAI,)
    return next((owners for start, owners in _KEY_STARTS.items() if key.startswith(start)), None)
