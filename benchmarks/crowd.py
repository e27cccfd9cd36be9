"""The delay of each chunk of many streams, while another process sends large requests."""

import asyncio
import multiprocessing
import re
import time
from statistics import quantiles

from benchmarks.arena import Arena
from benchmarks.client import Client
from benchmarks.conversation import Turn
from benchmarks.provider import STAMP

_CHUNKS, _GAP = 200, 0.025
_FIRST_HEAVY, _HEAVY_EVERY = 1.0, 0.8  # seconds


def chunk_delays(arena: Arena, client: Client, streams: int, heavy: list[Turn]) -> list[float]:
    """In milliseconds, from the provider's write to the harness's read."""
    turns = [arena.conversation().turn(0, said=STAMP.decode() * _CHUNKS) for _ in range(streams)]
    arena.load(turns[0], _GAP)
    sender = multiprocessing.Process(target=_send, args=(client.connection.port, heavy))
    sender.start()
    delays = asyncio.run(_listen_to_all(client.connection.port, turns))
    sender.join()
    if sender.exitcode or len(delays) < streams * _CHUNKS:
        raise RuntimeError(f"{client.name} lost chunks, or failed a large request")
    client.calls += streams + len(heavy)
    return delays


def percentile(values: list[float], rank: int) -> float:
    return quantiles(values, n=100, method="inclusive")[rank - 1]


def _send(port: int, turns: list[Turn]) -> None:
    client, started = Client("heavy", port), time.monotonic()
    for number, turn in enumerate(turns):
        time.sleep(max(0, started + _FIRST_HEAVY + number * _HEAVY_EVERY - time.monotonic()))
        client.call(turn)


async def _listen_to_all(port: int, turns: list[Turn]) -> list[float]:
    streams = (_listen(port, turn, number * _GAP / len(turns)) for number, turn in enumerate(turns))
    return [delay for delays in await asyncio.gather(*streams) for delay in delays]


async def _listen(port: int, turn: Turn, after: float) -> list[float]:
    await asyncio.sleep(after)
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    headers = turn.headers | {"host": f"127.0.0.1:{port}", "content-length": len(turn.request), "connection": "close"}
    lines = [f"POST {turn.path} HTTP/1.1", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
    writer.write("\r\n".join(lines).encode() + turn.request)
    delays = []
    while data := await reader.read(2**16):
        now = time.monotonic()
        delays += [(now - float(stamp)) * 1000 for stamp in re.findall(rb"@(\d+\.\d+)@", data)]
    writer.close()
    return delays
