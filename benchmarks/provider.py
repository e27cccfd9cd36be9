"""A provider that costs next to nothing: it parses no request, and streams whichever reply it was last given.

It runs as a process of its own, so that it shares no interpreter lock with the client that holds the stopwatch.
"""

import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

NEXT_REPLY = "/next-reply"
STAMP = b"@time-sent.@"  # one delta long; it is sent as the time at which it is sent
_LARGE = 5_000_000  # such a request is answered at once, so that the next can follow


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        last = self.server.last_request
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-length: %d\r\n\r\n%b" % (len(last), last))

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["content-length"]))
        if self.path == NEXT_REPLY:
            self.server.events = [event + b"\n\n" for event in body.split(b"\n\n") if event]
            self.server.gap = float(self.headers["gap-seconds"])
            self.wfile.write(b"HTTP/1.1 204 No Content\r\n\r\n")
            return
        self.server.last_request = body
        self.wfile.write(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\ntransfer-encoding: chunked\r\n\r\n")
        for event in self.server.events:
            event = event.replace(STAMP, b"@%.6f@" % time.monotonic())
            self.wfile.write(b"%x\r\n%b\r\n" % (len(event), event))
            if self.server.gap and len(body) < _LARGE:
                time.sleep(self.server.gap)
        self.wfile.write(b"0\r\n\r\n")


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def handle_error(self, *_) -> None:
        """A contestant that is being stopped resets its connections. Any other failure shows in the client."""


if __name__ == "__main__":
    server = _Server(("127.0.0.1", 0), _Handler)
    print(server.server_port, flush=True)
    server.serve_forever()
