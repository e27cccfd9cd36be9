"""The stages that a request passes on its way out."""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from seamtap.call import Attempt
from seamtap.pins.history import History
from seamtap.pins.step_positions import make_room
from seamtap.pipeline.context import CallContext
from seamtap.privacy.request import Cloaking
from seamtap.rules.request import RequestStage
from seamtap.rules.tool_results import Drafts, on_tool_results
from seamtap.store.records import Rewrite
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.http.urls import origin_of

T = TypeVar("T")

# Up to these sizes, splitting a request and looking at what is new in it take less than the hop to a thread.
_SMALL, _FEW_NEW = 2 * 2**20, 256 * 1024


async def off_the_loop(request: HttpRequest, work: Callable[[], T]) -> T:
    """Runs work on a request in a thread, if there is enough of it to delay other calls."""
    is_light = len(request.body) < _SMALL and "content-encoding" not in request.headers
    is_light = is_light and (request.prompt is None or request.prompt.unhashed_size() < _FEW_NEW)
    return work() if is_light else await asyncio.to_thread(work)


async def run_tool_result_hooks(context: CallContext, drafts: Drafts) -> object:
    """Also gives old blocks their pinned form. Returns the key under which `drafts` has the hooks' answers."""
    layer, conversation, route = context.pins.rule_pass, context.pins.conversation, context.route
    if not (layer and conversation):
        return None
    draft = await on_tool_results(context.rules, layer, drafts, conversation.name)
    route.request = await off_the_loop(route.request, lambda: route.request.with_prompt(layer.result()))
    return draft


async def run_request_rules(context: CallContext) -> None:
    """Raises BlockedError."""
    call, route, pins = context.call, context.route, context.pins
    _add_missing_results(context)
    await RequestStage(context.rules, route, pins.conversation, pins.rule_pass).run()
    if route.state_origin and (origin := origin_of(route.state_origin)) != route.upstream.origin:
        route.go_to(route.state_origin, call.scope.config)
        call.notes.append(f"It went to {origin}, which holds the response that it continues.")
    call.body_changed = route.request.body is not call.received.body


async def prepare_attempt(context: CallContext) -> Attempt:
    """Makes what goes to the route's upstream. Raises NotCloakedError or BusyError."""
    work = partial(_prepare, context)
    return await (asyncio.to_thread(work) if context.call.cloaks else off_the_loop(context.route.request, work))


def _add_missing_results(context: CallContext) -> None:
    """A provider refuses to go on from a reply until each of its calls has a result."""
    route, results = context.route, context.pins.missing_results
    for result in reversed(results):
        if before := route.request.prompt:
            route.request = route.request.with_prompt(after := before.led_by(result))
            make_room(context.call.steps, before, after)
    if results:
        context.call.notes.append(f"Added a result for {len(results)} call(s) dropped from the last reply.")


def _prepare(context: CallContext) -> Attempt:
    call, request, upstream = context.call, context.route.request, context.route.upstream
    if conversation := context.pins.conversation:
        conversation.forget_try()
    is_widened = False
    if call.cloaks:
        request, is_widened = _cloak(context, request)
    request = _without_invalid_thinking(context, request, is_widened)
    if upstream.auth:
        request, note = upstream.auth.apply(request, upstream.url, call.scope.environ)
        if note and note not in call.notes:
            call.notes.append(note)
    return Attempt(upstream, request, is_cloaked=call.cloaks)


def _cloak(context: CallContext, request: HttpRequest) -> tuple[HttpRequest, bool]:
    """Also tells whether the user now asks for more to be hidden than before."""
    call = context.call
    cloaking = Cloaking(
        call.scope.config.privacy,
        request,
        context.route.upstream.origin,
        context.pins.conversation,
        call.scope.project,
        context.rules.caller.session,
        is_explained=bool(call.handover and call.handover.privacy),
    )
    request = cloaking.run(call.steps)
    context.pins.cloak_pass, context.restoring = cloaking.layer, cloaking.restoring(request)
    call.hidden = context.hidden_before + cloaking.hidden
    return request, cloaking.is_widened


def _without_invalid_thinking(context: CallContext, request: HttpRequest, is_widened: bool) -> HttpRequest:
    """Compares the request with the last one, and leaves out the signed thinking that this origin would refuse."""
    call, conversation, origin = context.call, context.pins.conversation, context.route.upstream.origin
    if not (conversation and request.prompt):
        return request
    history = context.pins.history = History(conversation, request.prompt, origin, call.upstream.origin, call.cloaks)
    history.note_as_sent()
    call.rewrite = _rewrite(context, history, is_widened)
    prompt, left_out = history.without_invalid_thinking()
    if left_out:
        call.notes.append(f"Left out {left_out} block(s) of thinking, signed for another history or by another origin.")
        call.rewrite = call.rewrite or Rewrite("thinking", "Thinking that was signed for another history was left out.")
    return request.with_prompt(prompt)


def _rewrite(context: CallContext, history: History, is_widened: bool) -> Rewrite | None:
    """Says why the provider does not get the last request's history again, where it does not."""
    call, route, last = context.call, context.route, history.last_origin
    if last not in (None, origin := route.upstream.origin) and (route.rules or history.was_rerouted):
        who = " and ".join(route.rules) or "No rule rerouted it, which"
        return Rewrite("route", f"{who} sent it to {origin}, after {last}.")
    if not history.is_rewritten():
        return None
    if call.cloaks != history.was_cloaked or is_widened:
        change = "widened" if is_widened else "turned on" if call.cloaks else "turned off"
        return Rewrite("cloaking", f"Cloaking was {change}.")
    steps = [step for step in call.steps if step.stage == "onRequest" and step.is_hook]
    blamed = [step for step in steps if step.result != "unchanged"] or steps
    hooks = " and ".join(f"{step.rule} ({step.operation})" for step in blamed) or "a rule that no longer applies"
    return Rewrite("hook", f"The onRequest hook of {hooks} gave old messages a new form.")
