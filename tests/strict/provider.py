"""What the four strict providers share: the server, the script and the record of requests."""

import base64
import json
import secrets
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from jsonschema import Draft202012Validator, SchemaError

ANSWER = "All finished here."


@dataclass
class Call:
    name: str
    input: dict | str  # text only for a custom tool, on Responses
    namespace: str | None = None


@dataclass
class Reply:
    text: str = ""
    calls: list = field(default_factory=list)
    thought: str = "Let me think."  # given only when the provider reasons
    input_tokens: int | None = None  # cached ones included; by default, a token for four bytes
    cached_tokens: int = 0
    output_tokens: int = 30  # reasoning included
    truncated: bool = False  # by the output limit
    cut: bool = False  # a stream's connection breaks halfway


@dataclass
class Fail(Exception):
    """An error reply. A script gives one as a step, and a check raises one."""

    status: int
    message: str = "Please try again later."
    code: str | None = None
    param: str | None = None
    wait: int | None = None


def require(condition, message, **details):
    if not condition:
        raise Fail(400, message, **details)


@dataclass
class Request:
    path: str
    headers: dict
    raw: bytes
    body: dict
    model: str = ""
    stream: bool = False
    tools: dict = field(default_factory=dict)  # by name, each one's schema; None for free text
    history: list = field(default_factory=list)  # in the order that a prompt cache reads it, without cache markers
    results: list = field(default_factory=list)  # of tools, each as JSON text
    signatures: list = field(default_factory=list)  # the provider's own, which came back
    images: list = field(default_factory=list)  # and documents, as base64 or a URL
    output_schema: dict | None = None

    @property
    def text(self):
        return json.dumps(self.body, ensure_ascii=False)

    @property
    def tokens(self):
        return len(self.raw) // 4


class Provider:
    """A server on loopback. Subclasses give `authorize`, `check`, `error`, `compose` and `events`.

    `native` is for a harness's own vendor, which knows private fields that no SDK lists; all other rules still hold.
    """

    format: str
    model: str
    newline = "\n"

    def __init__(self, *, key=None, max_output=64_000, window=1_000_000, reasons=True, native=False):
        self.key = key or f"made-up-{secrets.token_hex(16)}"
        self.max_output, self.window, self.reasons, self.native = max_output, window, reasons, native
        self.is_turn = lambda request: True
        self.side_reply = lambda request: Reply("A title")
        self.forget()

    def forget(self):
        self.requests, self.turns, self.refusals, self._steps = [], [], [], deque()
        self.signed = {}  # each signature given out, and what it signs

    def will(self, *steps):
        """Queue a step for each coming turn: a Reply, a Call, a Fail, or a function from the request to one."""
        self._steps.extend(steps)

    def sign(self, content):
        signature = base64.b64encode(secrets.token_bytes(48)).decode()
        self.signed[signature] = content
        return signature

    def count(self, request):
        """The reply to a request that only counts tokens, or None for any other."""

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.provider = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def answer(self, request):
        """A Reply, a Fail, or the body of a token count."""
        self.requests.append(request)
        try:
            self.authorize(request)
            if counted := self.count(request):
                return counted
            self.check(request)
        except Fail as refusal:
            self.refusals.append(refusal.message)
            return refusal
        if not self.is_turn(request):
            return self.side_reply(request)
        self.turns.append(request)
        step = self._steps.popleft() if self._steps else Reply(ANSWER)
        step = step(request) if callable(step) else step
        return Reply(calls=[step]) if isinstance(step, Call) else step


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def do_GET(self):
        self._send(426 if self.headers.get("upgrade") else 404, {})

    def do_HEAD(self):
        self._start(404, {"content-length": 0})

    def do_POST(self):
        provider = self.server.provider
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        request = Request(self.path, headers, raw, json.loads(raw))
        step = provider.answer(request)
        if isinstance(step, Fail):
            self._send(step.status, *provider.error(step))
        elif isinstance(step, dict):
            self._send(200, step)
        elif request.stream:
            self._stream(list(provider.events(request, provider.compose(request, step))), step.cut)
        else:
            self._send(200, provider.compose(request, step))

    def _start(self, status, headers):
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()

    def _send(self, status, body, headers=None):
        data = json.dumps(body).encode()
        self._start(status, {"content-type": "application/json", "content-length": len(data), **(headers or {})})
        self.wfile.write(data)

    def _stream(self, events, cut):
        self._start(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events[: len(events) // 2] if cut else events:
            lines = [f"event: {event['type']}"] if isinstance(event, dict) and "type" in event else []
            lines += [f"data: {event if isinstance(event, str) else json.dumps(event, ensure_ascii=False)}", "", ""]
            data = self.server.provider.newline.join(lines).encode()
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data))
        if cut:
            self.close_connection = True
        else:
            self.wfile.write(b"0\r\n\r\n")


def pieces(text, size=7):
    return [text[start : start + size] for start in range(0, len(text), size)]


def new_id(prefix):
    return prefix + secrets.token_hex(12)


def objects(value):
    """Every JSON object in `value`, itself included."""
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for child in value.values() if isinstance(value, dict) else value:
            yield from objects(child)


def is_base64(text):
    with suppress(ValueError):
        return bool(base64.b64decode(text.replace("-", "+").replace("_", "/"), validate=True))
    return False


def schema_fault(schema):
    """Why `schema` is not JSON Schema, or None."""
    key = json.dumps(schema)
    if key not in _checked:
        try:
            _checked[key] = Draft202012Validator.check_schema(schema)
        except SchemaError as error:
            _checked[key] = error.message
    return _checked[key]


_checked = {}  # a harness sends the same schemas on every turn, and the check is slow


def object_schemas(schema):
    return [part for part in objects(schema) if part.get("type") == "object"]
