"""Which format a request is in, and which vendor would take it."""

from collections.abc import Mapping
from dataclasses import dataclass

from seamtap.wire.format import Format
from seamtap.wire.formats.anthropic import Anthropic
from seamtap.wire.formats.chat import Chat
from seamtap.wire.formats.gemini import CodeAssist, Gemini
from seamtap.wire.formats.responses import Responses
from seamtap.wire.origins import CHATGPT
from seamtap.wire.prompt.prompt import Prompt

FORMATS: dict[str, Format] = {each.name: each for each in (Anthropic(), Chat(), Responses(), CodeAssist(), Gemini())}
CHATGPT_BACKEND = f"{CHATGPT}/backend-api/codex"
CHATGPT_ACCOUNT = "chatgpt-account-id"  # the header that marks a login

_GOOGLE_KEYS = ("AIza", "AQ.", "ya29.")
_BY_PROTOCOL = {"anthropic": FORMATS["anthropic"], "openai": FORMATS["openai-chat"], "gemini": FORMATS["gemini"]}


@dataclass(frozen=True, slots=True)
class Endpoint:
    format: Format  # for any other path, the likeliest: it gives the vendor and the shape of errors
    is_model_call: bool = False
    has_prompt: bool = False

    def with_instruction(self, prompt: Prompt, text: str) -> Prompt:
        """Adds text to the system prompt, if this path takes one."""
        takes_one = self.is_model_call or self.format.counts_instructions
        return prompt.format.with_instruction(prompt, text) if takes_one else prompt


def endpoint_of(method: str, path: str, headers: Mapping[str, str], protocol: str | None = None) -> Endpoint:
    """Finds a request's format. `headers` must ignore case; `protocol` decides for paths that do not tell."""
    path = path.rstrip("/")
    if method == "POST":
        for each in FORMATS.values():
            if path.endswith(each.call_paths + each.count_paths) and each.owns_path(path):
                return Endpoint(each, is_model_call=path.endswith(each.call_paths), has_prompt=True)
    return Endpoint(_BY_PROTOCOL[protocol] if protocol else _likeliest(path, headers))


def vendor_url(format: Format, headers: Mapping[str, str]) -> str:
    return CHATGPT_BACKEND if format.protocol == "openai" and CHATGPT_ACCOUNT in headers else format.vendor


def _likeliest(path: str, headers: Mapping[str, str]) -> Format:
    if "/v1internal" in path:
        return FORMATS[CodeAssist.name]
    key = headers.get("authorization", "").removeprefix("Bearer ")
    if "x-goog-api-key" in headers or key.startswith(_GOOGLE_KEYS) or path.startswith(("/v1beta", "/v1alpha")):
        return _BY_PROTOCOL["gemini"]
    from_claude = headers.get("user-agent", "").startswith("claude") or path.startswith("/api/")
    if "anthropic-version" in headers or "x-api-key" in headers or key.startswith("sk-ant-") or from_claude:
        return _BY_PROTOCOL["anthropic"]
    return _BY_PROTOCOL["openai"]
