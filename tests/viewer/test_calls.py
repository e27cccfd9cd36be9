"""What a call's page shows of rules, cloaking, failures and each format."""

import secrets
import subprocess

import pytest
from aiohttp import web
from playwright.sync_api import expect

from seamtap.demo.provider import Say
from tests.harness.rig import require

from .driving import Chat, get

TABS = ("messages", "context", "diff", "changes", "json", "http")


def test_attempts_and_changes_by_stage(page, seamtap, provider, url):
    rule = {
        "name": "house style",
        "onRequest": {"injectSystem": "Answer in haiku."},
        "onUpstreamError": {"retryOn": [529], "backoffMs": 1},
        "onStreamChunk": {"replace": {"from": "colour", "to": "color"}},
    }
    provider.script = lambda seen: Say("A colour") if provider.seen[1:] else web.json_response({}, status=529)
    tap = seamtap.serve(provider.url, config={"rules": [rule]})
    request = {"model": "m", "stream": True, "system": "Be kind.", "messages": [{"role": "user", "content": "Hi"}]}
    tap.post("/v1/messages", request)
    tap.stop()

    page.goto(f"{url}call?tab=http")
    expect(page.locator("table").first.locator("td:last-child")).to_contain_text(["529", "200"])
    page.get_by_role("link", name="Changes").click()
    expect(page.locator("tr", has_text="onRequest")).to_contain_text("house style")
    expect(page.locator("ins", has_text="Answer in haiku.")).to_be_visible()
    expect(page.locator(".said")).to_have_text(["A colour", "A color"])


def test_placeholders_are_listed_and_their_values_are_not(page, seamtap, provider, url):
    address = f"{secrets.token_hex(4)}@fastmail.com"
    tap = seamtap.serve(provider.url, "--cloak", config={"privacy": {"kinds": ["email"]}})
    Chat(tap, provider).say(f"Write to {address}")
    tap.stop()

    page.goto(f"{url}call?tab=changes")
    expect(page.locator("tr", has_text="messages[0]").last).to_contain_text("email")
    page.locator(".card").get_by_role("link", name="PII_EMAIL_").click()
    expect(page.locator(".found pre")).to_contain_text("Write to PII_EMAIL_")
    for path in ("", "session", "body", "body?of=original", "curl", *(f"call?tab={tab}" for tab in TABS)):
        assert address.encode() not in get(url + path).body


def test_the_copied_curl_command_sends_the_same_call(page, seamtap, provider, url):
    require("curl")
    chat, key = Chat(seamtap.serve(provider.url), provider), secrets.token_hex(20)
    chat.headers |= {"x-api-key": key, "x-note": "it's $(touch made) `touch made`"}
    chat.say("It's 100% \\n $(touch made) é")
    chat.tap.stop()

    page.goto(f"{url}call?tab=http")
    page.get_by_role("button", name="Copy as curl").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    commands = [page.evaluate("navigator.clipboard.readText()"), page.locator("pre").text_content()]
    (seamtap.cwd / "request.json").write_bytes(get(f"{url}body").body)
    for command in commands:
        assert key not in command
        subprocess.run(["sh"], input=command.encode(), env=seamtap.env | {"API_KEY": key}, cwd=seamtap.cwd, check=True)
    sent = [(seen.path, seen.json, seen.headers["x-api-key"], seen.headers["x-note"]) for seen in provider.seen]
    assert sent == sent[:1] * 3 and not (seamtap.cwd / "made").exists()


@pytest.mark.parametrize(
    ("path", "body"),
    [
        ("/v1/chat/completions", {"model": "m", "messages": [{"role": "user", "content": "Ahoy"}]}),
        ("/v1/responses", {"model": "m", "input": "Ahoy"}),
        ("/v1beta/models/m:generateContent", {"contents": [{"role": "user", "parts": [{"text": "Ahoy"}]}]}),
    ],
)
def test_each_format_is_a_conversation(page, seamtap, provider, url, path, body):
    tap = seamtap.serve(provider.url)
    tap.post(path, body)
    tap.stop()
    for name in ("session", "call"):
        page.goto(url + name)
        expect(page.locator(".prose")).to_have_text(["Ahoy", "Hello."])


def test_failed_odd_and_pruned_calls_have_every_page(seamtap, provider, url):
    tap = seamtap.serve(provider.url)
    tap.request("GET", "/v1/models")
    tap.post("/upload", b"\xff\x00 no JSON")
    tap.post("/v1/messages", b"{broken")
    tap.post("/v1/messages", {"tools": [7, {}], "messages": [None, {"content": [3, {"type": "tool_use"}]}]})
    provider.script = lambda seen: web.json_response({"error": {"message": "Slow down"}}, status=429)
    tap.post("/v1/messages", {"model": "m", "messages": [{"role": "user", "content": "Hi"}]})
    tap.stop()
    paths = [f"call?id={call['id']}&tab={tab}" for call in seamtap.calls(5) for tab in TABS]
    paths += ["", "session", "session?tab=calls", "usage?by=session", "usage?by=day", "search?q=o"]

    assert {path: get(url + path).status for path in paths} == dict.fromkeys(paths, 200)
    assert b"Slow down" in get(f"{url}session").body
    (seamtap.state / "seamtap.json").write_text('{"retention": {"maxGb": 0.000000001}}')
    assert seamtap.run("prune").returncode == 0
    assert {path: get(url + path).status for path in paths} == dict.fromkeys(paths, 200)
    assert b"are not stored" in get(f"{url}call").body
    assert "are not stored" in seamtap.run("export", "--format", "html").stdout
