"""The reverse proxy for one scope: it joins aiohttp's request and response, the pipeline and the HTTP client."""

import asyncio
from contextlib import AsyncExitStack

from aiohttp import web

from seamtap.call import Call
from seamtap.pins.call_pins import Pins
from seamtap.pipeline.errors import error_reply, report
from seamtap.pipeline.run import Pipeline
from seamtap.privacy.request import NotCloakedError
from seamtap.record.recorder import Recorder
from seamtap.rules.hooks.transports import Hooks
from seamtap.server.admit import RefusedError, admit, with_body
from seamtap.server.chain import PROVIDER_URL, Chain, with_provider_url
from seamtap.server.mounts import Mount
from seamtap.server.relay import relay
from seamtap.upstream.client import HttpClient
from seamtap.wire.formats.registry import endpoint_of
from seamtap.wire.harness.caller import identify
from seamtap.wire.http.messages import HttpReply


class ReverseProxy:
    def __init__(self, mount: Mount, run_id: str, pins: Pins, recorder: Recorder) -> None:
        self.mount, self._run_id, self._recorder = mount, run_id, recorder
        self._client, self._chain = HttpClient(mount.scope), Chain()
        self._pipeline = Pipeline(run_id, Hooks(self._client.post, mount.scope), pins, recorder)
        self._pipeline.prepare_for(mount.scope)

    async def handle(self, incoming: web.Request, path: str) -> web.StreamResponse:
        """Answers one request, whose path within the mount is given. However it ends, it is recorded once."""
        try:
            call = admit(incoming, path, self.mount)
        except RefusedError as refused:
            format = endpoint_of(incoming.method, incoming.path, incoming.headers).format
            return await relay(incoming, HttpReply.error(format, refused.status, str(refused)))
        try:
            async with AsyncExitStack() as closing:
                try:
                    await self._receive(call, incoming, path)
                    reply = await self._pipeline.reply_to(call, self._send, closing)
                except Exception as error:
                    reply = error_reply(call, error)
                if call.handover:
                    reply.headers = with_provider_url(reply.headers, call.last_attempt)
                return await relay(incoming, reply, call)
        except asyncio.CancelledError:
            call.ending = call.ending or "aborted"
            raise
        except Exception as error:  # the reply has begun, so all that is left is to cut it
            call.ending, call.error = "error", report(call, error)
            if incoming.transport:
                incoming.transport.close()
            return web.Response()
        finally:
            self._pipeline.record(call)

    async def refresh(self) -> None:
        """Takes up a saved config. Raises NotCloakedError while that asks to hide something and cannot be used."""
        await self.mount.refresh(self._pipeline.prepare_for)
        if self.mount.scope.loaded.privacy_is_incomplete and self.mount.scope.cloaks:
            raise NotCloakedError("the `privacy` settings that were saved cannot be used.")

    async def close(self) -> None:
        await self._pipeline.close()
        await self._client.close()

    async def _receive(self, call: Call, incoming: web.Request, path: str) -> None:
        mount = self.mount
        call.handover = self._chain.received(incoming)
        call.received = await with_body(call.received, incoming)
        try:
            await self.refresh()
        finally:
            call.scope, call.cloaks = mount.scope, mount.scope.cloaks
        # --target or a rule may lead the call past the tap that the harness's own settings name.
        own = mount.routes.get(path[2:].partition("/")[0])
        call.meets_cloaking_tap = self._chain.has_cloaking_tap(call.upstream.url, own)
        if mount.hidden_ahead:
            call.hidden = mount.hidden_ahead.pop(identify(call.received, self._run_id).session, [])

    async def _send(self, call: Call, closing: AsyncExitStack) -> HttpReply:
        attempt = call.last_attempt
        request = self._chain.passed_on(call)
        reply = await self._client.send(attempt.url, request, closing, reuse=attempt.reuses_connection)
        self._recorder.warm_up_soon()
        if request is not attempt.sent:
            attempt.provider_url = reply.headers.pop(PROVIDER_URL, None)
        return reply
