"""Turning a finished call into its record. This is the slow part, and runs on the recorder's thread."""

import time
from collections import Counter
from dataclasses import replace

import msgspec
from msgspec.structs import replace as amend

from seamtap.config.schema import Config
from seamtap.prices import PriceList
from seamtap.proxy.call import Call
from seamtap.proxy.record_mask import RecordMask
from seamtap.proxy.settings import Settings
from seamtap.report.rates import set_costs
from seamtap.store.records import CallRow, Exchange, Hidden, Outcome, milliseconds
from seamtap.store.writer import Bodies, Record
from seamtap.wire.caller import identify
from seamtap.wire.captured import CapturedReply
from seamtap.wire.credentials import CredentialMask
from seamtap.wire.encoding import MAX_BODY
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import UnreadableError
from seamtap.wire.urls import origin_of
from seamtap.wire.view import Usage


class Describer:
    def __init__(self, run_id: str, settings: Settings) -> None:
        self._run_id = run_id
        self._settings = settings
        self._priced_by: Config | None = None
        self._mask = CredentialMask()
        self._private = RecordMask(settings)

    def mask_body(self, body: bytes) -> bytes:
        return self._mask.body(self._private.body(body))

    def all_written(self) -> None:
        self._private.drop_unclaimed()

    def warm_up(self) -> None:
        PriceList({}).cost(Usage(1, 1), "warm", "", time.time())
        self.mask_body(b"warm")

    def record_of(self, call: Call) -> Record:
        if (config := self._settings.loaded.config) is not self._priced_by:
            self._priced_by, self._prices = config, PriceList(config.prices)
        request, captured = self._readable_request(call), call.read_reply()
        if captured.unreadable:
            call.notes.append(f"The reply is not stored whole: {captured.unreadable}.")
        if call.reply_size > MAX_BODY:
            call.notes.append(f"Only the first {MAX_BODY >> 20} MB of the reply are stored.")
        url, mask = request.url, self._mask
        mask.learn(url, [*request.headers.items(), *call.reply_headers.items()])
        if call.asked:
            mask.learn(call.asked.url, call.asked.headers.items())
        error = call.error or (captured.failure.message if captured.failure else None)
        exchange = Exchange(
            url=mask.text(url),
            request_headers=mask.headers(call.request.headers.items()),
            response_headers=mask.headers(call.reply_headers.items()),
            streamed=captured.streamed,
            error=error and mask.text(error),
            notes=[mask.text(note) for note in call.notes],
            attempts=[
                amend(each, url=mask.text(each.url), error=each.error and mask.text(each.error))
                for each in call.attempts
            ],
            steps=[
                amend(each, operation=mask.text(each.operation), detail=each.detail and mask.text(each.detail))
                for each in call.steps
            ],
            cloaked=call.cloaked,
            hidden=call.hidden,
            rewrote_history=call.rewrote_history,
        )
        row = self._row(call, request, captured)
        original = call.asked.prompt if call.asked and call.ruled else None
        bodies = Bodies(exchange, request.prompt or request.plain, captured.body, original, call.delivered)
        return Record(row, self._private.study(bodies, call))

    def _readable_request(self, call: Call) -> HttpRequest:
        """Bytes that cannot be read cannot be masked, so they are not stored."""
        try:
            _ = call.request.plain, identify(call.request, "")
        except UnreadableError as error:
            call.notes.append(f"The request's body is not stored: {error}.")
            headers = call.request.headers.copy()
            headers.popall("content-encoding", None)
            return replace(call.request, body=b"", headers=headers)
        return call.request

    def _row(self, call: Call, request: HttpRequest, captured: CapturedReply) -> CallRow:
        caller, reply, format = identify(call.asked or request, self._run_id), captured.reply, request.endpoint.format
        outcome, sent_model = _outcome(call, captured), request.model
        project, session, agent, client, model, asked_model = (
            text and self._mask.text(text)
            for text in (
                self._settings.project,
                caller.session,
                caller.agent,
                caller.client,
                reply.model or sent_model,
                caller.model,
            )
        )
        row = CallRow(
            id=call.id,
            time=call.time,
            run=self._run_id,
            session=session or self._run_id,
            project=project,
            agent=agent,
            client=client,
            purpose=caller.purpose,
            protocol=format.protocol,
            format=format.name,
            method=request.method,
            path=self._mask.text(request.path.partition("?")[0]),
            is_model_call=request.endpoint.is_model_call,
            subscription=caller.subscription,
            model=model,
            status=call.status,
            outcome=outcome,
            duration_ms=milliseconds(call.ended - call.started),
            asked_model=asked_model,
            hook_failures=sum(step.result == "failed" for step in call.steps),
            hidden=_by_kind(call.hidden),
        )
        if row.is_model_call:
            row.stop_reason = {"complete": reply.stop_reason, "aborted": "aborted"}.get(outcome, "error")
        if captured.first_token_at is not None:
            row.response_time_ms = milliseconds(captured.first_token_at - call.started)
        if usage := reply.usage:
            row.input_tokens, row.output_tokens = usage.input, usage.output
            row.cache_read_tokens, row.cache_write_tokens = usage.cache_read, usage.cache_write
            row.usage = msgspec.json.encode(usage).decode()
            # A provider may answer under a longer name than the one that the user priced.
            priced = (
                sent_model if sent_model and sent_model in self._prices and (model or "") not in self._prices else model
            )
            set_costs(
                row, usage, lambda each: self._prices.cost(each, priced or "", origin_of(request.target), call.time)
            )
        return row


def _outcome(call: Call, captured: CapturedReply) -> Outcome:
    if call.ending == "blocked":
        return "blocked"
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
