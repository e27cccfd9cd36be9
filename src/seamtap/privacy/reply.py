"""Restoring one reply: its text as it streams, and its tool calls once they are whole."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Literal

from seamtap.config.privacy import Privacy
from seamtap.store.records import Step, milliseconds
from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.harness.tool_actions import strings_in
from seamtap.wire.http.restorable import may_return_placeholders
from seamtap.wire.jsonio import Json
from seamtap.wire.model import Block
from seamtap.wire.prompt.blocks import edit_reply
from seamtap.wire.prompt.strings import map_strings
from seamtap.wire.stream.live_text import TextFilter

if TYPE_CHECKING:
    from seamtap.privacy.cloaker import Cloaker
    from seamtap.privacy.sent_request import SentRequest


class Restoring:
    def __init__(
        self,
        cloaker: "Cloaker",
        privacy: Privacy,
        sent: "SentRequest",
        format: Format,
        on_restore: Callable[[set[str]], None],
    ) -> None:
        from seamtap.privacy.destinations import Destinations
        from seamtap.privacy.restore import Restorer

        self._privacy = privacy
        self._format = format
        self.reads_side_reply = may_return_placeholders(sent.request)
        sent_only = not (self.reads_side_reply or sent.uses_provider_state())
        self._restorer = Restorer(cloaker, sent.placeholders, sent_only=sent_only, on_restore=on_restore)
        self._destinations = Destinations(privacy, sent.description_of, partial(_file_holds, cloaker, sent))
        self._dropped: list[str] = []
        self._places: list[str] = []

    def text_filter(self, kind: str) -> TextFilter | None:
        return self._restorer.stream() if kind == "text" or self._privacy.thinking else None

    def reply(self, body: Json, steps: list[Step]) -> Json:
        started, before = time.perf_counter(), self._restorer.restored
        restored = edit_reply(self._format, body, self._block)
        for reason in self._dropped:
            restored = self._format.with_note(restored, f"seamtap: {reason}")
        steps.append(self._step(started, before, is_changed=restored is not body))
        return restored

    def side_reply(self, data: bytes, steps: list[Step]) -> bytes:
        """Restores JSON, JSON Lines or plain text, such as a batch's results. Raises UnicodeError for other data."""
        started = time.perf_counter()
        if not self._restorer.kinds_in(data.decode("latin-1")):
            return data
        if "\0" in (text := data.decode()):
            raise UnicodeError
        restored = self._in_json(text) or "\n".join(
            self._in_json(line) or self._restorer.restore(line) for line in text.split("\n")
        )
        steps.append(self._step(started, 0, is_changed=True))
        return restored.encode(errors="backslashreplace")

    def _in_json(self, text: str) -> str | None:
        with suppress(jsonio.UnreadableError):
            value = jsonio.loads(text.encode())
            restored = map_strings(value, lambda each, _: self._restorer.restore(each))
            return text if restored is value else jsonio.dumps(restored).decode()
        return None

    def _step(self, started: float, before: int, *, is_changed: bool) -> Step:
        result: Literal["blocked", "unchanged", "changed"]
        result = "blocked" if self._dropped else "changed" if is_changed else "unchanged"
        detail = " ".join(self._dropped) or f"{self._restorer.restored - before} restored"
        step = Step("restore", "cloaking", "restore", result, milliseconds(time.perf_counter() - started), detail)
        step.restored_in = list(dict.fromkeys(self._places))
        return step

    def _block(self, block: Block) -> Block | None:
        if block.kind == "tool_call":
            return self._call(block)
        if block.kind == "text" or (block.kind == "thinking" and self._privacy.thinking and not block.signed):
            text = self._restorer.restore(block.text)
            return block if text == block.text else self._format.with_text(block, text)
        return block

    def _call(self, block: Block) -> Block | None:
        name = self._restorer.restore(block.name or "")
        text = "\n".join(each for _, each in strings_in(block.input))
        kinds, garbled = self._restorer.kinds_in(text), self._restorer.garbled(text)
        given = block.input
        if kinds or garbled:
            verdict = self._destinations.judge(replace(block, name=name), kinds, garbled)
            if verdict.refusal:
                self._dropped.append(f"the call to {block.name} was dropped, since {verdict.refusal}")
                return None
            # A tool's name may hold a term, which the record must not.
            self._places += [place.replace(name, block.name or "") for place in verdict.places]
            given = map_strings(given, lambda each, _: self._restorer.restore(each, verdict.kept))
        return block if given is block.input and name == block.name else self._format.with_call(block, name, given)


def _file_holds(cloaker: "Cloaker", sent: "SentRequest", path: str, placeholder: str) -> bool:
    """Not a method, since that would make a cycle which keeps each request in memory until a full collection."""
    original = cloaker.original(placeholder)
    return bool(original and any(original.value in text for text in sent.readings_of(path)))
