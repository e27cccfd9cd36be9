"""The path of a call. However a call ends, it reaches the record once.

harness ─▶ admit ─▶ onToolResult ─▶ onRequest ─▶ cloak ─▶ send (onError, onUpstreamError) ─▶ provider
harness ◀─ onResponse ◀─ onToolCall ◀─ onStreamChunk ◀─ restore ◀────────────────────────────┘
                                 afterwards, off the path: record, onComplete
"""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from seamtap.faults import report_fault
from seamtap.pins.shelf import Shelf
from seamtap.privacy.layer import NotCloakedError, warm_up
from seamtap.proxy.admit import RefusedError, admit, with_body
from seamtap.proxy.afterwards import Afterwards
from seamtap.proxy.call import Call
from seamtap.proxy.chain import PROVIDER_URL, Chain, with_provider_url
from seamtap.proxy.delivery import deliver
from seamtap.proxy.recorder import Recorder
from seamtap.proxy.relay import relay
from seamtap.proxy.reload import Reloader
from seamtap.proxy.sending import send_until_answered
from seamtap.proxy.settings import Settings
from seamtap.proxy.side_replies import restore_side_reply
from seamtap.proxy.turn import Turn
from seamtap.proxy.turns import Turns
from seamtap.proxy.upstream import BrokeOffError, StaleConnectionError, UnreachableError, Upstream, chunks_of
from seamtap.proxy.way_back import WayBack
from seamtap.proxy.way_out import WayOut
from seamtap.rules.budget import check_budgets, has_budget
from seamtap.rules.hooks import Hooks
from seamtap.rules.outcomes import BlockedError, with_config_problem
from seamtap.store.database import BusyError
from seamtap.store.records import Outcome
from seamtap.wire.formats import endpoint_of
from seamtap.wire.http import HttpReply, end_to_end
from seamtap.wire.jsonio import LimitError
from seamtap.wire.refusals import unretried


class CallPath:
    def __init__(self, settings: Settings, upstream: Upstream, recorder: Recorder) -> None:
        self._settings, self._upstream, self._recorder = settings, upstream, recorder
        self._hooks, self._shelf = Hooks(upstream.post_to_hook, settings.notify), Shelf(settings.notify)
        self._turns = Turns(settings, recorder.run_id, self._hooks, self._shelf)
        self._chain = Chain(settings)
        self._afterwards = Afterwards(recorder)
        self._reloader = Reloader(settings, self._get_ready)
        recorder.after_each_call = self._turns.pin_untouched
        self._get_ready()

    async def handle(self, incoming: web.Request) -> web.StreamResponse:
        try:
            call = Call(admit(incoming, self._settings), handover=self._chain.received(incoming))
        except RefusedError as refusal:
            format = endpoint_of(incoming.method, incoming.path, incoming.headers).format
            return await relay(incoming, HttpReply.error(format, refusal.status, str(refusal)))
        try:
            async with AsyncExitStack() as closing:
                reply = await self._reply_or_refusal(call, incoming, closing)
                if call.handover:
                    reply.headers = with_provider_url(reply.headers, call.url)
                return await relay(incoming, reply, call)
        except asyncio.CancelledError:
            call.ending = call.ending or "aborted"
            raise
        except Exception as error:  # the reply has begun, so all that is left is to cut it
            call.ending, call.error = "error", self._on_fault(error)
            if incoming.transport:
                incoming.transport.close()
            return web.Response()
        finally:
            self._record(call)

    async def reload(self) -> None:
        await self._reloader.refresh()

    async def drain(self) -> None:
        """Finish what goes on after a call has ended."""
        await self._afterwards.drain()
        await self._hooks.close()
        await asyncio.to_thread(self._turns.pin_untouched)
        await asyncio.to_thread(self._shelf.close)

    async def _reply_to(self, call: Call, incoming: web.Request, closing: AsyncExitStack) -> HttpReply:
        call.cloaks = self._settings.cloaks
        call.request = await with_body(call.request, incoming)
        await self._reloader.refresh()
        call.loaded, call.project = self._settings.loaded, self._settings.project
        call.meets_cloaking_tap = self._chain.is_bound_for_cloaking(call.request, incoming)
        turn = await self._turns.begin(call)
        if turn is None:
            closing.callback(self._turns.passed_untouched, call)
            call.start_attempt()
            return await self._send(call, closing)
        closing.callback(self._afterwards.start, turn)

        way_out = WayOut(turn, self._turns.drafts)
        await way_out.on_tool_result()
        await way_out.on_request()
        await self._check_budgets(turn)
        reply = await send_until_answered(turn, way_out.cloak, self._send, closing)
        way_out.judged(reply.status)
        reply = await restore_side_reply(reply, way_out.restoring, call.steps)
        return await deliver(reply, WayBack(turn, way_out.restoring, partial(self._before_the_end, turn)), closing)

    async def _reply_or_refusal(self, call: Call, incoming: web.Request, closing: AsyncExitStack) -> HttpReply:
        format = call.request.endpoint.format
        ending: Outcome = "blocked"
        try:
            return await self._reply_to(call, incoming, closing)
        except UnreachableError as error:
            return call.capture(HttpReply.error(format, 502, str(error)))
        except LimitError as error:
            status, message = 413, f"the request is refused: {error}."
        except NotCloakedError as error:
            status, message = format.refusal_status, f"the request was not sent, since it cannot be cloaked: {error}"
            message = with_config_problem(message, self._settings.loaded.problem)
        except BusyError as error:
            status, message, ending = 503, f"the request was not sent, since it cannot be cloaked yet: {error}", "error"
        except BlockedError as block:
            block.config_problem = self._settings.loaded.problem
            is_answered = 200 <= (call.status or 0) < 300
            status, message = (
                format.refusal_status,
                block.sentence("this reply was" if is_answered else "this call was"),
            )
        except (ConnectionError, HttpProcessingError, web.RequestPayloadError):  # the harness broke off its request
            status, message, ending = 400, "the request did not arrive whole.", "aborted"
        except Exception as error:
            status, message, ending = 500, self._on_fault(error), "error"
        call.ending, call.error = ending, message
        refusal = HttpReply.error(format, status, unretried(message, call.client) if status < 500 else message)
        if status == 500:  # it would fail again, perhaps after the provider has been paid again
            refusal.headers["x-should-retry"] = "false"
        return refusal if call.status else call.capture(refusal)  # what a provider said was paid for, and is kept

    def _on_fault(self, error: Exception) -> str:
        self._settings.notify(message := f"a call failed inside seamtap with {report_fault(error)}")
        return message

    async def _send(self, call: Call, closing: AsyncExitStack) -> HttpReply:
        request = self._chain.passed_on(call.request, call.handover, call.cloaked)
        try:
            response = await closing.enter_async_context(await self._upstream.send(request, call.reuses_connections))
        except UnreachableError as error:
            call.end_attempt(error=str(error))
            if not isinstance(error, StaleConnectionError):
                raise
            call.reuses_connections = False
            call.start_attempt()
            return await self._send(call, closing)
        call.end_attempt(response.status)
        self._recorder.expect_calls()
        reply = HttpReply(response.status, end_to_end(response.headers), chunks_of(response), response.reason)
        call.provider_url = None if request is call.request else reply.headers.pop(PROVIDER_URL, None)
        reply = call.capture(reply)
        if not any(name in response.headers for name in ("content-length", "transfer-encoding")):
            reply.chunks = _checked_for_its_end(call, reply.chunks)
        return reply

    async def _check_budgets(self, turn: Turn) -> None:
        if has_budget(turn.ruling):
            await self._recorder.caught_up()
            await asyncio.to_thread(check_budgets, turn.ruling, turn.route.request)

    async def _before_the_end(self, turn: Turn) -> None:
        """The harness's next call may reach another instance at once, and must find this one's pins and its cost."""
        await turn.saved()
        if has_budget(turn.ruling):
            self._record(turn.call)
            await self._recorder.caught_up()

    def _record(self, call: Call) -> None:
        if not call.ended and not call.handover:
            call.ended = time.perf_counter()
            if len(call.attempts) == 1:
                call.attempts.clear()
            self._recorder.submit(call)

    def _get_ready(self) -> None:
        """For the config now in force, so that its first call need not wait."""
        config = self._settings.loaded.config
        self._turns.drafts.clear()
        self._hooks.preload(self._settings.loaded.rules)
        if self._settings.cloaks:
            warm_up(config.privacy)


async def _checked_for_its_end(call: Call, chunks: AsyncIterator[bytes]) -> AsyncIterator[bytes]:
    """Where only the closing of the connection ends a reply, only the stream can tell that it broke off."""
    async for chunk in chunks:
        yield chunk
    captured = call.read_reply()
    if captured.streamed and not captured.finished and not captured.failure:
        raise BrokeOffError
