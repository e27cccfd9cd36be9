"""Compaction for Codex, whose usual vendor writes the summary and returns it as one opaque item."""

from seamtap.translate.cache import part_of
from seamtap.translate.neutral import UntranslatableError
from seamtap.wire import jsonio
from seamtap.wire.formats.common import new_id
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.jsonio import Json, as_object, as_text
from seamtap.wire.prompt.prompt import Part

ITEM_TYPES = ("compaction", "compaction_summary", "context_compaction")
SUMMARY_REQUEST = (
    "The conversation is about to be replaced by a summary, and the work will go on from that summary alone. Write it "
    "now, as plain text, and call no tool. Include what the user asked for and every constraint, in their own words "
    "where it matters; what has been done and decided; the files, commands, names and errors that are still needed; "
    "and the next steps."
)
_MARK = "seamtap-summary-1:"
_INTRODUCTION = "The earlier part of this conversation was replaced by this summary:\n\n"


def item_for(summary: str) -> Json:
    """The summary is not encoded, so that whatever masks secrets in a body can find them in it."""
    return {"id": new_id("cmp_"), "type": "compaction", "encrypted_content": _MARK + summary}


def summary_in(item: Json) -> str:
    content = as_text(item.get("encrypted_content"))
    if not content.startswith(_MARK):
        raise UntranslatableError(
            "this conversation was compacted by OpenAI, and no other provider can read that summary. "
            "Go on with an OpenAI model, or start a new conversation."
        )
    return _INTRODUCTION + content.removeprefix(_MARK)


def has_own_compaction(request: HttpRequest) -> bool:
    is_responses = request.endpoint.format.name == "openai-responses"
    return is_responses and request.prompt is not None and _MARK.encode() in request.plain


def open_compactions(request: HttpRequest) -> HttpRequest:
    """Replaces each compaction item of seamtap's with its summary. A request without one is returned as it is."""
    if not has_own_compaction(request) or (prompt := request.prompt) is None:
        return request
    parts = [_opened(part) if part.listed and _MARK.encode() in bytes(part.raw) else part for part in prompt.parts]
    is_same = all(new is old for new, old in zip(parts, prompt.parts, strict=True))
    return request if is_same else request.with_prompt(prompt.with_parts(parts))


def _opened(part: Part) -> Part:
    item = as_object(jsonio.loads(part.raw))
    if item.get("type") not in ITEM_TYPES or not as_text(item.get("encrypted_content")).startswith(_MARK):
        return part
    content = [{"type": "input_text", "text": summary_in(item)}]
    return part_of(part.field, {"type": "message", "role": "user", "content": content})
