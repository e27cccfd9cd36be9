"""Reads and writes replies in Gemini's format, plain or wrapped for Code Assist."""

from collections.abc import Iterator

from msgspec.structs import replace

from seamtap.translate.formats import base
from seamtap.translate.formats.base import Delta, Problem, Stop, present
from seamtap.translate.neutral import Call, Opaque, Said, Text, Tool
from seamtap.translate.tools import as_input
from seamtap.wire.formats.common import new_id
from seamtap.wire.formats.gemini import NO_SIGNATURE
from seamtap.wire.jsonio import Json, as_object, as_objects, as_text
from seamtap.wire.model import Failure, Usage
from seamtap.wire.sse import Event

_STOPS = {"stop": "STOP", "calls": "STOP", "length": "MAX_TOKENS", "refusal": "SAFETY"}
# These are the model's slips and no refusal, so another try may succeed.
_SLIPS = ("MALFORMED_FUNCTION_CALL", "UNEXPECTED_TOOL_CALL", "TOO_MANY_TOOL_CALLS", "MALFORMED_RESPONSE", "OTHER")
_STATUSES = {401: "UNAUTHENTICATED", 404: "NOT_FOUND"}


class GeminiReplies(base.Replies):
    def deltas(self, data: Json) -> Iterator[Delta]:
        return (Delta(as_text(part.get("text")), bool(part.get("thought"))) for part in _parts(data))

    def said(self, body: Json) -> list[Said]:
        said: list[Said] = []
        for part in _parts(body):
            extra = present(thoughtSignature=part.get("thoughtSignature"))
            if call := as_object(part.get("functionCall")):
                name, input = as_text(call.get("name")), as_input(call.get("args"))
                said.append(Call(as_text(call.get("id")), name, input, extra=extra))
            elif part.get("thought"):
                said += [Opaque(part)] if extra else []  # an unsigned thought is only a summary for the user
            elif "text" in part:
                said += [Text(as_text(part["text"]), extra)] if part["text"] or extra else []
            else:
                said.append(Text(base.LOST_FILE) if "inlineData" in part else Opaque(part))
        return said

    def failure(self, body: Json) -> Failure | None:
        reason = _candidate(body).get("finishReason")
        return Failure(f"The reply ended with {reason}.", 502) if reason in _SLIPS else None


def _candidate(data: Json) -> Json:
    return next(iter(as_objects(data.get("candidates"))), {})


def _parts(data: Json) -> list[Json]:
    return as_objects(as_object(_candidate(data).get("content")).get("parts"))


class GeminiWriter(base.ReplyWriter):
    _id: str

    def start(self) -> list[Event]:
        self._id = new_id("")
        return []

    def text(self, text: str) -> list[Event]:
        return [self._chunk([{"text": text}])]

    def reasoning(self, text: str) -> list[Event]:
        return [self._chunk([{"text": text, "thought": True}])] if self.settings.show_reasoning else []

    def end(self, calls: list[tuple[Call, Tool]], stop: Stop, usage: Usage) -> list[Event]:
        parts: list[Json] = [{"functionCall": {"id": c.id, "name": tool.name, "args": c.input}} for c, tool in calls]
        if parts:  # so that Gemini takes the step if the session goes on there
            parts[0]["thoughtSignature"] = NO_SIGNATURE
        usage = replace(usage, input=(usage.input or 0) + usage.cache_write, cache_write=0)
        body = self.format.compose(self.model, "", [], usage)
        counts = body.get("response", body)["usageMetadata"]
        return [self._chunk(parts or [{"text": ""}], _STOPS[stop], counts)]

    def error_body(self, problem: Problem) -> Json:
        failure = problem.failure
        error = super().error_body(problem)["error"] | present(status=_STATUSES.get(failure.status))
        if failure.wait is not None:
            error["details"] = [
                {"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": f"{failure.wait:g}s"}
            ]
        return {"error": error}

    def _chunk(self, parts: list[Json], finish_reason: str | None = None, counts: Json | None = None) -> Event:
        candidate = present(content={"role": "model", "parts": parts}, finishReason=finish_reason, index=0)
        chunk = present(candidates=[candidate], usageMetadata=counts, modelVersion=self.model, responseId=self._id)
        return Event.of({"response": chunk} if self.format.wrapper else chunk)
