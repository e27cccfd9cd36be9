"""The least that a proxy on aiohttp can do. It shows how much of a figure is the library's."""

import sys

from benchmarks.contestants import Contestant
from benchmarks.result import FLOOR

_PROGRAM = """
import asyncio, sys, aiohttp, uvloop
from aiohttp import web

async def main(target, port):
    session = aiohttp.ClientSession(auto_decompress=False)

    async def forward(request):
        async with session.post(target + request.path_qs, data=await request.read(), headers=request.headers) as reply:
            response = web.StreamResponse(headers={"content-type": reply.content_type})
            await response.prepare(request)
            async for chunk in reply.content.iter_any():
                await response.write(chunk)
        return response

    app = web.Application(client_max_size=2**28)
    app.router.add_post("/{path:.*}", forward)
    await (runner := web.AppRunner(app, access_log=None)).setup()
    await web.TCPSite(runner, "127.0.0.1", int(port)).start()
    await asyncio.Event().wait()

uvloop.run(main(*sys.argv[1:]))
"""


class Bare(Contestant):
    name = FLOOR

    def serve_command(self) -> list[str]:
        return [sys.executable, "-c", _PROGRAM, self.target, str(self.port)]

    def recorded(self) -> None:
        """It keeps no record."""
