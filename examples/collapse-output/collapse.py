"""Keeps the start and the end of a bulky tool result. If the agent asks for the same again, it gets all of it."""

import json

from seamtap.envelopes import ToolResultEnvelope

LIMIT, KEPT = 8_000, 2_000  # characters; KEPT at each end

collapsed: set[int] = set()  # the function stays loaded, so this lasts from call to call


def collapse(envelope: ToolResultEnvelope) -> ToolResultEnvelope:
    for result in envelope["results"]:
        text, call = result["content"], json.dumps([result["name"], result["input"]], sort_keys=True)
        marks = {hash((envelope["session"], each)) for each in (text, call)}
        if len(text) > LIMIT and collapsed.isdisjoint(marks):
            collapsed.update(marks)
            gap = f"[{len(text) - 2 * KEPT:,} characters left out. Make the same call again to get them all.]"
            result["content"] = f"{text[:KEPT]}\n{gap}\n{text[-KEPT:]}"
    return envelope
