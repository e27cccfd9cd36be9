"""The working state of a call that rules, pins or cloaking apply to, and the decision whether they do."""

from dataclasses import dataclass

from seamtap.call import Call
from seamtap.pins.call_pins import CallPins, Pins
from seamtap.privacy.reply import Restoring
from seamtap.rules.hooks.envelopes import WholeReply
from seamtap.rules.hooks.transports import Hooks
from seamtap.rules.matching import Stages, matches
from seamtap.rules.routing import Route
from seamtap.rules.runner import RuleRunner
from seamtap.store.records import Hidden
from seamtap.translate.compaction import has_own_compaction
from seamtap.wire.harness.caller import Caller, identify

_IN_DOUBT = (
    "seamtap cannot tell whether it was cloaked before: pins.db is damaged, was replaced, or has another key. "
    "To send real values, give --no-cloak."
)


@dataclass(slots=True)
class CallContext:
    call: Call
    rules: RuleRunner
    route: Route  # the request as rules have made it so far, and where it is to go
    pins: CallPins
    hidden_before: list[Hidden]  # by an extension, as the user typed it
    restoring: Restoring | None = None  # of the last attempt
    given: WholeReply | None = None  # the reply as the harness got it


def may_need_stages(call: Call, pins: Pins) -> bool:
    """Answers without reading the request."""
    scope = call.scope
    return bool(
        scope.loaded.rules or scope.use or scope.cloaks or call.meets_cloaking_tap or pins.cloaked.may_know_any()
    )


def context_for(call: Call, run_id: str, hooks: Hooks, all_pins: Pins) -> CallContext | None:
    """Returns None where nothing applies after all. It parses the request and reads pins, so it may block."""
    scope, request = call.scope, call.received
    caller, protocol = identify(request, run_id), request.endpoint.format.protocol
    agent = "subagent" if caller.agent else "main"
    rules = call.handover.remaining(scope.loaded.rules) if call.handover else scope.loaded.rules
    stages = Stages(rules, lambda match: matches(match, caller.client, protocol, caller.model, caller.purpose, agent))
    pins = CallPins(all_pins, call, caller)
    call.cloaks = _must_cloak(call, caller, run_id, pins, all_pins)
    if not (stages or scope.use or call.cloaks or pins.has_changes or has_own_compaction(request)):
        return None
    pins.begin_rule_pass()
    runner = RuleRunner(scope, stages, hooks, request, caller, call.steps)
    route = Route(request, call.upstream, call.upstream, caller.model, pins.state_origin)
    return CallContext(call, runner, route, pins, call.hidden)


def _must_cloak(call: Call, caller: Caller, run_id: str, pins: CallPins, all_pins: Pins) -> bool:
    """What was cloaked stays cloaked, until --no-cloak."""
    scope, handover = call.scope, call.handover
    if handover and (not scope.cloaks or handover.has_cloaked_for(scope.loaded)):
        return False  # the first tap has looked at the conversation's past
    # A process that `run` did not start may serve many harnesses, so its life is no session to go by.
    session = caller.session if caller.session != run_id or scope.is_launched else None
    is_asked_for = scope.cloaks or (call.meets_cloaking_tap and scope.cloak is None)
    before = is_asked_for or pins.was_cloaked(session)
    cloaks = scope.cloak is not False and before is not False
    if before is not False:
        pins.note_cloaking(cloaks, session)
    if cloaks and before is None:
        call.notes.append(f"It was cloaked because {_IN_DOUBT}")
        scope.notices.say_once("cloaking in doubt", f"a conversation is cloaked because {_IN_DOUBT}")
    if (cloaks or scope.cloak is False) and not (handover and handover.privacy):
        all_pins.cloaked_sessions.note(caller.client, scope.project, caller.session, cloaks)
    return cloaks
