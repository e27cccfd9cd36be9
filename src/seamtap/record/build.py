"""Builds a finished call's record. This is the slow part, and runs on the recorder's thread."""

import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import msgspec
from msgspec.structs import replace as amend

from seamtap.call import Attempt, Call
from seamtap.config.load import LoadedConfig
from seamtap.config.schema import Config
from seamtap.prices import PriceList
from seamtap.record.costs import CostOf, Estimator, known_cost, set_costs
from seamtap.record.mask import RecordMask
from seamtap.scope import Scope
from seamtap.store.records import CallRow, Exchange, Hidden, Outcome, StoredAttempt, milliseconds, path_text
from seamtap.store.writer import Bodies, Record
from seamtap.wire import jsonio
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.harness.caller import identify
from seamtap.wire.http.captured import CapturedReply
from seamtap.wire.http.credentials import CredentialMask
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.model import Usage


class RecordBuilder:
    def __init__(self, run_id: str, on_fault: Callable[[Exception], None]) -> None:
        self._run_id, self._on_fault = run_id, on_fault
        self._estimator = Estimator()
        self.credentials = CredentialMask()
        self._private = RecordMask()

    def warm_up(self, scopes: list[Scope]) -> None:
        PriceList({}).cost(Usage(1, 1), "warm", "", time.time())
        for scope in scopes:
            self._private.mask_for(scope.config.privacy).bodies([b"warm"])

    def record_of(self, call: Call) -> Record:
        """Builds a call's record. Where seamtap fails on one of the bodies, the rest is kept."""
        no_request = call.without_request_bodies()
        forms = {
            "": call,
            "The request is not stored, since seamtap failed on it.": no_request,
            "The reply is not stored, since seamtap failed on it.": replace(call, chunks=[], delivered=None),
        }
        for note, form in forms.items():
            try:
                return self._record_of(replace(form, notes=[*call.notes, note] if note else [*call.notes]))
            except Exception as error:
                self._on_fault(error)
        notes = ["The request and the reply are not stored, since seamtap failed on them."]
        return self._record_of(replace(no_request, chunks=[], delivered=None, notes=notes, steps=[], hidden=[]))

    def _record_of(self, call: Call) -> Record:
        loaded, attempt = call.scope.loaded, call.last_attempt
        request, captured = self._readable_request(call), call.read_reply()
        if captured.unreadable:
            call.notes.append(f"The reply is not stored whole: {captured.unreadable}.")
        if call.reply_size > MAX_BODY:
            call.notes.append(f"Only the first {MAX_BODY >> 20} MB of the reply are stored.")
        url, mask = attempt.url, self.credentials
        mask.learn(url, [*request.headers.items(), *call.reply_headers.items()])
        for earlier in call.attempts[:-1]:  # its error may quote its key
            mask.learn(earlier.url, earlier.sent.headers.items())
        if attempt.sent is not call.received:
            mask.learn(call.upstream.url_for(call.received), call.received.headers.items())
        error = call.error or (captured.failure.message if captured.failure else None)
        exchange = Exchange(
            url=mask.text(url),
            request_headers=mask.headers(attempt.sent.headers.items()),
            response_headers=mask.headers(call.reply_headers.items()),
            streamed=captured.streamed,
            error=error and mask.text(error),
            notes=[mask.text(note) for note in call.notes],
            attempts=[self._stored(call, each) for each in call.attempts] if len(call.attempts) > 1 else [],
            steps=[
                amend(each, operation=mask.text(each.operation), detail=each.detail and mask.text(each.detail))
                for each in call.steps
            ],
            cloaked=attempt.is_cloaked,
            hidden=call.hidden,
            rewrote_history=call.rewrite.sentence if call.rewrite else None,
            harness_format=call.received.endpoint.format.name if attempt.is_translated else None,
            harness_path=mask.text(call.received.path.partition("?")[0]) if attempt.is_translated else None,
            rewrite_cause=call.rewrite.cause if call.rewrite else None,
        )
        row = self._row(call, request, captured)
        if row.is_model_call and not call.answered_by_rule:
            self._price(row, request, attempt.provider_url or url, captured, loaded)
        original = call.received.prompt if call.body_changed or attempt.is_translated else None
        bodies = Bodies(exchange, request.prompt or request.plain, captured.body, original, call.delivered)
        return Record(row, self._private.mask_call(bodies, call, row), call.scope)

    def _stored(self, call: Call, attempt: Attempt) -> StoredAttempt:
        start, duration = attempt.started - call.started, max(0, attempt.answered - attempt.started)
        url, error = self.credentials.text(attempt.url), attempt.error and self.credentials.text(attempt.error)
        return StoredAttempt(
            url, milliseconds(start), milliseconds(duration), attempt.status, error, attempt.rule, attempt.upstream.name
        )

    def _readable_request(self, call: Call) -> HttpRequest:
        """Returns the request as sent, without its body if that cannot be read, and so cannot be masked."""
        sent = call.last_attempt.sent
        try:
            _ = sent.plain, identify(sent, "")
        except UnreadableError as error:
            call.notes.append(f"The request's body is not stored: {error}.")
            return sent.without_body()
        return sent

    def _row(self, call: Call, request: HttpRequest, captured: CapturedReply) -> CallRow:
        received = request if call.last_attempt.sent is call.received else call.received
        caller, reply, format = identify(received, self._run_id), captured.reply, request.endpoint.format
        outcome, sent_model, upstream = _outcome(call, captured), request.model, call.last_attempt.upstream
        session, agent, client, model, asked_model = (
            text and self.credentials.text(text)
            for text in (caller.session, caller.agent, caller.client, reply.model or sent_model, caller.model)
        )
        row = CallRow(
            id=call.id,
            time=call.time,
            run=self._run_id,
            session=session or self._run_id,
            project=path_text(call.scope.project) if call.scope.project else None,
            agent=agent,
            client=client,
            purpose=caller.purpose,
            protocol=received.endpoint.format.protocol,
            format=format.name,
            method=request.method,
            path=self.credentials.text(request.path.partition("?")[0]),
            is_model_call=request.endpoint.is_model_call,
            subscription=caller.subscription and (upstream.provider is None or upstream.keeps_login),
            model=model,
            status=call.status,
            outcome=outcome,
            duration_ms=milliseconds(call.ended - call.started),
            asked_model=asked_model,
            hook_failures=sum(step.result == "failed" for step in call.steps),
            hidden=_by_kind(call.hidden),
            dropped=_dropped(call, captured),
            restored=any(step.restored_in for step in call.steps),
        )
        if row.is_model_call:
            row.stop_reason = {"complete": reply.stop_reason, "aborted": "aborted"}.get(outcome, "error")
        if captured.first_token_at is not None:
            row.response_time_ms = milliseconds(captured.first_token_at - call.started)
        if usage := reply.usage:
            row.input_tokens, row.output_tokens = usage.input, usage.output
            row.cache_read_tokens, row.cache_write_tokens = usage.cache_read, usage.cache_write
            row.usage = msgspec.json.encode(usage).decode()
        return row

    def _price(
        self, row: CallRow, request: HttpRequest, url: str, captured: CapturedReply, loaded: LoadedConfig
    ) -> None:
        billable = self._estimator.billable(row, request.prompt, captured)
        set_costs(row, billable, _cost_function(loaded.config, row, request, url))
        users = next((file.config for file in loaded.files if file.kind == "user"), Config())
        if billable.shown and loaded.has_project_file and users.prices != loaded.config.prices:
            row.user_cost_usd, _ = known_cost(billable.shown, _cost_function(users, row, request, url))


def _cost_function(config: Config, row: CallRow, request: HttpRequest, url: str) -> CostOf:
    prices, sent, answered = PriceList(config.prices), request.model or "", row.model or ""
    # A provider may answer under a longer name than the one that the user priced.
    model = sent if sent in prices and answered not in prices else answered
    return lambda usage: prices.cost(usage, model, url, row.time)


def _dropped(call: Call, captured: CapturedReply) -> Literal["tool_call", "tool_result"] | None:
    blocked_in = {step.stage for step in call.steps if step.result == "blocked"}
    written = given = captured.reply.blocks
    if call.delivered:
        given = call.received.endpoint.format.reply(jsonio.as_object(jsonio.loads_or_text(call.delivered))).blocks
    before, after = (sum(block.kind == "tool_call" for block in blocks) for blocks in (written, given))
    if after < before or blocked_in & {"onToolCall", "restore"}:
        return "tool_call"
    return "tool_result" if "onToolResult" in blocked_in else None


def _outcome(call: Call, captured: CapturedReply) -> Outcome:
    if call.ending in ("blocked", "error"):
        return call.ending
    if captured.failure or (call.status or 0) >= 400:
        return "error"
    if captured.streamed:
        # Codex hangs up as soon as it has the final event.
        return "complete" if captured.finished else call.ending or "incomplete"
    return call.ending or "complete"


def _by_kind(hidden: list[Hidden]) -> str | None:
    counts: Counter[str] = Counter()
    for each in hidden:
        counts[each.kind] += each.count
    return msgspec.json.encode(counts).decode() if counts else None
