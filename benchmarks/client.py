"""The harness's side of a call, with a stopwatch."""

import time
from http.client import HTTPConnection

from benchmarks.conversation import Turn

_STALE_AFTER = 3  # seconds; uvicorn closes an idle connection after 5


class Client:
    def __init__(self, name: str, port: int) -> None:
        self.name = name
        self.calls = 0
        self.connection = HTTPConnection("127.0.0.1", port, timeout=60)
        self._used_at = 0.0

    def call(self, turn: Turn) -> float:
        """Seconds from the start of the request to the first byte of the reply's body."""
        if time.perf_counter() - self._used_at > _STALE_AFTER:
            self.connection.close()
            self.connection.connect()
        started = time.perf_counter()
        self.connection.request("POST", turn.path, turn.request, turn.headers)
        response = self.connection.getresponse()
        body = response.read(1)
        first_byte = time.perf_counter() - started
        body += response.read()
        if response.status != 200 or turn.last_event not in body:
            raise RuntimeError(f"{self.name} answered {response.status}: {body[-500:]!r}")
        self.calls += 1
        self._used_at = time.perf_counter()
        return first_byte
