"""Pages that follow a session, and sessions too long for one page."""

import subprocess
import sys

from playwright.sync_api import expect

from seamtap.demo.provider import ToolCall

from .driving import Chat, viewing


def test_new_calls_appear_and_leave_the_readers_place_alone(page, seamtap, provider):
    chat = Chat(seamtap.serve(provider.url), provider)
    with viewing(seamtap, "--no-open") as url:
        page.goto(url)
        chat.say("Count the files", "", [ToolCall("Bash", {"command": "ls | wc -l"})])
        page.get_by_role("link", name="Count the files").click()
        summary = page.locator(".fold.tool > summary", has_text="wc -l")
        summary.press("Enter")

        chat.give("forty-two", answer="", calls=[ToolCall("Agent", {"prompt": "Check the count"})])
        expect(page.get_by_text("forty-two")).to_be_visible()
        expect(summary).to_be_focused()
        helper = Chat(chat.tap, provider, agent="helper")
        for count in (1, 2):
            helper.say("Check the count", f"Checked {count}")
            expect(page.locator(".branch .turn")).to_have_count(count)
        expect(page.locator(".turn")).to_have_count(4)
        expect(page.locator(".chart svg.low a")).to_have_count(4)
    expect(page.locator("#status")).to_contain_text("Stopped")


def test_a_long_session_is_followed_without_gaps_and_read_in_pages(page, seamtap, provider, url, tmp_path):
    chat = Chat(seamtap.serve(provider.url), provider)
    chat.say("Step 0")
    seamtap.calls(1)
    page.goto(f"{url}session?id=session-1")
    page.context.set_offline(True)
    for step in range(1, 110):
        chat.say(f"Step {step}")
    chat.tap.stop()
    page.context.set_offline(False)
    steps, typed = [f"Step {step}" for step in range(110)], page.locator(".typed .prose")
    expect(typed).to_have_text(steps)

    page.reload()
    expect(typed).to_have_text(steps[80:])
    page.get_by_role("link", name="Earlier").click()
    expect(typed).to_have_text(steps[50:80])
    page.locator(".chart svg.low a").nth(2).click()
    expect(typed).to_have_text(steps[:30])

    page.goto(f"{url}call?id=last")
    expect(typed).to_have_text(steps[95:])
    page.get_by_role("link", name="From the start").click()
    expect(typed).to_have_text(steps[:15])

    page.goto(f"{url}search?q=Step+1")
    expect(page.locator("#rest")).to_contain_text("That is all")
    expect(page.locator(".hit pre")).to_have_text([step for step in reversed(steps) if "Step 1" in step])
    page.goto(f"{url}search?q=Step")
    expect(page.locator(".hit").nth(49)).to_contain_text("Step 60")

    (file := tmp_path / "long.html").write_text(seamtap.run("export", "--format", "html").stdout)
    page.goto(file.as_uri())
    expect(typed).to_have_text(steps)


def test_subagents_nest_and_side_calls_are_folded_away(page, seamtap, provider, url):
    tap = seamtap.serve(provider.url)
    main, outer, inner, errand = (Chat(tap, provider, agent=name) for name in (None, "outer", "inner", None))
    errand.tools = []
    errand.say("Name this session", "A good title")
    main.say("Plan the work", "", [ToolCall("Agent", {"description": "Survey", "prompt": "Survey the code"})])
    outer.say("Survey the code", "", [ToolCall("Agent", {"description": "Count", "prompt": "Count the tests"})])
    inner.say("Count the tests", "Nine")
    outer.give("Nine", answer="Small")
    tap.stop()

    page.goto(f"{url}session")
    expect(page.locator("#turns > .branch > summary")).to_have_text(["Side call: A good title", "Subagent: Survey"])
    expect(page.locator(".branch .branch > summary")).to_have_text("Subagent: Count")
    expect(page.locator(".said:visible")).to_have_text(["Nine", "Small"])
    expect(page.locator(".typed .prose")).to_have_text("Plan the work")


def test_run_view_opens_the_session_that_it_starts(page, seamtap, provider):
    harness = """
import json, os, urllib.request
print("ready", flush=True)
input()
body = {"model": "m", "messages": [{"role": "user", "content": "Watch this one"}]}
urllib.request.urlopen(os.environ["ANTHROPIC_BASE_URL"] + "/v1/messages", json.dumps(body).encode()).read()
input()
"""
    command = [
        sys.executable,
        "-m",
        "seamtap",
        "run",
        "--view",
        "--target",
        provider.url,
        sys.executable,
        "-c",
        harness,
    ]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=seamtap.env | {"BROWSER": "true"}, cwd=seamtap.cwd, **pipes) as run:
        before_the_harness = "".join(iter(lambda: run.stdout.readline() or "ready\n", "ready\n"))
        page.goto(next(word for word in before_the_harness.split() if "/next?" in word))
        expect(page.locator("h1")).to_have_text("Waiting for the first call")
        print(file=run.stdin, flush=True)
        expect(page.locator("h1")).to_have_text("Watch this one")
        page.goto(page.url.partition("session?")[0])
        expect(page.locator("main h2")).to_contain_text(str(seamtap.cwd))
        run.communicate("\n")
    assert run.returncode == 0
