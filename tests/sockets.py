"""A provider and a harness that speak on bare sockets, so that tests control and see every byte."""

import http.client
import json
import socketserver
import threading
import time
from contextlib import suppress


class RawCall(socketserver.StreamRequestHandler):
    """One connection. `server.script` is given it once for each request, and writes the reply."""

    disable_nagle_algorithm = True
    timeout = 30

    def handle(self):
        self.hung_up = False
        with suppress(OSError):
            while not self.hung_up and (line := self.rfile.readline()):
                self.method, self.path, _ = line.decode().split()
                self.headers = http.client.parse_headers(self.rfile)
                self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
                self.server.seen.append(Arrival(self))
                self.server.script(self)

    def head(self, status, headers):
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers)
        self.wfile.write(f"HTTP/1.1 {status} Scripted\r\n{lines}\r\n".encode())

    def reply(self, body=b"{}", status=200, headers=(), content_type="application/json"):
        self.head(status, [("content-type", content_type), ("content-length", len(body)), *headers])
        if self.method != "HEAD":
            self.wfile.write(body)

    def begin_stream(self, headers=()):
        self.head(200, [("content-type", "text/event-stream"), ("transfer-encoding", "chunked"), *headers])

    def chunk(self, data):
        """An empty chunk ends the stream."""
        self.wfile.write(b"%x\r\n%b\r\n" % (len(data), data))

    def stream(self, chunks, headers=(), pause=0):
        self.begin_stream(headers)
        for data in [*filter(None, chunks), b""]:
            self.chunk(data)
            time.sleep(pause)

    def hang_up(self):
        self.hung_up = True


class Arrival:
    def __init__(self, call):
        self.method, self.path, self.headers, self.body = call.method, call.path, call.headers, call.body
        self.port = call.client_address[1]


class RawProvider(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, script=RawCall.reply, tls=None):
        super().__init__(("127.0.0.1", 0), RawCall)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.script, self.seen = script, []
        self.port = self.server_address[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def open_call(tap, path, body):
    """Sends a call, and gives back its connection with the reply still unread."""
    connection = http.client.HTTPConnection("127.0.0.1", tap.port, timeout=20)
    connection.request("POST", path, json.dumps(body).encode(), {"content-type": "application/json"})
    return connection
