"""Whatever JSON a harness or a provider sends, it is stored, and every report of it can be made."""

import json
import os

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from seamtap.report.context import context
from seamtap.report.diff import diff
from seamtap.report.export import events
from seamtap.report.har import har
from seamtap.report.markdown import markdown
from seamtap.report.miss_causes import cause_of
from seamtap.report.misses import Miss
from seamtap.report.search import CallSearch
from seamtap.store.reader import Filter, read_calls
from seamtap.store.records import CallRow, Exchange
from seamtap.store.writer import Bodies, CallWriter, Record
from seamtap.wire.formats.registry import FORMATS
from seamtap.wire.prompt.prompt import Prompt

KEYS = "role type content text parts id call_id tool_use_id name input output tool_calls function functionCall source"
WORDS = "user assistant model system tool text tool_use tool_result image function_call function_call_output \ud83d"
LEAVES = st.none() | st.integers() | st.sampled_from(WORDS.split())
VALUES = st.recursive(
    LEAVES,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner),
    max_leaves=15,
)


def record(format, session, head, history):
    body = {format.head_fields[0]: head, format.history_field: history}
    request, reply = json.dumps(body).encode(), json.dumps({format.answer_field: history}).encode()
    row = CallRow(
        **dict.fromkeys(("project", "agent", "client", "model")),
        id=os.urandom(6).hex(),
        time=1.0,
        run="run",
        session=session,
        purpose="turn",
        protocol=format.protocol,
        format=format.name,
        method="POST",
        path="/",
        status=200,
        is_model_call=True,
        subscription=False,
        outcome="complete",
        duration_ms=1.0,
        input_tokens=7,
    )
    return Record(
        row, Bodies(Exchange(url="http://127.0.0.1/", request_headers=[]), Prompt.parse(format, request), reply)
    )


@settings(max_examples=150, suppress_health_check=list(HealthCheck))
@given(st.sampled_from(sorted(FORMATS)), VALUES, st.lists(VALUES, max_size=4), VALUES)
def test_any_json_can_be_stored_and_reported(tmp_path, monkeypatch, name, head, history, other):
    monkeypatch.setenv("SEAMTAP_HOME", str(tmp_path))
    only, writer = Filter(session=os.urandom(6).hex()), CallWriter(lambda body: body)
    writer.write([record(FORMATS[name], only.session, head, each) for each in (history, other)])
    writer.close()
    with read_calls() as reader:
        first, second = reader.calls(only)
        old, new = reader.bodies(first), reader.bodies(second)
        assert sum(group.tokens for group in context(reader, first, old).groups) in (0, 7)
        assert all(change.lines() is not None for change in diff(old.prompt, new.prompt).changes)
        assert cause_of(reader, Miss(second, first, 7, None)).sentence
        hits = filter(None, map(CallSearch(reader, "USER").hit_in, reader.newest_first(only)))
        assert all(hit.match == "user" for hit in hits)
        assert len([json.loads(line) for line in events(reader, only, pretty=False)]) == 8
        assert len(json.loads("".join(har(reader, only)))["log"]["entries"]) == 2
        assert "".join(markdown(reader, only)).count("\n## Call ") == 2
