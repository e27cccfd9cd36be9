"""One attempt at a call on a target: the request to send, and the way back for its reply."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from multidict import CIMultiDict

from seamtap.translate import refusals, tokens
from seamtap.translate.compaction import open_compactions
from seamtap.translate.fit import fit
from seamtap.translate.formats import CODECS
from seamtap.translate.formats.base import Problem, ReplyWriter
from seamtap.translate.neutral import Change, Settings, UntranslatableError
from seamtap.translate.rebuild import Rebuilt, rebuild
from seamtap.translate.refusals import Lesson
from seamtap.translate.saved import ReasoningStore
from seamtap.translate.stream import StreamTranslator
from seamtap.translate.target import Target
from seamtap.wire import jsonio
from seamtap.wire.formats.registry import Endpoint
from seamtap.wire.http.messages import Headers, HttpRequest
from seamtap.wire.http.urls import origin_of
from seamtap.wire.model import Failure
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.sse import Event

_VERSION_IN_PATH = re.compile(r"/v\d[a-z\d]*(/|$)")
_FEATURE_HEADERS = ("anthropic-beta", "x-codex-beta-features", "x-openai-internal-codex-responses-lite")
_LOGIN_BETAS = ("oauth-", "claude-code-")


@dataclass(frozen=True, slots=True)
class Answer:
    """A whole reply for the harness."""

    status: int
    headers: Headers
    body: bytes

    @classmethod
    def of_json(cls, status: int, value: object) -> "Answer":
        return cls(status, CIMultiDict({"content-type": "application/json"}), jsonio.dumps(value))

    @classmethod
    def of_events(cls, events: list[Event]) -> "Answer":
        return cls(200, CIMultiDict({"content-type": "text/event-stream"}), b"".join(event.raw for event in events))


class Translation:
    """A request made fit for a target, and what turns the provider's reply into the harness's format."""

    def __init__(
        self,
        asked: HttpRequest,
        target: Target,
        request: HttpRequest,
        changes: list[Change],
        sent: Settings,
        back: tuple[Rebuilt, ReasoningStore] | None = None,
    ) -> None:
        self.request, self.changes, self.target = request, changes, target
        self._asked, self._sent, self._back = asked, sent, back

    @property
    def converts_reply(self) -> bool:
        """False where the format stayed the same: a reply with status 200 then passes as it is."""
        return self._back is not None

    @property
    def streams(self) -> bool:
        """Whether the harness wants server-sent events."""
        return self._sent.stream

    def stream(self) -> StreamTranslator:
        assert self._back, "the reply needs no translating"
        rebuilt, store = self._back
        return StreamTranslator(rebuilt, self.target, store, self._writer(), self._problem, self._estimate)

    def reply(self, body: bytes) -> Answer:
        """Translates an unstreamed reply with status 200. It becomes a stream if the harness asked for one."""
        stream, data = self.stream(), jsonio.as_object(jsonio.loads_or_text(body))
        format = self.target.format
        if not (format.is_reply(data) or format.failure(data) or format.reply(data).stop_reason):
            message = f"The answer is no reply in the format {format.name}. Check the provider's `url` and `format`."
            return self._error(self._problem(Failure(message, 502)))
        events = stream.finish(data)
        if stream.problem:
            return self._error(stream.problem)
        if self.streams:
            return Answer.of_events(events)
        whole = self._asked.endpoint.format.assemble(events)
        if self._back and self._back[0].compacts and "/compact" in self._asked.path:
            whole["object"] = "response.compaction"
        return Answer.of_json(200, [whole] if ":streamGenerateContent" in self._asked.path else whole)

    def error(self, status: int, headers: Mapping[str, str], body: bytes) -> Answer:
        """Translates a reply whose status is not 200. `headers` must ignore case."""
        return self._error(self._problem(refusals.read_error(self.target, status, headers, body)))

    def learn(self, status: int, body: bytes) -> Lesson | None:
        """Finds what a refusal tells of the model, such as its output limit or its context window."""
        return refusals.lesson_from(refusals.read_error(self.target, status, {}, body), self.target, self._sent)

    def _error(self, problem: Problem) -> Answer:
        writer, failure = self._writer(), problem.failure
        is_codex = self._asked.headers.get("user-agent", "").lower().startswith("codex")
        if problem.is_overflow and self.streams and is_codex:  # it reads the code only from an event
            return Answer.of_events(writer.start() + writer.fail(problem))
        answer = Answer.of_json(failure.status, writer.error_body(problem))
        if failure.wait is not None:
            answer.headers["retry-after"] = str(math.ceil(failure.wait))
        if failure.is_final:
            answer.headers["x-should-retry"] = "false"
        return answer

    def _writer(self) -> ReplyWriter:
        # The reply names the model that was asked for, since a harness may resume a session with the name in it.
        format, settings = self._asked.endpoint.format, self._back[0].asked if self._back else self._sent
        return CODECS[format.name].reply_writer(format, self._asked.model or self.target.model, settings)

    def _problem(self, failure: Failure) -> Problem:
        return refusals.as_problem(failure, self.target, self._sent, self._estimate())

    def _estimate(self) -> int:
        return tokens.estimate(self.request.prompt) if self.request.prompt else 1


def translate_request(
    request: HttpRequest, target: Target, store: ReasoningStore, own_url: str | None = None, is_detour: bool = False
) -> Translation | Answer:
    """Makes a harness's request fit for a target, or answers it here. Raises `UntranslatableError`.

    `own_url` is the upstream that the harness itself would have called. `is_detour` says that the conversation will
    return to another service, so the target's reasoning must stay out of the harness's history, in any format.
    """
    try:
        return _translate(open_compactions(request), target, store, own_url, is_detour)
    except jsonio.UnreadableError as error:
        raise UntranslatableError(f"the request cannot be translated, because {error}.") from None


def _translate(
    request: HttpRequest, target: Target, store: ReasoningStore, own_url: str | None, is_detour: bool
) -> Translation | Answer:
    prompt, format = request.prompt, request.endpoint.format
    if prompt is None:
        raise UntranslatableError("the request cannot be translated, because its body is no prompt in its format.")
    requests = CODECS[format.name].requests
    is_same_format = format.name == target.format.name
    is_own_upstream = is_same_format and own_url is not None and origin_of(own_url) == target.origin
    if not request.endpoint.is_model_call:
        if is_own_upstream:
            return Translation(request, target, request.with_model(target.model), [], Settings())
        return Answer.of_json(200, requests.count_body(tokens.estimate(prompt)))
    is_same_model = is_own_upstream and request.model == target.model
    lacks_compaction = "/compact" in request.path and not target.has_vendors_model
    must_rebuild = not is_same_model and (lacks_compaction or requests.needs_rebuilding(prompt, target))
    if is_same_format and not (target.quirks.rebuild or must_rebuild):
        if is_detour and target.quirks.rebuild is None:
            with suppress(UntranslatableError):  # what cannot cross may still be understood in its own format
                return _rebuilt(request, prompt, target, store)
        fitted, sent, changes = fit(prompt, request.path, target, is_same_model)
        if is_own_upstream:
            new = request.with_prompt(fitted).with_model(target.model)
        else:
            ending = "/compact" if "/compact" in request.path else ""
            named = fitted if format.model_in_path(request.path) else fitted.with_field("model", target.model)
            new = _addressed(named, target, sent.stream, ending)
            if ":streamGenerateContent" in request.path and not sent.stream:  # Gemini's stream as one JSON array
                new = new.with_address(path=new.path.replace(":generateContent", ":streamGenerateContent"))
        return Translation(request, target, _with_features(new, request, target, is_own_upstream), changes, sent)
    return _rebuilt(request, prompt, target, store)


def _rebuilt(request: HttpRequest, prompt: Prompt, target: Target, store: ReasoningStore) -> Translation:
    rebuilt = rebuild(prompt, request.path, target, store)
    new = _addressed(rebuilt.prompt, target, rebuilt.sent.stream)
    return Translation(request, target, new, rebuilt.changes, rebuilt.sent, (rebuilt, store))


def _addressed(prompt: Prompt, target: Target, stream: bool, ending: str = "") -> HttpRequest:
    """Makes a request whose headers hold nothing of the harness's."""
    format = target.format
    headers = CIMultiDict({"content-type": "application/json", "user-agent": "seamtap"})
    headers["accept"] = "text/event-stream" if stream else "application/json"
    if format.protocol == "anthropic":
        headers["anthropic-version"] = "2023-06-01"
    version = "" if _VERSION_IN_PATH.search(urlsplit(target.url).path) else format.version
    path = version + CODECS[format.name].requests.path(target.model, stream) + ending
    endpoint = Endpoint(format, is_model_call=True, has_prompt=True)
    return HttpRequest("POST", path, headers, b"", endpoint).with_prompt(prompt)


def _with_features(new: HttpRequest, asked: HttpRequest, target: Target, is_own_upstream: bool) -> HttpRequest:
    """A body that keeps its format needs the headers that switch its features on, if the model has them."""
    headers = new.headers.copy()
    if target.has_vendors_model and not is_own_upstream:
        headers.extend((name, value) for name in _FEATURE_HEADERS for value in asked.headers.getall(name, ()))
    unfit: tuple[str, ...] = () if is_own_upstream else _LOGIN_BETAS
    if asked.model != target.model and (target.limits.context_window or 10**6) < 10**6:
        unfit += ("context-1m",)
    betas = [name.strip() for value in headers.popall("anthropic-beta", ()) for name in value.split(",")]
    if kept := [name for name in betas if not name.startswith(unfit)]:
        headers["anthropic-beta"] = ",".join(kept)
    return new.with_address(headers=headers)
