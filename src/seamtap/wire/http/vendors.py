"""What is known of the vendors' own origins: the formats that each speaks, and the keys that are its own."""

import re
from urllib.parse import urlsplit

from seamtap.wire.format import Format
from seamtap.wire.http.urls import origin_of

_ANTHROPIC, _OPENAI, _CHATGPT = "https://api.anthropic.com", "https://api.openai.com", "https://chatgpt.com"
_GEMINI, _CODE_ASSIST = "https://generativelanguage.googleapis.com", "https://cloudcode-pa.googleapis.com"
_FORMATS = {
    _ANTHROPIC: ("anthropic", "openai-chat"),
    _OPENAI: ("openai-chat", "openai-responses"),
    _CHATGPT: ("openai-responses",),
    _GEMINI: ("gemini",),
    _CODE_ASSIST: ("gemini-code-assist",),
}
_KEY_STARTS = {
    "sk-ant-": (_ANTHROPIC,),
    "sk-proj-": (_OPENAI,),
    "sk-svcacct-": (_OPENAI,),
    "sk-admin-": (_OPENAI,),
    "sk-or-": ("https://openrouter.ai",),
    "AIza": (_GEMINI,),
    "AQ.": (_GEMINI,),
    "ya29.": (_GEMINI, _CODE_ASSIST),
}


def formats_spoken_at(target: str) -> tuple[str, ...] | None:
    """None where it could be any."""
    if origin_of(target) == _GEMINI and "/openai" in target:
        return ("openai-chat",)
    return _FORMATS.get(origin_of(target))


def is_same_service(one: str, other: str) -> bool:
    """Whether two URLs lead to one vendor's models. Subscribers reach them at another origin than API keys do."""
    origins = {origin_of(one), origin_of(other)}
    if len(origins) == 1:  # a gateway may have several services, each under a path
        return len({re.sub(r"(/v\d[a-z\d]*)?/*$", "", urlsplit(url).path) for url in (one, other)}) == 1
    return origins in ({_OPENAI, _CHATGPT}, {_GEMINI, _CODE_ASSIST})


def speaks(target: str, format: Format) -> bool:
    return format.name in (formats_spoken_at(target) or (format.name,))


def owners_of(key: str, is_chatgpt_login: bool) -> tuple[str, ...] | None:
    """The origins that a key is recognisably for."""
    key = key.split()[-1] if key.strip() else key
    if is_chatgpt_login:
        return (_CHATGPT,)
    if key.startswith("sk-") and "T3BlbkFJ" in key:  # "OpenAI" in base64, which its older keys hold
        return (_OPENAI,)
    return next((owners for start, owners in _KEY_STARTS.items() if key.startswith(start)), None)
