"""Joining the fragments of Chat tool calls.

pi, opencode and OpenAI's SDKs join by `index`, and keep the first id and name that they got or add the later ones to
it. Providers also leave the index out, give each fragment a fresh id, or give every call the index 0.
"""

from itertools import groupby

from seamtap.wire.jsonio import Json, as_count, as_object, as_objects, as_text, is_json
from seamtap.wire.sse import Event

Fragment = tuple[int, Json]  # with the index of its choice
_Reading = tuple[str, str, str, str]  # id, kind, name and input


def fragments_in(events: list[Event]) -> list[Fragment]:
    """Lists the fragments. A run of those with only an index and arguments, as nearly all are, becomes one."""
    found = [
        (as_count(choice.get("index")) or 0, fragment)
        for event in events
        for choice in as_objects(event.data.get("choices"))
        for fragment in as_objects(as_object(choice.get("delta")).get("tool_calls"))
    ]
    fragments: list[Fragment] = []
    for place, run in groupby(found, _place_if_bare):
        if place is None:
            fragments += run
        else:
            arguments = "".join([fragment["function"]["arguments"] for _, fragment in run])
            fragments.append((place[0], {"index": place[1], "function": {"arguments": arguments}}))
    return fragments


def tool_of(call: Json) -> tuple[str, str, Json]:
    """Finds the kind of a call, the field that has its input, and the object that holds that field."""
    if call.get("custom") and (call.get("type") == "custom" or not call.get("function")):
        return "custom", "input", as_object(call["custom"])
    return "function", "arguments", as_object(call.get("function"))


def group_fragments(fragments: list[Fragment]) -> list[tuple[int, list[Json]]]:
    """Sorts fragments into calls, each with the index of its choice."""
    groups: list[tuple[int, list[Json]]] = []
    known: dict[tuple[int, int | str], list[Json]] = {}
    for choice, fragment in fragments:
        index, (call_id, _, name, _) = as_count(fragment.get("index")), _reading([fragment])
        group = None if index is None else known.get((choice, index))
        if group is None and (index is None or not name):
            group = known.get((choice, call_id))
        if group is None and groups:
            last_choice, last = groups[-1]
            # Some gateways count the choice's index up with each chunk.
            is_same_place = index is None or (last_choice != choice and index == last[0].get("index"))
            if is_same_place and not (name and (call_id or last_choice != choice)):
                group = last
        if group is None:
            groups.append((choice, group := []))
        group.append(fragment)
        known.update({(choice, key): group for key in (index, call_id or None) if key is not None})
    return [(choice, call) for choice, group in groups for call in _split(group)]


def have_one_reading(fragments: list[Fragment], calls: list[Json]) -> bool:
    """Tells whether joining by index alone gives these calls, with nothing that a client could join otherwise."""
    if len({(choice, "index" in fragment) for choice, fragment in fragments}) > 1:
        return False
    groups: dict[int | None, list[Json]] = {}
    for place, (_, fragment) in enumerate(fragments):
        groups.setdefault(as_count(fragment.get("index", place)), []).append(fragment)
    for first, *rest in groups.values():
        call_id, kind, name, _ = _reading([first])
        for fragment in (first, *rest):
            its_id, its_kind, its_name, _ = _reading([fragment])
            _, field, tool = tool_of(fragment)
            is_mixed = (tool and its_kind != kind) or (fragment.get("function") and fragment.get("custom"))
            if is_mixed or its_id not in ("", call_id) or its_name not in ("", name):
                return False
            if not isinstance(tool.get(field), str | None):
                return False
        # opencode's Groq client runs a call as soon as the start of its arguments is valid.
        if kind == "function" and rest and (given := _reading([first, *rest])[3]) and not is_json(given):
            return False
    return None not in groups and list(map(_reading, groups.values())) == [_reading([call]) for call in calls]


def _place_if_bare(found: Fragment) -> tuple[int, int] | None:
    choice, fragment = found
    function, index = fragment.get("function"), fragment.get("index")
    if len(fragment) == 2 and type(index) is int and type(function) is dict and len(function) == 1:
        return (choice, index) if type(function.get("arguments")) is str else None
    return None


def _reading(fragments: list[Json]) -> _Reading:
    tools = [tool_of(fragment) for fragment in fragments]
    return (
        next(filter(None, (as_text(fragment.get("id")) for fragment in fragments)), ""),
        next((kind for kind, _, tool in tools if tool), "function"),
        next(filter(None, (as_text(tool.get("name")) for _, _, tool in tools)), ""),
        "".join(as_text(tool.get(field)) for _, field, tool in tools),
    )


def _split(group: list[Json]) -> list[list[Json]]:
    """Cuts whole calls apart that share an index. A fragment with a name starts one, once the last is complete."""
    call_id, _, name, given = _reading(group)
    named = [_reading([fragment]) for fragment in group]
    is_renamed = any(each[0] not in ("", call_id) and each[2] not in ("", name) for each in named)
    if not is_renamed and (not given or is_json(given)):
        return [group]
    calls: list[list[Json]] = [[]]
    pieces: list[str] = []
    for fragment, (its_id, _, its_name, piece) in zip(group, named, strict=True):
        if its_name and calls[-1]:
            is_complete = pieces[-1].rstrip().endswith("}") and is_json("".join(pieces)) if pieces else False
            if is_complete or (its_name != name and its_id not in ("", call_id)):
                calls.append([])
                call_id, name, pieces = its_id, its_name, []
        calls[-1].append(fragment)
        pieces += [piece] if piece else []
    return calls
