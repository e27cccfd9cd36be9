"""The many copies of a tool call in a Responses stream.

Codex runs the item in `response.output_item.done`. pi takes the name from `response.output_item.added` and may take
the arguments from the deltas. OpenAI's SDKs take the final event's `output`.
"""

from typing import Any

from seamtap.wire.jsonio import Json, as_count, as_list, as_object, as_objects, as_text
from seamtap.wire.sse import Event

# The items that the harness runs, and the field in which each has its input.
CALL_INPUTS = {
    "function_call": "arguments",
    "custom_tool_call": "input",
    "local_shell_call": "action",
    "shell_call": "action",
    "apply_patch_call": "operation",
    "computer_call": "action",
}
INPUT_EVENTS = {
    "function_call": "response.function_call_arguments",
    "custom_tool_call": "response.custom_tool_call_input",
}


def is_call(item: Json) -> bool:
    return as_text(item.get("type")) in CALL_INPUTS


def input_field(call: Json) -> str:
    """A call to the computer has one action, or a list of them."""
    is_list = call["type"] == "computer_call" and call.get("actions") is not None
    return "actions" if is_list else CALL_INPUTS[call["type"]]


def is_input_event(data: Json) -> bool:
    return as_text(data.get("type")).startswith(tuple(INPUT_EVENTS.values()))


def items_in(data: Json) -> list[Json]:
    return as_objects([data.get("item"), *as_list(as_object(data.get("response")).get("output"))])


def merged_output(final: list[Any], streamed: list[Json], unfinished: list[Json]) -> list[Any]:
    """Completes the final event's output with the streamed items. Where calls differ, the harnesses' copy counts."""
    if not final:  # as the ChatGPT backend leaves it
        return streamed
    items = as_objects(final)
    done = [item for item in streamed if is_call(item) and not any(item is each for each in unfinished)]
    kinds, calls = [item.get("type") for item in items], [item for item in items if is_call(item)]
    missing = [item for item in streamed if not is_call(item) and item.get("type") not in kinds]
    if list(map(_reading, calls[: len(done)])) == list(map(_reading, done)):
        return missing + final
    known = [call.get("call_id") for call in done]
    others = [call for call in calls[len(done) :] if call.get("call_id") not in known]
    return [*missing, *(item for item in items if not is_call(item)), *done, *others]


def unfinished_calls(events: list[Event]) -> list[Json]:
    """Lists the calls that were added and never done."""
    added: list[Json] = []
    for event in events:
        if is_call(item := as_object(event.data.get("item"))):
            added = [each for each in added if each.get("call_id") != item.get("call_id")]
            added += [item] if event.data.get("type") == "response.output_item.added" else []
    return added


def have_one_reading(events: list[Event], output: list[Json]) -> bool:
    """Tells whether each copy of a call in these events says what a call in `output` says."""
    readings = [_reading(item) for item in output if is_call(item)]
    drafts: dict[int | None, tuple[Json, list[str], list[Any]]] = {}  # each with its deltas and its whole inputs
    for event in events:
        data = event.data
        kind, index, item = data.get("type"), as_count(data.get("output_index")), as_object(data.get("item"))
        if kind == "response.output_item.added" and (is_call(item) or index in drafts):
            if index in drafts:
                return False
            drafts[index] = item, [], []
        elif is_input_event(data):
            if index not in drafts:
                return False
            draft, deltas, wholes = drafts[index]
            deltas.append(as_text(data.get("delta")))
            wholes.append(data.get(input_field(draft)))
        elif any(is_call(each) and _reading(each) not in readings for each in items_in(data)):
            return False
        elif kind == "response.output_item.done" and index in drafts:
            begun = drafts.pop(index)
            if not (is_call(item) and _leads_to(*begun, _reading(item))):
                return False
    return all(any(_leads_to(*draft, reading) for reading in readings) for draft in drafts.values())


def _leads_to(draft: Json, deltas: list[str], wholes: list[Any], reading: list[Any]) -> bool:
    *identity, start = _reading(draft)
    if draft["type"] not in INPUT_EVENTS:  # these have their input only once they are done
        return identity == reading[:-1]
    copies = [as_text(start) + "".join(deltas), *wholes]
    return identity == reading[:-1] and all(copy == reading[-1] for copy in copies if copy)


def _reading(call: Json) -> list[Any]:
    return [call.get(key) for key in ("type", "call_id", "name", "namespace", input_field(call))]
