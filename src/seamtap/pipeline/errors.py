"""Turns whatever stopped a call into an error reply in the vendor's shape."""

from seamtap.call import Call
from seamtap.faults import report_fault
from seamtap.privacy.request import NotCloakedError
from seamtap.rules.outcomes import BlockedError, with_config_problem
from seamtap.store.database import BusyError
from seamtap.store.records import Outcome
from seamtap.translate import UntranslatableError
from seamtap.upstream.errors import UnreachableError
from seamtap.wire.harness.caller import client_of
from seamtap.wire.harness.error_wording import unretried
from seamtap.wire.http.messages import HttpReply
from seamtap.wire.jsonio import LimitError


class IncompleteRequestError(Exception):
    """The harness broke off while it was sending."""


def error_reply(call: Call, error: Exception) -> HttpReply:
    format = call.received.endpoint.format
    if isinstance(error, UnreachableError):
        return call.capture(HttpReply.error(format, 502, str(error)))
    status, call.ending, call.error = _explain(call, error)
    message = unretried(call.error, client_of(call.received)) if status < 500 else call.error
    reply = HttpReply.error(format, status, message)
    if status == 500:  # it would fail again, perhaps after the provider has been paid again
        reply.headers["x-should-retry"] = "false"
    return reply if call.status else call.capture(reply)  # what a provider said was paid for, and is kept


def report(call: Call, fault: Exception) -> str:
    """Tells the user of a fault inside seamtap, and returns the message."""
    call.scope.notices.say(message := f"a call failed inside seamtap with {report_fault(fault)}")
    return message


def _explain(call: Call, error: Exception) -> tuple[int, Outcome, str]:
    refused, problem = call.received.endpoint.format.refusal_status, call.scope.loaded.problem
    match error:
        case LimitError():
            return 413, "blocked", f"the request is refused: {error}."
        case NotCloakedError():
            message = f"the request was not sent, since it cannot be cloaked: {error}"
            return refused, "blocked", with_config_problem(message, problem)
        case BusyError():
            return 503, "error", f"the request was not sent, since it cannot be cloaked yet: {error}"
        case BlockedError():
            error.config_problem = problem
            is_answered = 200 <= (call.status or 0) < 300
            return refused, "blocked", error.sentence("this reply was" if is_answered else "this call was")
        case UntranslatableError():
            return refused, "blocked", f"the request was not sent: {error}"
        case IncompleteRequestError():
            return 400, "aborted", "the request did not arrive whole."
    return 500, "error", report(call, error)
