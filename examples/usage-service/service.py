"""Adds up tokens by model. seamtap posts each call; a GET gives the totals. Usage: service.py [PORT]"""

import json
import sys
from collections import Counter, defaultdict
from http.server import BaseHTTPRequestHandler, HTTPServer

totals: defaultdict[str, Counter[str]] = defaultdict(Counter)


class Usage(BaseHTTPRequestHandler):
    def do_POST(self) -> None:
        call = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if call["usage"]:
            totals[call["model"]].update({kind: tokens or 0 for kind, tokens in call["usage"].items()}, calls=1)
        self._answer(b"")

    def do_GET(self) -> None:
        self._answer(json.dumps(totals).encode())

    def _answer(self, body: bytes) -> None:
        self.send_response(200)
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


server = HTTPServer(("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9000), Usage)
print(f"http://127.0.0.1:{server.server_port}", flush=True)
server.serve_forever()
