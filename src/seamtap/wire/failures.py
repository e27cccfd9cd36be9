"""Telling from an error's own fields which HTTP status it stands for, and whether another try can succeed."""

import re
from typing import Any

from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.model import Failure

# Spent money or allowance often has the status of a rate limit, but waiting does not help.
_SPENT = re.compile(r"insufficient_quota|spend_limit|usage_limit|usage_not_included|credit_balance|budget")
# Vendors add codes every month, and gateways have their own, so these go by a code's words. The first match counts.
_STATUS_BY_WORDS = [
    (re.compile(words), status)
    for words, status in (
        (rf"rate_?limit|resource_exhausted|too_many_requests|flex_unavailable|{_SPENT.pattern}", 429),
        (r"^overloaded_error$", 529),
        (r"overload|slow_down|unavailable|capacity", 503),
        (r"timeout|deadline_exceeded", 504),
        (r"authenticat|api_key", 401),
        (r"billing|payment", 402),
        (r"permission|forbidden|_denied|not_enabled", 403),
        (r"image|audio", 400),
        (r"not_?found", 404),
        (r"conflict|precondition_failed", 409),
        (r"request_too_large", 413),
        (r"invalid|bad_?request|unsupported|policy|content_filter|context_(length|window|size)|mismatch", 400),
        (r"failed_precondition|out_of_range|too_long", 400),
    )
]


def read_failure(error: Any) -> Failure:
    """Reads the value of an `error` field. One that tells nothing of its kind counts as the server's fault."""
    details = as_object(error)
    # The code is the most exact, but LiteLLM has the status there, and Google its word for the kind in `status`.
    labels = [str(details.get(key, "")).lower() for key in ("code", "status", "status_code", "type")]
    numbers = (int(label) for label in labels if re.fullmatch(r"[45][0-9][0-9]", label))
    named = (status for label in labels for words, status in _STATUS_BY_WORDS if words.search(label))
    status = next(numbers, None) or next(named, 500)
    return Failure(as_text(details.get("message")) or str(error), status, is_final=any(map(_SPENT.search, labels)))
