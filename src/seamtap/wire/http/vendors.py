"""What is known of the vendors' own origins: the formats that each speaks, and the keys that are its own."""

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
