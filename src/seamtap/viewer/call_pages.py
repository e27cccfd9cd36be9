"""One call, from each side, and the difference between two."""

import re
from itertools import groupby
from typing import Any

from seamtap.errors import UserError
from seamtap.privacy.placeholders import placeholders_in
from seamtap.report import diff as diffs
from seamtap.report import sessions
from seamtap.report.calls import reply_blocks
from seamtap.report.context import context, section_totals
from seamtap.report.misses import miss_of
from seamtap.report.navigation import neighbours
from seamtap.report.new_content import StoredPrompt, changed_format, new_pieces
from seamtap.report.pieces import Piece
from seamtap.report.translated import comparable, counts_in_harness_form, delivered_blocks, translation_changes
from seamtap.store.reader import CallReader, StoredBodies
from seamtap.store.records import CallRow
from seamtap.viewer.blocks import arrange, arrange_reply
from seamtap.viewer.curl import curl_command, with_body
from seamtap.viewer.pages import Answer, Query, page
from seamtap.viewer.timeline import is_main, recent_cause

_BODIES = {
    "request": "Request",
    "response": "Reply",
    "original": "Request, as the harness sent it",
    "delivered": "Reply, as the harness got it",
}
_PARTS = 30
_PRUNED = "the request and the reply are no longer stored; `retention` in the config sets how long they are."


def call(reader: CallReader, query: Query) -> Answer:
    row, tab = reader.find_call(query.text("id") or "last"), query.choice("tab", _TABS)
    exchange, miss = reader.exchange(row), miss_of(reader, row)
    return page(
        f"call_{tab}" if exchange else "call",
        call=row,
        exchange=exchange,
        tabs={name: title for name, (title, _) in _TABS.items()},
        tab=tab,
        within=row.session,
        miss=miss,
        cause=recent_cause(reader, miss) if miss else None,
        session=sessions.session(reader, row.session),
        neighbours=neighbours(reader, row),
        **(_TABS[tab][1](reader, query, row) if exchange else {}),
    )


def body(reader: CallReader, query: Query) -> Answer:
    """Serves a body exactly as stored, and always as plain text."""
    bodies, which = _bodies(reader, reader.find_call(query.text("id") or "last")), query.choice("of", _BODIES)
    found = getattr(bodies, which) or b""
    return Answer(found if isinstance(found, bytes) else found.encode())


def curl(reader: CallReader, query: Query) -> Answer:
    row = reader.find_call(query.text("id") or "last")
    bodies = _bodies(reader, row)
    command = curl_command(row, bodies.exchange, bool(request := bodies.request))
    return Answer(((request and with_body(command, request)) or command).encode())


def _bodies(reader: CallReader, row: CallRow) -> StoredBodies:
    if (bodies := reader.bodies(row)) is None:
        raise UserError(_PRUNED)
    return bodies


def _messages(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    """Shows the tools, the system prompt and one page of messages; or the blocks that hold `find`."""
    as_harness = bool(query.text("harness"))
    prompt = StoredPrompt(reader, row, original=as_harness)
    reply = (
        delivered_blocks(row, _bodies(reader, row)) if as_harness else reply_blocks(row, reader.response(row) or b"")
    )
    heads, end = len(prompt.heads), len(prompt.ids)
    if words := query.text("find"):
        pattern = re.compile(f"({re.escape(words)})", re.IGNORECASE)
        every = [*prompt.pieces(range(end)), *(Piece(end, "reply", "assistant", block) for block in reply)]
        return {"words": words, "pattern": pattern, "found": [each for each in every if pattern.search(each.text)]}
    last_start = max(end - _PARTS, heads)
    start = last_start if (part := query.whole("part")) is None else min(max(part, heads), last_start)
    stop = min(start + _PARTS, end)
    pieces = prompt.pieces([*range(heads), *range(start, stop)])
    knows_new = row.previous and not as_harness and not changed_format(reader, row)
    parts = [list(own) for _, own in groupby(pieces, lambda piece: piece.part)]
    return {
        "messages": [(own[0], arrange(own, is_main(row))) for own in parts],
        "new": {piece.part for piece in new_pieces(reader, row)} if knows_new else set(),
        "harness": 1 if as_harness else None,
        "reply": arrange_reply(reply),
        "heads": heads,
        "start": start,
        "stop": stop,
        "end": end,
        "page_size": _PARTS,
    }


def _context(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    found = context(reader, row, _bodies(reader, row))
    return {"context": found, "sections": section_totals(found.groups)}


def _diff(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    name = query.text("with")
    other = reader.find_call(name.strip()) if name else reader.previous(row)
    before, after = other and reader.bodies(other), _bodies(reader, row)
    pair = comparable(before, after) if before else None
    return {"other": other, "diff": diffs.diff(*pair) if pair else None}


def _changes(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    manifest, exchange = reader.manifest(row.seq), reader.exchange(row)
    both = {
        "place_of": StoredPrompt(reader, row).place,
        "harness_place_of": StoredPrompt(reader, row, original=True).place,
        "in_harness_form": counts_in_harness_form,
        "fitted": translation_changes(exchange) if exchange else [],
    }
    if not (manifest and exchange and (manifest.original or manifest.delivered or exchange.cloaked)):
        return {"diff": None, "placeholders": [], "replies": None, **both}
    bodies = _bodies(reader, row)
    replies = [arrange_reply(each) for each in (reply_blocks(row, bodies.response), delivered_blocks(row, bodies))]
    original = None if exchange.harness_format else bodies.original  # in two formats, everything would differ
    return {
        "diff": diffs.diff(original, bodies.prompt) if original and bodies.prompt else None,
        "placeholders": sorted(placeholders_in(bodies.request)) if exchange.cloaked else [],
        **both,
        "replies": replies if bodies.delivered else None,
    }


def _json(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    manifest = reader.manifest(row.seq)
    return {"bodies": {name: title for name, title in _BODIES.items() if getattr(manifest, name, True)}}


def _http(reader: CallReader, query: Query, row: CallRow) -> dict[str, Any]:
    exchange = reader.exchange(row)
    return {"command": exchange and curl_command(row, exchange, row.method not in ("GET", "HEAD"))}


_TABS = {  # each with its title, and the function that gives its template's values
    "messages": ("Messages", _messages),
    "context": ("Context", _context),
    "diff": ("Diff", _diff),
    "changes": ("Changes", _changes),
    "json": ("JSON", _json),
    "http": ("HTTP", _http),
}
