"""The viewer over plain HTTP."""

import socket
import subprocess
import sys
from urllib.parse import urlsplit

import pytest

from tests.running import eventually

from .driving import get, viewing


def test_nothing_is_served_without_the_token(told):
    origin, token, _ = told.url.rsplit("/", 2)
    assert origin.startswith("http://127.0.0.1:") and len(token) == 32
    for path in ("", "body?id=last", "page.js", f"{token[:-1]}/", f"{token}0/", "%C3%A9/", f"?token={token}"):
        refusal = get(f"{origin}/{path}")
        assert refusal.status == 403 and b"cart" not in refusal.body and token.encode() not in refusal.body
    assert get(f"{origin}/{token}").headers["location"] == f"/{token}/"
    assert b"cart total" in get(told.url).body


def test_it_answers_only_to_loopback_names_and_changes_nothing(told):
    assert get(told.url, headers={"host": "rebound.example:80"}).status == 403
    assert get(told.url, headers={"host": "localhost:9000"}).status == 200, "as through an SSH tunnel"
    assert get(told.url, "POST").status == 405


@pytest.mark.parametrize("path", ["", "session?id=last", "body?id=last", "page.js", "missing"])
def test_every_answer_has_the_policy_and_no_token(told, path):
    answer = get(told.url + path)
    policy = answer.headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy
    assert (answer.headers["referrer-policy"], answer.headers["cache-control"]) == ("no-referrer", "no-store")
    assert told.url.split("/")[-2].encode() not in answer.body


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("call?id=zzz", "No call is named"),
        ("session?id=%00%ff", "No session is named"),
        ("call?tab=nope", "should be one of messages"),
        ("session?start=1e99", "should be a number"),
        ("?before=nan", "should be a number"),
        ("../static/page.js", "no such page"),
    ],
)
def test_a_wrong_link_says_what_is_wrong(told, path, words):
    answer = get(told.url + path)
    assert answer.status == 404 and words in answer.body.decode()


def test_the_raw_body_is_what_show_prints_and_is_plain_text(told):
    for body in ("request", "response"):
        answer = get(f"{told.url}body?id=last&of={body}")
        assert answer.body.decode() == told.seamtap.run("show", "last", f"--{body}").stdout
        assert answer.headers.get_content_type() == "text/plain"


def test_an_empty_record_is_shown_and_not_made(seamtap, url):
    assert b"seamtap run claude" in get(url).body
    assert [get(url + path).status for path in ("usage", "usage?by=tool", "search?q=x", "next")] == [200] * 4
    assert not seamtap.state.exists()


def test_a_damaged_record_or_a_port_in_use_stops_the_start(seamtap):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        result = seamtap.run("view", "--no-open", "--port", taken.getsockname()[1])
    assert result.returncode and "is in use" in result.stderr
    seamtap.state.mkdir()
    (seamtap.state / "calls.db").write_text("no database " * 100)
    result = seamtap.run("view", "--no-open")
    assert result.returncode and "damaged" in result.stderr and not result.stdout


def test_the_browser_gets_a_link_that_works_once(seamtap, tmp_path):
    opened, browser = tmp_path / "opened", tmp_path / "browser"
    browser.write_text(f'#!/bin/sh\necho "$1" > {opened}\n')
    browser.chmod(0o700)
    with viewing(seamtap, env={"BROWSER": str(browser)}) as url:
        once = eventually(lambda: opened.exists() and opened.read_text().strip())
        assert once != url
        assert get(once).headers["location"] == urlsplit(url).path
        assert get(once).status == 403


def test_in_the_background_it_is_silent_and_ends_with_its_parent(seamtap):
    (seamtap.cwd / "secrets.py").write_text("raise SystemExit('imported from the project')")
    program = "from seamtap.viewer.server import *; print(serve_in_background(False), flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen([sys.executable, "-Pc", program], env=seamtap.env, cwd=seamtap.cwd, **pipes) as parent:
        url = parent.stdout.readline().decode().strip()
        assert b"Waiting for the first call" in get(url).body
        parent.kill()
        assert parent.stdout.read() == b""

    def is_closed():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", urlsplit(url).port))

    eventually(is_closed)
