"""The pages in a browser."""

import re

from playwright.sync_api import expect

from . import story


def test_a_session_reads_as_a_conversation(page, told):
    page.goto(told.url)
    expect(page.locator("main tbody tr")).to_contain_text(f"${sum(call['cost_usd'] for call in told.calls):.4f}")
    page.get_by_role("link", name=story.PROMPT).click()

    expect(page.locator(".typed .prose")).to_have_text([story.PROMPT, "Thanks. Commit it."])
    expect(page.locator(".said strong")).to_have_text("count")
    expect(page.locator(".said pre .t-k").first).to_have_text("def")
    reminder = page.locator("pre", has_text=story.REMINDER)
    expect(reminder).to_have_count(1)
    expect(reminder).to_be_hidden()

    read = page.locator(".fold.tool", has_text="shop/cart.py")
    read.locator("summary").click()
    expect(read.get_by_text(story.SOURCE)).to_be_visible()
    expect(page.locator(".branch > summary")).to_have_text("Subagent: Find the callers")
    assert page.locator(".branch .turn").count() == 2 and page.locator(".turn").count() == 7


def test_why_a_turn_was_dear_and_what_changed(page, told):
    missed = told.calls[4]["id"]
    page.goto(f"{told.url}session?id=last")
    bars = page.locator(".chart svg.low a")
    assert ["cache miss" in text for text in bars.all_text_contents()] == [n == 4 for n in range(7)]
    bars.nth(4).click()
    turn = page.locator(f"#call-{missed}")
    expect(turn).to_be_focused()
    expect(turn.locator(".note")).to_contain_text(re.compile(r"20,100 tokens, \$0.0\d+ extra.*system"))

    turn.get_by_role("link", name="See the diff").click()
    expect(page.locator("del mark")).to_have_text("3")
    expect(page.locator("ins mark")).to_have_text("4")
    page.get_by_label("Against the call").fill(told.calls[2]["id"][:8])
    page.keyboard.press("Enter")
    expect(page.locator("del").first).to_have_text("You search code.")


def test_where_the_tokens_went(page, told):
    page.goto(f"{told.url}session?id=last")
    page.get_by_role("link", name="Latest context").click()
    sections = page.locator("tr:has(b) td:nth-child(3)")
    expect(sections).to_have_count(4)
    assert sum(int(re.sub(r"\D", "", text)) for text in sections.all_text_contents()) == 26_804

    page.goto(f"{told.url}usage?by=tool")
    assert sorted(page.locator("main tbody td:first-child").all_text_contents()) == ["Agent", "Bash", "Read"]
    page.get_by_role("link", name="By agent").click()
    expect(page.locator("main tbody td:first-child")).to_have_text(["main agent", "a41f"])


def test_where_the_agent_saw_that(page, told):
    page.goto(told.url)
    page.keyboard.press("/")
    page.keyboard.type("12 PASSED\n")
    expect(page.locator("#rest")).to_contain_text("That is all")
    expect(page.locator(".hit")).to_have_count(1)
    page.get_by_role("link", name="result of Bash").click()
    expect(page.locator("h1")).to_contain_text(told.calls[5]["id"][:8])
    expect(page.locator("mark")).to_have_text("12 passed")


def test_the_keyboard_reaches_a_call_and_its_json(page, told):
    def press(*keys):
        for key in keys[:-1]:
            page.keyboard.press(key)
        with page.expect_navigation():
            page.keyboard.press(keys[-1])

    page.goto(told.url)
    press("j", "Enter")
    page.keyboard.press("j")
    page.keyboard.press("o")
    expect(page.get_by_text(story.SOURCE)).to_be_visible()
    press("j", "j", "k", "Enter")
    assert page.url.endswith(f"call?id={told.calls[1]['id']}")
    press("5")
    press("[")
    expect(page.locator("h1")).to_contain_text(told.calls[0]["id"][:8])
    page.locator(".json summary", has_text="tools").first.press("Enter")
    expect(page.locator(".json summary", has_text="2: {3} Agent")).to_be_visible()
    press("u")
    expect(page.locator(".turn").first).to_be_focused()
    page.keyboard.press("?")
    expect(page.get_by_role("dialog")).to_be_visible()


def test_the_theme_follows_the_system_until_it_is_switched(page, told):
    def background():
        return page.evaluate("getComputedStyle(document.body).backgroundColor")

    page.goto(told.url)
    light = background()
    page.emulate_media(color_scheme="dark")
    assert background() != light
    page.keyboard.press("t")
    page.reload()
    assert background() == light


def test_no_page_is_wider_than_a_phone(page, told):
    page.set_viewport_size({"width": 390, "height": 800})
    tabs = [f"call?tab={tab}" for tab in ("messages", "context", "diff", "json", "http")]
    for path in ("", "usage", "session", "session?tab=calls", "search?q=total", *tabs):
        page.goto(told.url + path)
        assert page.evaluate("document.documentElement.scrollWidth") == 390, path


def test_the_export_is_one_file_that_works_offline(page, told, tmp_path):
    for session in ([], ["--session", "last"]):
        result = told.seamtap.run("export", "--format", "html", *session)
        (file := tmp_path / f"export-{len(session)}.html").write_text(result.stdout)
        page.requested.clear()
        page.goto(file.as_uri())
        expect(page.locator(".typed .prose")).to_have_text([story.PROMPT, "Thanks. Commit it."])
        expect(page.locator(".branch .turn")).to_have_count(2)
        page.keyboard.press("o")
        expect(page.get_by_text(story.SOURCE)).to_be_visible()
        expect(page.locator(".typed").first).to_have_css("border-radius", "10px")
        assert page.requested == [file.as_uri()]
        assert page.evaluate(
            "[...document.querySelectorAll('a')].every(a => document.querySelector(a.getAttribute('href')))"
        )
