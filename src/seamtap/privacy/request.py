"""Cloaking one request for one origin. Only blocks that this origin has not had yet are looked at."""

import re
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import msgspec

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.pins.apply import NewBlock, PinPass
from seamtap.pins.calls import calls_of
from seamtap.pins.conversation import Conversation
from seamtap.pins.step_positions import make_room, place_of_insertion
from seamtap.privacy.placeholders import EXAMPLE, placeholders_in
from seamtap.privacy.reply import Restoring
from seamtap.privacy.sent_request import SentRequest
from seamtap.privacy.text import Place, Text
from seamtap.store.database import BusyError
from seamtap.store.records import Hidden, Step, milliseconds
from seamtap.wire import jsonio
from seamtap.wire.format import Format
from seamtap.wire.harness.tool_actions import source_of
from seamtap.wire.http.messages import HttpRequest
from seamtap.wire.http.restorable import why_unrestorable
from seamtap.wire.http.url_and_headers import items_of, with_items
from seamtap.wire.model import Block
from seamtap.wire.prompt.attachments import file_name
from seamtap.wire.prompt.prompt import Prompt
from seamtap.wire.prompt.strings import KEEP, StringMap, map_strings
from seamtap.wire.string_maps import STRING_MAPS
from seamtap.wire.string_maps.side_requests import body_strings

_SPLITTING = "Punctuation between placeholders is part of the value: quote or escape it as the place requires."
NOTE = (
    f"Some private values in this conversation were replaced by placeholders such as {EXAMPLE}. Where you mean such "
    "a value, copy its placeholder exactly, in text and in tool calls alike. It becomes the real value again before "
    f"the user or a tool sees it, so files and commands work as they are. {_SPLITTING} A placeholder is as private as "
    "its value: keep it out of example files, documentation, commit messages and anything else that is published."
)
_BESIDE_SPLIT = re.compile(r"[/+](?:PII_|(?<=\d{12}.))")
_PLACES: dict[str, Place] = {"tool_result": "tool_result", "tool": "tool_definition"}
_OUTSIDE_PLACES = {"path": "the path", "query": "the query", "header": "a header"}


class NotCloakedError(Exception):
    """The message says why, and what to do."""


class _Policy(msgspec.Struct, array_like=True):
    """What the user asked to be hidden when a conversation last went to an origin."""

    hidden: list[str]
    allowed: list[str]
    generation: int = 0


@dataclass(slots=True)
class _JsonValue:
    """Some JSON to be cloaked."""

    value: Any
    strings: StringMap
    where: str | None  # for the audit trail; None where it was counted in an earlier call
    place: Place = "other"
    key: str | None = None
    source: str | None = None
    texts: list[Text] = field(default_factory=list)

    def mapped(self, change: Callable[[Text], str]) -> Any:
        return map_strings(
            self.value,
            lambda value, key: change(Text(value, self.place, key, self.source)),
            self.strings,
            self.key,
            lambda name, key: change(Text(name, "setting", key)),
        )

    def collect(self, text: Text) -> str:
        if text.value:
            self.texts.append(text)
        return text.value


def warm_up(privacy: Privacy) -> None:
    def warm() -> None:
        with suppress(Exception):  # the first call reports it
            from seamtap.privacy.cloaker import cloaker_for

            cloaker_for(privacy).warm()

    # No daemon: Python aborts the process if it has to end a thread inside RE2 or Kingfisher.
    threading.Thread(target=warm, name="detectors", daemon=False).start()


class Cloaking:
    """Cloaks one attempt's request. Its methods block."""

    def __init__(
        self,
        privacy: Privacy,
        request: HttpRequest,
        origin: str,
        conversation: Conversation | None,
        project: str | None = None,
        session: str | None = None,
        is_explained: bool = False,  # an earlier tap has added the note
    ) -> None:
        self._add_note = (lambda prompt, _: prompt) if is_explained else request.endpoint.with_instruction
        self._origin, self._project, self._session = origin, project, session
        self._privacy, self._request, self._conversation = privacy, request, conversation
        self.layer: PinPass | None = None
        self.hidden: list[Hidden] = []
        self.is_widened = False
        self._notices: list[str] = []
        self._around_note: tuple[Prompt, Prompt] | None = None
        self._changed_parts: set[int] = set()

    def run(self, steps: list[Step]) -> HttpRequest:
        """Returns the cloaked request. Raises BusyError if a retry may work, and else NotCloakedError."""
        step, started = Step("cloak", "cloaking", "cloak", "blocked"), time.perf_counter()
        steps.append(step)
        try:
            from seamtap.privacy.cloaker import cloaker_for

            self._cloaker = cloaker_for(self._privacy)
            request = self._cloak()
        except jsonio.UnreadableError as error:
            raise NotCloakedError(f"{error}. To send such a request, start seamtap with --no-cloak.") from None
        except BusyError:
            step.result = "failed"
            raise
        except UserError as error:
            raise NotCloakedError(str(error)) from None
        except Exception as error:
            raise NotCloakedError(f"seamtap failed with {report_fault(error)}") from None
        finally:
            step.duration_ms = milliseconds(time.perf_counter() - started)
        step.result, step.parts = "changed" if self._changed_parts else "unchanged", sorted(self._changed_parts)
        step.detail = " ".join(self._notices) or None
        if self._around_note:
            is_first_try = sum(each.stage == "cloak" for each in steps) == 1
            make_room(steps if is_first_try else [step], *self._around_note)
        return request

    def restoring(self, sent: HttpRequest, reply_format: Format) -> Restoring:
        on_restore = partial(self._cloaker.mark_restored, project=self._project, session=self._session)
        return Restoring(self._cloaker, self._privacy, SentRequest(sent, self.layer), reply_format, on_restore)

    def _cloak(self) -> HttpRequest:
        request = self._request
        if reason := why_unrestorable(request):
            raise jsonio.UnreadableError(reason)
        if not request.endpoint.has_prompt:
            strings = body_strings(request.path.partition("?")[0])
            body = _JsonValue(jsonio.loads(request.plain) if request.body else None, strings, "the body")
            cloaked, *outside = self._cloak_all([body, *self._outside(is_first=True)])
            request = with_items(request, outside)
            return request if cloaked is body.value else request.with_body(jsonio.dumps(cloaked))
        prompt = request.prompt or Prompt.parse(request.endpoint.format, request.plain)
        if self._conversation is None:
            prompt.messages()
            raise jsonio.UnreadableError("a hook gave it a path that its body was not sent to")
        layer = self.layer = self._open_layer(self._conversation, prompt)
        is_first = layer.note(b"note") is None
        blocks = [(new, layer.block(new)) for new in layer.new]
        to_cloak = [
            (new, block) for new, block in blocks if block and (block.kind != "thinking" or self._privacy.thinking)
        ]
        fields = [
            _JsonValue(
                {name: jsonio.loads(raw) for name, raw in each.items()},
                STRING_MAPS[prompt.format.name].fields,
                "a field" if is_first else None,
            )
            for each in (prompt.fields, prompt.outer)
        ]
        note_place = place_of_insertion(prompt, self._add_note(prompt, NOTE))
        pieces = _pieces_of(prompt, to_cloak, note_place, layer)
        inner, outer, *rest = self._cloak_all([*fields, *pieces, *self._outside(is_first)])
        nodes, outside = rest[: len(pieces)], rest[len(pieces) :]
        for (new, block), node in zip(to_cloak, nodes, strict=True):
            if (node is not block.node or new.written) and layer.pin(new, replace(block, node=node)):
                self._changed_parts.add(new.part)
        for new, opened in blocks:
            if opened is None:
                layer.pin(new, None)
        prompt = layer.result()
        if inner is not fields[0].value or outer is not fields[1].value:
            prompt = replace(prompt, fields=_raw(inner), outer=_raw(outer))
        layer.set_note(b"note", note := layer.note(b"note") or NOTE.encode())
        noted = self._add_note(prompt, note.decode())
        self._around_note = prompt, noted
        return with_items(request, outside).with_prompt(noted)

    def _open_layer(self, conversation: Conversation, prompt: Prompt) -> PinPass:
        """Opens the pins for this origin. When the user asks for more to be hidden, it starts new ones."""
        origin = self._origin
        hidden, allowed = self._cloaker.hidden_ids(), self._cloaker.allowed_ids
        policy = _Policy(sorted(hidden), sorted(allowed))
        if noted := conversation.note(key := b"scope %b" % origin.encode()):
            last = msgspec.msgpack.decode(noted, type=_Policy)
            self.is_widened = not (hidden.issubset(last.hidden) and allowed.issuperset(last.allowed))
            policy.generation = last.generation + self.is_widened
        conversation.set_note(key, msgspec.msgpack.encode(policy))
        return conversation.begin_pass(f"cloak {origin} {policy.generation}", prompt, role="cloak")

    def _outside(self, is_first: bool) -> list[_JsonValue]:
        """Returns the path, the query and the headers. Most headers come again with each call, so count once."""
        return [
            _JsonValue(text, strings, _OUTSIDE_PLACES[key] if is_first or key != "header" else None, key=key)
            for text, strings, key in items_of(self._request)
        ]

    def _cloak_all(self, pieces: list[_JsonValue]) -> list[Any]:
        """Cloaks the pieces together, so that a value detected in one is hidden in all."""
        for piece in pieces:
            if piece.strings is not KEEP:
                piece.mapped(piece.collect)
        texts = list(dict.fromkeys(text for piece in pieces for text in piece.texts))
        cloaked = self._cloaker.cloak(texts, self._project, self._session)
        self._notices += cloaked.notices
        changed = {text: new for text, new in zip(texts, cloaked.texts, strict=True) if new != text.value}
        changed = self._with_earlier_placeholders(changed)
        counts = dict(zip(texts, cloaked.hidden, strict=True))
        values = []
        for piece in pieces:
            if hits := [text for text in piece.texts if text in changed]:
                if self._privacy.audit and piece.where:
                    kinds = sum((counts[text] for text in hits), Counter[str]())
                    self.hidden += [Hidden(kind, count, piece.where) for kind, count in kinds.items()]
                values.append(piece.mapped(lambda text: changed.get(text, text.value)))
            else:
                values.append(piece.value)
        return values

    def _with_earlier_placeholders(self, changed: dict[Text, str]) -> dict[Text, str]:
        """Keeps one placeholder per value in a conversation from before values were split at `/` and `+`."""
        if not (changed and self.layer) or _SPLITTING.encode() in (self.layer.note(b"note") or NOTE.encode()):
            return changed
        if not any(_BESIDE_SPLIT.search(new) for new in changed.values()):
            return changed
        originals = {name: self._cloaker.original(name) for name in placeholders_in(self.layer.result().encode())}
        whole = {name: each.value for name, each in originals.items() if each and {"/", "+"} & set(each.value)}
        split = self._cloaker.cloak([Text(value) for value in whole.values()], self._project, self._session).texts
        for name, pieces in sorted(zip(whole, split, strict=True), key=lambda pair: (-len(pair[1]), pair[0])):
            if pieces != whole[name]:
                changed = {text: new.replace(pieces, name) for text, new in changed.items()}
        return changed


def _pieces_of(
    prompt: Prompt, blocks: list[tuple[NewBlock, Block]], note_place: int | None, layer: PinPass
) -> list[_JsonValue]:
    pieces, heads = [], sum(not each.listed for each in prompt.parts[: len(prompt.format.head_fields)])
    strings_of = STRING_MAPS[prompt.format.name].block
    calls = calls_of(layer, [(new.part, new.position) for new, block in blocks if block.kind == "tool_result"])
    for new, block in blocks:
        call = block if block.kind == "tool_call" else calls.get((new.part, new.position))
        source = source_of(call) if call else file_name(block.node) if block.kind == "media" else None
        part, index = prompt.parts[new.part], new.part - heads + (note_place is not None and new.part >= note_place)
        where = f"{part.field}[{index}] {block.kind.replace('_', ' ')}" if part.listed else part.field
        pieces.append(_JsonValue(block.node, strings_of(block), where, _PLACES.get(block.kind, "other"), source=source))
    return pieces


def _raw(fields: jsonio.Json) -> dict[str, jsonio.Raw]:
    return {name: jsonio.dumps(value) for name, value in fields.items()}
