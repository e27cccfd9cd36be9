"""Translates a provider's stream for the harness.

Text and reasoning pass at once. Tool calls pass whole, when the reply has ended: providers interleave them, a free-text
call has to be unwrapped, and a call from a stream that then breaks must never run.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from msgspec.structs import replace

from seamtap.translate import saved
from seamtap.translate.formats import CODECS
from seamtap.translate.formats.base import LOST_FILE, Delta, Problem, ReplyWriter, Stop
from seamtap.translate.formats.responses_replies import ResponsesWriter
from seamtap.translate.neutral import Call, Said, Text
from seamtap.translate.rebuild import Rebuilt
from seamtap.translate.saved import ReasoningStore
from seamtap.translate.target import Target
from seamtap.translate.tools import BROKEN_ARGUMENT, is_safe_id
from seamtap.wire.formats.common import new_id
from seamtap.wire.jsonio import Json, json_text
from seamtap.wire.model import Failure, Reply, Usage
from seamtap.wire.prompt.token_estimate import estimate_tokens
from seamtap.wire.sse import Event

_QUIET_EVENTS = 25  # of the provider's that give the harness nothing, before it gets a keep-alive
_ID_LENGTHS = (9, 40)  # a shorter id is a counter, which will come again; a longer one is refused by Chat
_STOPS: dict[str | None, Stop] = {"length": "length", "aborted": "length", "error": "refusal"}


class StreamTranslator:
    """Takes each event of one reply in `feed`, and then `close`."""

    def __init__(
        self,
        rebuilt: Rebuilt,
        target: Target,
        store: ReasoningStore,
        writer: ReplyWriter,
        as_problem: Callable[[Failure], Problem],
        estimate: Callable[[], int],
    ) -> None:
        self.problem: Problem | None = None  # why the reply failed, once it has
        self._rebuilt, self._target, self._store, self._writer = rebuilt, target, store, writer
        self._as_problem, self._estimate = as_problem, estimate
        self._reader = CODECS[target.format.name].reply_reader(target.format)
        self._events: list[Event] = []
        self._heard: list[str] = []  # the provider's text
        self._shown: list[str] = []  # the same, with the gaps between its messages
        self._half_characters = {False: "", True: ""}
        self._message: int | None = None
        self._quiet = 0
        self._has_started = self._has_words = self._is_whole = self.has_ended = False

    def feed(self, event: Event) -> list[Event]:
        if self.has_ended:
            return []
        format = self._target.format
        events = self._start()
        if failure := format.failure_in(event):
            return events + self._fail(failure)
        self._events.append(event)
        self._is_whole |= format.is_final(event)
        for delta in self._reader.deltas(event.data):
            events += self._show(delta)
        if format.is_last(event):
            return events + self.close()
        self._quiet = 0 if events else self._quiet + 1
        is_ping = not event.data or event.data.get("type") in ("ping", "keepalive")
        return events or (self.keep_alive() if is_ping or self._quiet >= _QUIET_EVENTS else [])

    def keep_alive(self) -> list[Event]:
        """Gives what to send while the provider is silent."""
        self._quiet = 0
        return [] if self.has_ended else [*self._start(), self._writer.keep_alive()]

    def close(self) -> list[Event]:
        """Ends the harness's stream: with an error, if the provider's was cut short."""
        if self.has_ended:
            return []
        if not self._is_whole:
            return self._start() + self._fail(Failure("The stream ended before the reply was complete.", 502))
        return self.finish(self._target.format.assemble(self._events))

    def finish(self, body: Json) -> list[Event]:
        """Ends the harness's stream with all of the provider's whole reply that it does not have yet."""
        events = self._start()
        if failure := self._target.format.failure(body) or self._reader.failure(body):
            return events + self._fail(failure)
        reply, said = self._target.format.reply(body), self._reader.said(body)
        if not self._events:
            thoughts = "\n\n".join(block.text for block in reply.blocks if block.kind == "thinking" and block.text)
            events += self._show(Delta(thoughts, is_reasoning=True))
        for delta in self._unheard(said, body):
            events += self._show(delta)
        usage, text = self._usage(reply), "".join(self._shown)
        if self._rebuilt.compacts and isinstance(self._writer, ResponsesWriter):
            if not text.strip() or reply.stop_reason in _STOPS:
                return events + self._fail(Failure("The model wrote no whole summary, so nothing was compacted.", 502))
            self.has_ended = True
            return events + self._writer.compacted(text, usage)
        self.has_ended = True
        said = self._with_harness_ids(said, is_cut=reply.stop_reason in _STOPS)
        calls = [(each, self._rebuilt.toolbox.tool_named(each.name)) for each in said if isinstance(each, Call)]
        if calls or text.strip():
            saved.save(self._store, saved.key_prefix(self._target), self._rebuilt.place, said, text)
        return events + self._writer.end(calls, _STOPS.get(reply.stop_reason, "calls" if calls else "stop"), usage)

    def _start(self) -> list[Event]:
        had_started, self._has_started = self._has_started, True
        return [] if had_started else self._writer.start()

    def _fail(self, failure: Failure) -> list[Event]:
        self.has_ended, self.problem = True, self._as_problem(failure)
        return self._writer.fail(self.problem)

    def _show(self, delta: Delta) -> list[Event]:
        if not delta.text:
            return []
        # Half an emoji waits for its other half, since Codex cannot parse one alone.
        text = self._half_characters[delta.is_reasoning] + delta.text
        half = self._half_characters[delta.is_reasoning] = text[-1] if "\ud800" <= text[-1] <= "\udbff" else ""
        text = text.removesuffix(half).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not text or delta.is_reasoning:
            return self._writer.reasoning(text) if text else []
        self._heard.append(text)
        self._shown.append(text if self._message in (None, delta.message) else f"\n\n{text}")
        self._message = delta.message
        if self._rebuilt.compacts:
            return []
        # Blank text alone, as many models put before a call, would make a block that Anthropic refuses in a history.
        start = len(self._shown) - 1
        if not self._has_words:
            if text.isspace():
                return []
            start, self._has_words = 0, True
        return self._writer.text("".join(self._shown[start:]))

    def _unheard(self, said: list[Said], body: Json) -> Iterator[Delta]:
        """Finds the text that came in no delta."""
        if not self._events:  # the deltas of a stream know where one message ends and the next begins
            for event in self._target.format.stream(body):
                yield from (each for each in self._reader.deltas(event.data) if not each.is_reasoning)
        texts = [each.text for each in said if isinstance(each, Text)]
        whole, heard = "".join(text for text in texts if text != LOST_FILE), "".join(self._heard)
        if whole.startswith(heard):
            yield Delta(whole[len(heard) :], message=self._message or 0)
        if LOST_FILE in texts:
            yield Delta(LOST_FILE, message=-1)
        if self._rebuilt.searches and (urls := dict.fromkeys(_sources(body))):
            yield Delta("Sources:\n" + "\n".join(f"- {url}" for url in urls), message=-2)

    def _with_harness_ids(self, said: list[Said], is_cut: bool) -> list[Said]:
        """Keeps the provider's id of a call where every vendor would take it, and makes one where not."""
        taken = {call_id for read in self._rebuilt.reads for call_id in read.call_ids}
        shortest, longest = _ID_LENGTHS
        result: list[Said] = []
        for each in said:
            if isinstance(each, Call):
                if is_cut and (BROKEN_ARGUMENT in each.input or not each.input):
                    continue  # the limit fell in the middle of it
                is_good = len(each.id) >= shortest and is_safe_id(each.id, longest) and each.id not in taken
                each = replace(each, id=each.id if is_good else new_id("call_"), own_id=each.id)
                if each.arguments is None and self._rebuilt.toolbox.tool_named(each.name).kind == "text":
                    each = replace(each, arguments=json_text(each.input))
                taken.add(each.id)
            result.append(each)
        return result

    def _usage(self, reply: Reply) -> Usage:
        """Harnesses compact by these counts, so none may be missing, or be the sum of several runs of the model."""
        usage = reply.usage or Usage()
        usage = next((step for step in reversed(usage.steps) if step.model in (None, reply.model)), usage)
        if not (usage.input or usage.cache_read or usage.cache_write):
            usage = replace(usage, input=self._estimate())
        return replace(
            usage, input=usage.input or 0, output=usage.output or round(sum(map(estimate_tokens, reply.blocks)))
        )


def _sources(value: Any) -> Iterator[str]:
    """Finds the pages that a reply cites or found, wherever its format keeps them."""
    for key, each in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if key in ("url", "uri") and isinstance(each, str) and re.fullmatch(r"https?://\S+", each):
            yield each
        else:
            yield from _sources(each)
