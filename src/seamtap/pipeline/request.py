"""The stages that a request passes on its way out."""

import asyncio
import re
from collections.abc import Callable, Hashable
from functools import partial
from typing import TypeVar

from seamtap.call import Attempt, Call
from seamtap.errors import UserError
from seamtap.pins.history import History
from seamtap.pins.step_positions import make_room
from seamtap.pipeline.context import CallContext
from seamtap.pipeline.translation import Translator
from seamtap.privacy.request import Cloaking
from seamtap.rules.outcomes import BlockedError
from seamtap.rules.request import RequestStage
from seamtap.rules.tool_results import Drafts, on_tool_results
from seamtap.store.records import Rewrite
from seamtap.translate import Answer, open_compactions
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.http.urls import origin_of
from seamtap.wire.http.vendors import is_same_service

T = TypeVar("T")

# Up to these sizes, splitting a request and looking at what is new in it take less than the hop to a thread.
_SMALL, _FEW_NEW = 2 * 2**20, 256 * 1024

# Gemini CLI does not start under a Google login until these are answered. They hold nothing of a conversation.
_GOOGLE_SIGN_IN = re.compile(r"/v1internal(:(loadCodeAssist|onboardUser|fetchAdminControls)$|/operations/)")


async def off_the_loop(request: HttpRequest, work: Callable[[], T]) -> T:
    """Runs work on a request in a thread, if there is enough of it to delay other calls."""
    is_light = len(request.body) < _SMALL and "content-encoding" not in request.headers
    is_light = is_light and (request.prompt is None or request.prompt.unhashed_size() < _FEW_NEW)
    return work() if is_light else await asyncio.to_thread(work)


async def apply_pins_and_result_hooks(context: CallContext, drafts: Drafts) -> Hashable:
    """Gives old blocks their pinned form, and new tool results to onToolResult. Returns their key in `drafts`."""
    layer, conversation, route = context.pins.rule_pass, context.pins.conversation, context.route
    if not (layer and conversation):
        return None
    draft = await on_tool_results(context.rules, layer, drafts, conversation.name)
    route.request = await off_the_loop(route.request, lambda: route.request.with_prompt(layer.result()))
    return draft


async def run_request_rules(context: CallContext) -> None:
    """Runs onRequest and --use, which settle the route. Raises BlockedError."""
    call, route, pins = context.call, context.route, context.pins
    _add_missing_results(context)
    await RequestStage(context.rules, route, pins.conversation, pins.rule_pass).run()
    is_unrouted = route.upstream.provider is None and route.upstream.url == call.upstream.url
    if call.scope.use and is_unrouted and not _GOOGLE_SIGN_IN.search(call.received.path):
        route.use(call.scope.use, call.scope.config, "--use")
    if route.upstream.provider:
        if route.state_origin and not is_same_service(route.state_origin, route.upstream.url):
            cause = f"it continues something that only {origin_of(route.state_origin)} holds"
            raise BlockedError(f"{cause}. Start a new conversation to use {route.label}.", route.rules[-1])
    elif route.state_origin and (origin := origin_of(route.state_origin)) != route.upstream.origin:
        route.go_to(route.state_origin, call.scope.config)
        call.notes.append(f"It went to {origin}, which holds the response that it continues.")
    call.body_changed = route.request.body is not call.received.body


async def prepare_attempt(context: CallContext, translator: Translator | None) -> Attempt | Answer:
    """Translates the route's request, cloaks it and adds the key. What needs no provider gets its answer instead."""
    work, is_heavy = partial(_prepare, context, translator), context.call.cloaks or context.route.upstream.provider
    return await (asyncio.to_thread(work) if is_heavy else off_the_loop(context.route.request, work))


def _add_missing_results(context: CallContext) -> None:
    """A provider refuses to go on from a reply until each of its calls has a result."""
    route, results = context.route, context.pins.missing_results
    for result in reversed(results):
        if before := route.request.prompt:
            route.request = route.request.with_prompt(after := before.led_by(result))
            make_room(context.call.steps, before, after)
    if results:
        context.call.notes.append(f"Added a result for {len(results)} call(s) dropped from the last reply.")


def _prepare(context: CallContext, translator: Translator | None) -> Attempt | Answer:
    call, upstream = context.call, context.route.upstream
    if upstream.provider and not context.route.request.endpoint.has_prompt and not upstream.keeps_login:
        message = f"seamtap: --use sends only model calls to {upstream.name}, so this request went nowhere."
        return Answer.of_json(404, call.received.endpoint.format.error_body(404, message))
    if conversation := context.pins.conversation:
        conversation.forget_try()
    translation = translator.translate() if translator and context.route.request.endpoint.has_prompt else None
    if isinstance(translation, Answer):
        return translation
    request = translation.request if translation else open_compactions(context.route.request)
    is_translated, is_widened = bool(translation and translation.converts_reply), False
    if call.cloaks:
        request, is_widened = _cloak(context, request)
    if is_translated:  # it has only this provider's own reasoning
        _compare_history(context, context.route.request, is_widened)
    elif history := _compare_history(context, request, is_widened):
        request = _without_invalid_thinking(call, request, history)
    return Attempt(upstream, _with_keys(context, request), is_cloaked=call.cloaks, is_translated=is_translated)


def _with_keys(context: CallContext, request: HttpRequest) -> HttpRequest:
    call, upstream = context.call, context.route.upstream
    if upstream.auth:
        try:
            request, note = upstream.auth.apply(request, upstream.url, call.scope.environ)
        except UserError as error:
            raise BlockedError(f"{upstream.name}: {error}", context.route.rules[-1]) from None
        if note and note not in call.notes:
            call.notes.append(note)
    return request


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
    context.pins.cloak_pass, context.restoring = (
        cloaking.layer,
        cloaking.restoring(request, call.received.endpoint.format),
    )
    call.hidden = context.hidden_before + cloaking.hidden
    return request, cloaking.is_widened


def _compare_history(context: CallContext, request: HttpRequest, is_widened: bool) -> History | None:
    """Compares a request in the harness's format with the last one."""
    call, conversation, origin = context.call, context.pins.conversation, context.route.upstream.origin
    if not (conversation and request.prompt):
        return None
    history = context.pins.history = History(conversation, request.prompt, origin, call.upstream.origin, call.cloaks)
    history.note_as_sent()
    conversation.has_changes |= context.route.upstream.provider is not None
    call.rewrite = _rewrite(context, history, is_widened)
    return history


def _without_invalid_thinking(call: Call, request: HttpRequest, history: History) -> HttpRequest:
    """Leaves out the signed thinking that this origin would refuse."""
    prompt, left_out = history.without_invalid_thinking()
    if left_out:
        call.notes.append(f"Left out {left_out} block(s) of thinking, signed for another history or by another origin.")
        call.rewrite = call.rewrite or Rewrite("thinking", "Thinking that was signed for another history was left out.")
    return request.with_prompt(prompt)


def _rewrite(context: CallContext, history: History, is_widened: bool) -> Rewrite | None:
    """Says why the provider does not get the last request's history again, where it does not."""
    call, route, last = context.call, context.route, history.last_origin
    if last not in (None, origin := route.upstream.origin) and (route.rules or history.was_rerouted):
        went = f"{' and '.join(route.rules)} sent it" if route.rules else "It went back"
        return Rewrite("route", f"{went} to {origin}, after {last}.")
    if not history.is_rewritten():
        return None
    if call.cloaks != history.was_cloaked or is_widened:
        change = "widened" if is_widened else "turned on" if call.cloaks else "turned off"
        return Rewrite("cloaking", f"Cloaking was {change}.")
    steps = [step for step in call.steps if step.stage == "onRequest" and step.is_hook]
    blamed = [step for step in steps if step.result != "unchanged"] or steps
    hooks = " and ".join(f"{step.rule} ({step.operation})" for step in blamed) or "a rule that no longer applies"
    return Rewrite("hook", f"The onRequest hook of {hooks} gave old messages a new form.")
