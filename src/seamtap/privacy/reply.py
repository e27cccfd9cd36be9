"""Restoring one reply: its text as it streams, and its tool calls once they are whole."""

import time
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING, Literal

from seamtap.config.privacy import Privacy
from seamtap.store.records import Step, milliseconds
from seamtap.wire.blocks import edit_reply
from seamtap.wire.http import HttpRequest
from seamtap.wire.jsonio import Json
from seamtap.wire.live_text import TextFilter
from seamtap.wire.strings import map_strings
from seamtap.wire.view import Block

if TYPE_CHECKING:
    from seamtap.privacy.cloaker import Cloaker

_EXAMPLE = "PII_SECRET_204719385560"
NOTE = (
    f"Some private values in this conversation were replaced by placeholders such as {_EXAMPLE}. Where you mean such "
    "a value, copy its placeholder exactly, in text and in tool calls alike. It becomes the real value again before "
    "the user or a tool sees it, so files and commands work as they are, and a placeholder is as private as its value: "
    "do not publish one."
)


class Restoring:
    def __init__(self, cloaker: "Cloaker", privacy: Privacy, sent: HttpRequest, leans_on_state: bool) -> None:
        from seamtap.privacy.placeholders import placeholders_in
        from seamtap.privacy.restore import Restorer

        self._privacy = privacy
        self._format = sent.endpoint.format
        self._restorer = Restorer(cloaker, None if leans_on_state else lambda: placeholders_in(sent.plain) - {_EXAMPLE})
        self._dropped: list[str] = []

    def text_filter(self, kind: str) -> TextFilter | None:
        return self._restorer.stream() if kind == "text" or self._privacy.thinking else None

    def reply(self, body: Json, steps: list[Step]) -> Json:
        started, before = time.perf_counter(), self._restorer.restored
        restored = edit_reply(self._format, body, self._block)
        for reason in self._dropped:
            restored = self._format.with_note(restored, f"seamtap: {reason}")
        result: Literal["blocked", "unchanged", "changed"]
        result = "blocked" if self._dropped else "unchanged" if restored is body else "changed"
        detail = " ".join(self._dropped) or f"{self._restorer.restored - before} restored"
        steps.append(
            Step("restore", "cloaking", "restore", result, milliseconds(time.perf_counter() - started), detail)
        )
        return restored

    def _block(self, block: Block) -> Block | None:
        if block.kind == "tool_call":
            return self._call(block)
        if block.kind == "text" or (block.kind == "thinking" and self._privacy.thinking and not block.signed):
            text = self._restorer.restore(block.text)
            return block if text == block.text else self._format.with_text(block, text)
        return block

    def _call(self, block: Block) -> Block | None:
        name = self._restorer.restore(block.name or "")
        unknown: list[str] = []

        def restore(text: str, _: str | None) -> str:
            unknown.extend(self._restorer.unrestorable(text))
            return self._restorer.restore(text)

        keeps_them = any(fnmatchcase(name, glob) for glob in self._privacy.never_restore_in)
        given = block.input if keeps_them else map_strings(block.input, restore)
        if unknown:
            self._dropped.append(
                f"the call to {name} was dropped, since {unknown[0]} in it stands for no value and could overwrite a "
                "real one. Make the call again, with each placeholder copied exactly."
            )
            return None
        return block if given is block.input and name == block.name else self._format.with_call(block, name, given)
