"""Cloaking one request for one origin. Only blocks that this origin has not had yet are looked at."""

import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import quote, unquote

import msgspec

from seamtap.config.privacy import Privacy
from seamtap.errors import UserError
from seamtap.faults import report_fault
from seamtap.pins.conversation import Conversation
from seamtap.pins.layer import Layer, NewBlock
from seamtap.pins.places import make_room, place_of_insertion
from seamtap.privacy.reply import NOTE, Restoring
from seamtap.privacy.text import Place, Text
from seamtap.store.records import Hidden, Step, milliseconds
from seamtap.wire import jsonio
from seamtap.wire.credentials import is_credential
from seamtap.wire.formats import CHATGPT_ACCOUNT
from seamtap.wire.http import Headers, HttpRequest
from seamtap.wire.request import Request
from seamtap.wire.string_maps import STRING_MAPS
from seamtap.wire.strings import StringMap, keep, map_strings
from seamtap.wire.urls import origin_of
from seamtap.wire.view import Block

_PLACES: dict[str, Place] = {"tool_result": "tool_result", "tool": "tool_definition"}
_PROTOCOL_HEADERS = ("content-", "accept", "anthropic-", "openai-", CHATGPT_ACCOUNT, "x-codex-turn-state")


class NotCloakedError(Exception):
    """The message says why, and what to do."""


class _Scope(msgspec.Struct, array_like=True):
    """What the user asked to be hidden when a conversation last went to an origin."""

    hidden: list[str]
    allowed: list[str]
    generation: int = 0


@dataclass(slots=True)
class _Piece:
    """Some JSON to be cloaked."""

    value: Any
    strings: StringMap
    where: str | None  # for the audit trail; None where it was counted in an earlier call
    place: Place = "other"
    key: str | None = None
    texts: list[tuple[str, Place, str | None]] = field(default_factory=list)


def warm_up(privacy: Privacy) -> None:
    def warm() -> None:
        with suppress(Exception):  # the first call tells of it
            from seamtap.privacy.cloaker import cloaker_for

            cloaker_for(privacy).warm()

    threading.Thread(target=warm, name="detectors", daemon=True).start()


class Cloaking:
    """Blocking."""

    def __init__(
        self,
        privacy: Privacy,
        request: HttpRequest,
        conversation: Conversation | None,
        project: str | None = None,
        session: str | None = None,
        is_explained: bool = False,  # an earlier tap has added the note
    ) -> None:
        self._add_note = (lambda prompt, _: prompt) if is_explained else request.endpoint.with_instruction
        self._project, self._session = project, session
        self._privacy, self._request, self._conversation = privacy, request, conversation
        self.layer: Layer | None = None
        self.hidden: list[Hidden] = []
        self.is_widened = False
        self._notices: list[str] = []
        self._around_note: tuple[Request, Request] | None = None
        self._changed_parts: set[int] = set()

    def run(self, steps: list[Step]) -> HttpRequest:
        """Raises NotCloakedError, whatever goes wrong."""
        step, started = Step("cloak", "cloaking", "cloak", "blocked"), time.perf_counter()
        steps.append(step)
        try:
            from seamtap.privacy.cloaker import cloaker_for

            self._cloaker = cloaker_for(self._privacy)
            request = self._cloak()
        except jsonio.UnreadableError as error:
            raise NotCloakedError(f"{error}. To send such a request, start seamtap with --no-cloak.") from None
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

    def restoring(self, sent: HttpRequest) -> Restoring:
        shapes = self.layer.shapes if self.layer else []
        leans_on_state = bool(sent.prompt and sent.prompt.held_state()) or any(shape.is_summary for shape in shapes)
        return Restoring(self._cloaker, self._privacy, sent, leans_on_state)

    def _cloak(self) -> HttpRequest:
        request = self._request
        if not request.endpoint.has_prompt:
            body = _Piece(jsonio.loads(request.plain) if request.body else None, keep("model"), "the body")
            outside = self._outside(is_first=True)
            cloaked, *rest = self._cloak_all([body, *outside])
            request = _with_outside(request, *rest)
            return request if cloaked is body.value else request.with_body(jsonio.dumps(cloaked))
        prompt = request.prompt or Request.parse(request.endpoint.format, request.plain)
        if self._conversation is None:
            prompt.messages()
            raise jsonio.UnreadableError("a hook gave it a path that its body was not sent to")
        layer = self.layer = self._open_layer(self._conversation, prompt)
        is_first = layer.note(b"note") is None
        blocks = [(new, layer.block(new)) for new in layer.new]
        judged = [
            (new, block) for new, block in blocks if block and (block.kind != "thinking" or self._privacy.thinking)
        ]
        fields = [
            _Piece(
                {name: jsonio.loads(raw) for name, raw in each.items()},
                STRING_MAPS[prompt.format.name].fields,
                "a field" if is_first else None,
            )
            for each in (prompt.fields, prompt.outer)
        ]
        note_place = place_of_insertion(prompt, self._add_note(prompt, NOTE))
        pieces = _pieces_of(prompt, judged, note_place)
        inner, outer, headers, query, *nodes = self._cloak_all([*fields, *self._outside(is_first), *pieces])
        for (new, block), node in zip(judged, nodes, strict=True):
            if (node is not block.node or new.written) and layer.pin(new, replace(block, node=node)):
                self._changed_parts.add(new.part)
        for new, unjudged in blocks:
            if unjudged is None:
                layer.pin(new, None)
        prompt = layer.result()
        if inner is not fields[0].value or outer is not fields[1].value:
            prompt = replace(prompt, fields=_raw(inner), outer=_raw(outer))
        layer.set_note(b"note", note := layer.note(b"note") or NOTE.encode())
        noted = self._add_note(prompt, note.decode())
        self._around_note = prompt, noted
        return _with_outside(request, headers, query).with_prompt(noted)

    def _open_layer(self, conversation: Conversation, prompt: Request) -> Layer:
        """Privacy outranks pins: when the user asks for more to be hidden, a new layer begins."""
        origin = origin_of(self._request.target)
        hidden, allowed = self._cloaker.scope(), self._cloaker.allowed()
        scope = _Scope(sorted(hidden), sorted(allowed))
        if noted := conversation.note(key := b"scope %b" % origin.encode()):
            last = msgspec.msgpack.decode(noted, type=_Scope)
            self.is_widened = not (hidden.issubset(last.hidden) and allowed.issuperset(last.allowed))
            scope.generation = last.generation + self.is_widened
        conversation.set_note(key, msgspec.msgpack.encode(scope))
        return conversation.layer(f"cloak {origin} {scope.generation}", prompt, role="cloak")

    def _outside(self, is_first: bool) -> list[_Piece]:
        """The headers and the query, as lists of their values."""
        headers = [value if _is_copied(name) else None for name, value in self._request.headers.items()]
        query = [unquote(value) if _is_copied(unquote(name)) else None for name, _, value in _parameters(self._request)]
        return [
            _Piece(headers, None, "a header" if is_first else None, key="header"),
            _Piece(query, None, "the query", key="query"),
        ]

    def _cloak_all(self, pieces: list[_Piece]) -> list[Any]:
        """All at once, so that a value is known wherever it stands, though only one place gives it away."""
        for piece in pieces:
            _collect(piece)
        texts = list(dict.fromkeys(text for piece in pieces for text in piece.texts))
        cloaked = self._cloaker.cloak([Text(*text) for text in texts], self._project, self._session)
        self._notices += cloaked.notices
        changed = {text: new for text, new in zip(texts, cloaked.texts, strict=True) if new != text[0]}
        counts = dict(zip(texts, cloaked.hidden, strict=True))
        values = []
        for piece in pieces:
            if hits := [text for text in piece.texts if text in changed]:
                if self._privacy.audit and piece.where:
                    kinds = sum((counts[text] for text in hits), Counter[str]())
                    self.hidden += [Hidden(kind, count, piece.where) for kind, count in kinds.items()]
                values.append(_changed(piece, changed))
            else:
                values.append(piece.value)
        return values


def _pieces_of(prompt: Request, blocks: list[tuple[NewBlock, Block]], note_place: int | None) -> list[_Piece]:
    pieces, heads = [], sum(not each.listed for each in prompt.parts[: len(prompt.format.head_fields)])
    for new, block in blocks:
        part, index = prompt.parts[new.part], new.part - heads + (note_place is not None and new.part >= note_place)
        where = f"{part.field}[{index}] {block.kind.replace('_', ' ')}" if part.listed else part.field
        pieces.append(
            _Piece(block.node, STRING_MAPS[prompt.format.name].block(block), where, _PLACES.get(block.kind, "other"))
        )
    return pieces


def _collect(piece: _Piece) -> None:
    def note(text: str, key: str | None) -> str:
        if text:
            piece.texts.append((text, piece.place, key))
        return text

    map_strings(piece.value, note, piece.strings, piece.key)


def _changed(piece: _Piece, changed: dict[tuple[str, Place, str | None], str]) -> Any:
    return map_strings(
        piece.value, lambda text, key: changed.get((text, piece.place, key), text), piece.strings, piece.key
    )


def _raw(fields: jsonio.Json) -> dict[str, jsonio.Raw]:
    return {name: jsonio.dumps(value) for name, value in fields.items()}


def _is_copied(name: str) -> bool:
    """Whether a header or parameter may hold something of the user's that the provider has no need of."""
    return not is_credential(name) and not name.lower().startswith(_PROTOCOL_HEADERS)


def _parameters(request: HttpRequest) -> list[tuple[str, str, str]]:
    query = request.path.partition("?")[2]
    return [each.partition("=") for each in query.split("&")] if query else []


def _with_outside(request: HttpRequest, headers: list[str | None], query: list[str | None]) -> HttpRequest:
    """With the values that `_outside` gave, after cloaking."""
    pairs = zip(request.headers.items(), headers, strict=True)
    parameters = [
        f"{name}{equals}{old if new in (None, unquote(old)) else quote(new or '', safe='')}"
        for (name, equals, old), new in zip(_parameters(request), query, strict=True)
    ]
    path = f"{request.path.partition('?')[0]}?{'&'.join(parameters)}" if parameters else request.path
    return request.readdressed(path=path, headers=Headers((name, new or old) for (name, old), new in pairs))
