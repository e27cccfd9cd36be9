"""Wording an error so that a harness shows it once, or so that its reader knows what to do."""

import re

from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.jsonio import as_object, as_text

# These harnesses try again whatever the status, if the message holds one of some dozens of words and numbers.
_READING_MESSAGES = ("pi", "opencode")
_RETRY_WORDS = re.compile(
    r"rate|limit|time|over|unavail|error|connect|fail|terminat|retry|again|many|exhaust|socket|ended|reset|capac|econn"
    r"|epipe|enotf|getaddr|busy|demand|ceiling|upstream|interrupt|closed|empty|stopped|cancel|short|repeat|http2"
    r"|[45]\d\d",
    re.IGNORECASE,
)
_WORD_JOINER = "\u2060"  # takes no room


def unretried(message: str, client: str | None) -> str:
    if client not in _READING_MESSAGES:
        return message
    return _RETRY_WORDS.sub(lambda found: found[0][0] + _WORD_JOINER + found[0][1:], message)


def with_advice(format: Format, status: int, body: bytes, advice: str) -> bytes:
    """Adds advice to an error, after the provider's own words, which Claude Code matches."""
    parsed = jsonio.loads_or_text(body)
    error = as_object(as_object(parsed).get("error"))
    if as_text(error.get("message")):
        return jsonio.dumps(parsed | {"error": error | {"message": f"{error['message']} ({advice})"}})
    return jsonio.dumps(format.error_body(status, f"{body[:2000].decode(errors='replace')} ({advice})"))
