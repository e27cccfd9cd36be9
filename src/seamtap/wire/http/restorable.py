"""Decides which requests may go out under cloaking: those whose replies seamtap can restore.

The list is of what is known to work. An API that comes out tomorrow is refused until it is added here.
"""

import re
from urllib.parse import parse_qsl

from seamtap.wire.http.messages import HttpRequest

# These answer with numbers, pictures, an account's state or pages of the web, and not with what a model wrote.
_NOTHING_TO_RESTORE = re.compile(
    r"""(?: /(?: count-tokens(?::rawPredict)? | tokenize | embeddings | rerank | moderations | decisions | systemone )
          | :(?: computeTokens | embedContent | batchEmbedContents )
          | /images/(?: generations | edits ) | /responses/[^/]+/cancel
          | /alpha/search                                                   # Codex's web search
          | /api/(?: show | pull | embed | event_logging/.* | eval/.* )     # Ollama; Claude Code's telemetry and flags
          | /v1internal:(?: loadCodeAssist | onboardUser | listExperiments | retrieveUserQuota | fetchAdminControls
                          | recordCodeAssistMetrics | [gs]etCodeAssistGlobalUserSetting )
        )/?\Z""",
    re.VERBOSE,
)
# These keep text at the provider, and answer in plain JSON: Codex's notes, and state that a model call can name.
_GIVES_TEXT_BACK = re.compile(
    r"/alpha/(?:notes|history)/|/cachedContents\b|/conversations(?:/conv_\w+(?:/items)?)?/?\Z"
)
_BINARY_TYPES = re.compile(r"proto|grpc|cbor|amazon\.eventstream")


def is_listed(request: HttpRequest) -> bool:
    """Whether seamtap knows the API that the path belongs to."""
    path = request.path.partition("?")[0]
    return request.endpoint.has_prompt or bool(_NOTHING_TO_RESTORE.search(path) or _GIVES_TEXT_BACK.search(path))


def may_return_placeholders(request: HttpRequest) -> bool:
    """Whether the reply to a request that is no model call may hold text that went out cloaked, as a batch's does."""
    if request.endpoint.has_prompt or request.method == "HEAD":
        return False
    return not _NOTHING_TO_RESTORE.search(request.path.partition("?")[0])


def why_unrestorable(request: HttpRequest) -> str | None:
    """Says why the reply would keep its placeholders, if it would. The path is not quoted: it may hold a secret."""
    path, _, query = request.path.partition("?")
    parameters, accept = dict(parse_qsl(query)), request.headers.get("accept", "")
    encoding = parameters.get("alt") or parameters.get("$alt") or ""
    if encoding.startswith("proto") or (_BINARY_TYPES.search(accept) and "json" not in accept):
        return "it asks for a binary reply, in which seamtap cannot restore placeholders"
    if request.endpoint.is_model_call:
        return _why_unrestorable_call(request)
    if is_listed(request):
        return None
    if request.body or request.method not in ("GET", "HEAD", "DELETE", "OPTIONS"):
        return "seamtap does not know this API, and could not restore the placeholders in its reply"
    if encoding == "sse" or parameters.get("stream") == "true" or path.endswith("/stream") or "event-stream" in accept:
        return "it asks for a stream that seamtap does not know, and whose placeholders it could not restore"
    return None


def _why_unrestorable_call(request: HttpRequest) -> str | None:
    if (prompt := request.prompt) is None:
        return None  # reading its body gives the better reason
    if prompt.format.history_field not in prompt.fields and not (prompt.held_state() or prompt.get("prompt")):
        return f"it has no `{prompt.format.history_field}`, so it is of an API that seamtap does not know"
    if prompt.get("background") is True and not prompt.get("stream"):
        return "with `background`, its tool calls are fetched later, where seamtap cannot check them. Add `stream`"
    return None
