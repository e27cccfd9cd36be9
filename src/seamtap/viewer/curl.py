"""A call as a command for a POSIX shell."""

import re
from shlex import quote

from seamtap.store.records import CallRow, Exchange
from seamtap.wire.http.credentials import MASK
from seamtap.wire.http.messages import HTTP_TOKEN

BODY_FILE = "request.json"

# curl writes these itself, and the stored body is no longer compressed.
_NOT_REPEATED = {"host", "content-length", "content-encoding", "accept-encoding", "connection", "transfer-encoding"}
# What a terminal would obey when it is pasted, and what no header or URL may hold.
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def curl_command(call: CallRow, exchange: Exchange, has_body: bool) -> str:
    """Reads the body from BODY_FILE, since most are past the system's limit for an argument."""
    lines = [f"curl -sSgN -X {_word(call.method)} --url {_word(exchange.url, '$API_KEY')}"]
    for name, value in exchange.request_headers:
        if name.lower() not in _NOT_REPEATED and HTTP_TOKEN.fullmatch(name):
            lines.append(f"-H {_word(f'{name}: {value}', _variable(name) if value == MASK else None)}")
    if has_body:
        lines.append(f"--data-binary @{BODY_FILE}")
    return " \\\n  ".join(lines)


def with_body(command: str, body: bytes) -> str | None:
    """Returns the command with the body inline, if that is safe to paste."""
    text = body.decode(errors="surrogateescape")
    if _CONTROL.search(text.replace("\n", "")):
        return None
    return f"printf %s {quote(text)} |\n{command.removesuffix(BODY_FILE)}-"


def _variable(header: str) -> str:
    if header.lower() == "authorization":
        return "Bearer $API_KEY"
    return "$API_KEY" if header.lower().endswith("api-key") else "$SEAMTAP_" + re.sub(r"\W", "_", header).upper()


def _word(text: str, credential: str | None = None) -> str:
    """Quotes one shell word, with a variable where a credential was masked."""
    text = _CONTROL.sub("", text)
    if credential is None:
        return quote(text)
    return f'"{credential}"'.join(piece and quote(piece) for piece in text.split(MASK))
