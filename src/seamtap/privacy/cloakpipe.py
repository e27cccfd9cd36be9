"""A CloakPipe server as one more detector. Its /detect names values and their categories, but not their places."""

import re
import time
from collections.abc import Iterator, Sequence
from http.client import HTTPException
from urllib.parse import urlsplit
from urllib.request import HTTPHandler, HTTPSHandler, OpenerDirector, Request

import msgspec

from seamtap.config.urls import without_credentials
from seamtap.errors import UserError
from seamtap.wire import jsonio

_TIMEOUT, _PROBE_TIMEOUT = 30.0, 2.0
_PAUSE = 30.0  # after a server hung, so that not every call waits for it
# GLiNER reads 512 tokens, its labels included, and ignores the rest. This counts more tokens than usual text has.
_TOKEN = r"(?:\s{0,3}+(?:[A-Za-z][a-z]{0,2}+|.)|\s)"
_STRIDE, _OVERLAP = re.compile(rf"{_TOKEN}{{1,290}}+", re.DOTALL), re.compile(rf"{_TOKEN}{{0,50}}+", re.DOTALL)
_KINDS = {"phonenumber": "phone", "ipaddress": "ip"}


class CloakPipeError(UserError):
    def __init__(self, message: str, advice: str = "Start it") -> None:
        super().__init__(message)
        self.advice = advice


class _Entity(msgspec.Struct):
    original: str
    category: str = "value"  # as Rust prints it, such as Person or Custom("MRN")


class _Detected(msgspec.Struct):
    entities: list[_Entity]


class CloakPipe:
    """A client for a CloakPipe server. Its methods block, and raise CloakPipeError."""

    def __init__(self, url: str) -> None:
        parts = urlsplit(url)
        self._url = parts._replace(path=f"{parts.path.rstrip('/')}/detect").geturl()
        self.name = without_credentials(url)
        # It gets real values, so no proxy and no redirect may take them elsewhere.
        self._opener = OpenerDirector()
        for handler in (HTTPHandler(), HTTPSHandler()):
            self._opener.add_handler(handler)
        self._hung_at = float("-inf")

    def probe(self, timeout: float = _PROBE_TIMEOUT) -> None:
        """Asks about a harmless text. In its default mode, the server forwards whatever it gets to OpenAI."""
        self._ask("Hello.", timeout, is_probe=True)

    def detect(self, texts: Sequence[str], *, patiently: bool) -> dict[str, str]:
        """Returns the kind of each value that it finds."""
        if not patiently and time.monotonic() - self._hung_at < _PAUSE:
            raise CloakPipeError(f"CloakPipe at {self.name} did not answer in time")
        batches = dict.fromkeys(_batches("\n\n".join(dict.fromkeys(texts))))
        if batches:
            self.probe(_TIMEOUT)  # every time, since it may have been started again in another mode
        entities = [entity for batch in batches for entity in self._ask(batch, _TIMEOUT)]
        return {value: _kind(each.category) for each in entities if (value := each.original.strip())}

    def _ask(self, text: str, timeout: float, *, is_probe: bool = False) -> list[_Entity]:
        body = jsonio.dumps({"text": text.encode(errors="replace").decode()})
        try:
            with self._opener.open(
                Request(self._url, body, {"content-type": "application/json"}), None, timeout
            ) as got:
                if got.status == 200:
                    return msgspec.json.decode(got.read(), type=_Detected).entities
                problem = f"answered /detect with status {got.status}"
        except msgspec.DecodeError:
            problem = "answered /detect with no list of entities"
        except (OSError, HTTPException, ValueError) as error:
            cause = getattr(error, "reason", error)
            if isinstance(cause, TimeoutError):
                self._hung_at = time.monotonic()
            why = cause if isinstance(cause, OSError) else type(cause).__name__
            raise CloakPipeError(f"CloakPipe at {self.name} cannot be reached ({why})") from None
        if is_probe:
            problem += ', and has /detect only with `mode = "server"` under [proxy] in its config'
        raise CloakPipeError(f"CloakPipe at {self.name} {problem}", "Check its mode and its log")


def _batches(text: str) -> Iterator[str]:
    """Cuts a text to what the server's detectors read, with an overlap so that no name is only seen in halves."""
    for stride in _STRIDE.finditer(text):
        overlap = _OVERLAP.match(text, stride.end())
        yield stride[0] + (overlap[0] if overlap else "")


def _kind(category: str) -> str:
    name = re.sub(r"^custom\b|[^a-z0-9_]", "", category.lower())[:32] or "value"
    return _KINDS.get(name, name)
