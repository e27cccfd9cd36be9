import base64
import csv
import io
import json
import os
import subprocess
import sys
from datetime import datetime

import pytest
from aiohttp import web
from markdown_it import MarkdownIt

from tests.report.conftest import Chat

HOSTILE = "````\n# Heading\n<script>alert(1)</script> ![x](http://127.0.0.1/x.png)\r```\x1b[2J \ud83d 日本語"
FORMULA = '=HYPERLINK("x");@SUM(1)'
# The fields that HAR 1.2 requires.
MESSAGE = {"httpVersion": str, "cookies": list, "headers": list, "headersSize": int, "bodySize": int}
ENTRY = {
    "startedDateTime": str,
    "time": float,
    "request": {"method": str, "url": str, "queryString": list, **MESSAGE},
    "response": {
        "status": int,
        "statusText": str,
        "content": {"size": int, "mimeType": str},
        "redirectURL": str,
        **MESSAGE,
    },
    "cache": dict,
    "timings": {"send": int, "wait": float, "receive": float},
}


def conforms(value, shape):
    if isinstance(shape, dict):
        return all(name in value and conforms(value[name], inner) for name, inner in shape.items())
    return isinstance(value, shape)


@pytest.fixture
def recorded(seamtap, model, tap):
    chat = Chat(tap, "<b>`one`</b>")
    chat.model = FORMULA
    chat.say("use `<img/src=x>` now")
    chat.result(HOSTILE)
    model.script = lambda seen: web.Response(body=b"\xff\x00", content_type="application/octet-stream")
    tap.request("GET", "/v1/files/1?key=made-up-value&part=2")
    tap.stop()
    return seamtap


def exported(seamtap, format):
    result = seamtap.run("export", "--format", format, env={"PYTHONIOENCODING": "ascii"})
    assert result.returncode == 0 and "\x1b" not in result.stdout, result.stderr
    return result.stdout


def test_har(recorded):
    log = json.loads(exported(recorded, "har"))["log"]
    _, turn, file = log["entries"]
    assert (log["version"], log["creator"]["name"]) == ("1.2", "seamtap")
    assert json.loads(turn["request"]["postData"]["text"])["messages"][-1]["content"][0]["content"] == HOSTILE
    assert base64.b64decode(file["response"]["content"]["text"]) == b"\xff\x00"
    assert file["request"]["queryString"] == [{"name": "key", "value": "[redacted]"}, {"name": "part", "value": "2"}]
    recorded.run("prune", "--config", recorded.write_config({"retention": {"days": 0}}))
    for entry in log["entries"] + json.loads(exported(recorded, "har"))["log"]["entries"]:
        assert conforms(entry, ENTRY) and datetime.fromisoformat(entry["startedDateTime"]).tzinfo
        assert entry["time"] == pytest.approx(sum(entry["timings"].values()))


def test_csv_holds_no_formula(recorded):
    rows, calls = list(csv.DictReader(io.StringIO(exported(recorded, "csv")))), recorded.calls()
    assert [list(row) for row in rows] == [list(call) for call in calls]
    assert (rows[0]["model"], rows[0]["output_tokens"], rows[0]["cost_usd"]) == (f"'{FORMULA}", "50", "")


def test_markdown_keeps_recorded_text_as_text(recorded):
    text = exported(recorded, "markdown")
    page = MarkdownIt().render(text)
    assert (page.count("<h1>"), page.count("<h2>"), text.count("Rule 7:"), text.count("日本語")) == (1, 2, 1, 1)
    assert not any(tag in page for tag in ("<script", "<img", "<b>"))


def test_an_empty_record_exports_as_empty(seamtap):
    assert json.loads(exported(seamtap, "har"))["log"]["entries"] == []
    assert exported(seamtap, "events") == exported(seamtap, "markdown") == ""


@pytest.mark.skipif(os.name == "nt", reason="needs SIGPIPE's error")
def test_a_closed_pipe_ends_an_export_quietly(recorded):
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "seamtap", "export", "--format", "har"]
    result = subprocess.run(command, env=recorded.env, stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")
