"""Passing a reply to the harness, each chunk as it comes."""

from aiohttp import web

from seamtap.call import Call
from seamtap.upstream.errors import BrokeOffError
from seamtap.wire.http.messages import HttpReply

_ADDED_BY_AIOHTTP = ("Content-Type", "Date", "Server")


class _Relayed(web.StreamResponse):
    absent: tuple[str, ...] = ()


async def drop_invented_headers(_: web.Request, response: web.StreamResponse) -> None:
    if isinstance(response, _Relayed):
        for name in response.absent:
            response.headers.popall(name, None)


async def relay(incoming: web.Request, reply: HttpReply, call: Call | None = None) -> web.StreamResponse:
    response = _Relayed(status=reply.status, reason=reply.reason, headers=reply.headers)
    response.absent = tuple(name for name in _ADDED_BY_AIOHTTP if name not in reply.headers)
    try:
        await response.prepare(incoming)
        async for chunk in reply.chunks:
            await response.write(chunk)
        await response.write_eof()
    except (BrokeOffError, ConnectionError) as error:
        if call:
            call.ending = "incomplete" if isinstance(error, BrokeOffError) else "aborted"
        # A clean end would pass for a whole reply, and some harnesses then retry hundreds of times.
        if incoming.transport:
            incoming.transport.close()
    return response
