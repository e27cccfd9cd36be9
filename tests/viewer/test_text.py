"""Recorded text stays text."""

import re
from base64 import b64encode
from html.parser import HTMLParser
from urllib.parse import urlencode

from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect

from seamtap.demo.provider import ToolCall
from seamtap.viewer.blocks import edited_lines
from seamtap.viewer.markup import code, markdown

from .driving import Chat

MARKUP = "\"'></title></pre><script>window.ran=1</script><img id=made src=x onerror=window.ran=1>"


def test_markup_in_every_field_is_shown_and_loads_nothing(page, seamtap, provider, providers, url, tmp_path):
    elsewhere = providers()
    text = (
        f"{MARKUP}\n\n![a]({elsewhere.url}/a.png) [b](javascript:window.ran=1) [c](usage) half \ud83d, \u202e\x1b\n\n"
        f"<link rel=stylesheet href={elsewhere.url}/c.css>\n\n```html {MARKUP}\n{MARKUP}\n```"
    )
    chat = Chat(seamtap.serve(provider.url), provider, session=f"../{MARKUP}#&", system=text)
    chat.model, chat.tools = MARKUP, [{"name": MARKUP, "description": text}]
    sources = [
        {"type": "url", "url": f"{elsewhere.url}/b.png"},
        {"type": "base64", "media_type": "image/svg+xml", "data": "PHN2Zy8+"},
        {"type": "base64", "media_type": "image/png", "data": b64encode(page.screenshot()).decode()},
    ]
    images = [{"type": "image", "source": source} for source in sources]
    chat.say([{"type": "text", "text": text}, *images], text, [ToolCall(MARKUP, {MARKUP: text})])
    chat.system += MARKUP
    chat.give([{"type": "text", "text": text}, *images], answer=text)
    Chat(chat.tap, provider, session=f"../{MARKUP}#&", agent=MARKUP).say(text)
    chat.tap.stop()
    (file := tmp_path / "export.html").write_text(seamtap.run("export", "--format", "html").stdout)

    call = f"call?id={seamtap.calls()[1]['id']}"
    paths = ["", "session", "session?tab=calls", "usage", "usage?by=agent", "usage?by=tool", call]
    paths += [f"{call}&tab={tab}" for tab in ("context", "diff", "json", "http")]
    paths += [f"search?{urlencode({'q': MARKUP})}", f"{call}&{urlencode({'find': MARKUP})}"]
    for address in (*(url + path for path in paths), file.as_uri()):
        assert page.goto(address).ok
        page.keyboard.press("o")
        expect(page.locator("main")).to_contain_text("<script>window.ran=1</script>")
        assert page.locator("#made, body script, body link, a[href^=javascript], .prose a[href]").count() == 0
        assert page.evaluate("window.ran") is None
    assert not elsewhere.seen and all(each.startswith((url, "data:", file.as_uri())) for each in page.requested)

    page.goto(url)
    page.locator("tbody a").click()
    expect(page.locator(".typed")).to_contain_text("half \\ud83d, \\u202e␛")
    page.keyboard.press("o")
    expect(page.locator("main img")).to_have_count(2)  # the PNG, in the prompt and in the tool's result
    expect(page.locator("main img").first).to_have_js_property("naturalWidth", page.viewport_size["width"])


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(str(html))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


PIECES = [
    *"<>&\"'`*_[]()!|-:#\\ \n",
    "\n\n",
    "```",
    "html",
    "<b>",
    "javascript:",
    "http://h/",
    "data:image/png;base64,",
]
TEXTS = st.lists(st.sampled_from([*PIECES, "![a](", "[a](", "a|b\n-|-:\n", MARKUP]), max_size=25).map("".join)
TAGS = r"p|a|em|strong|s|code|pre|span|[bh]r|[uo]l|li|blockquote|table|thead|tbody|t[rhd]|img|div|h[1-6]"


@given(TEXTS)
def test_markdown_makes_only_inert_elements(text):
    for tag, attributes in Parsed(markdown(text)).tags:
        assert re.fullmatch(TAGS, tag)
        assert attributes.keys() <= {"class", "href", "rel", "target", "title", "src", "alt"}
        assert attributes.get("href", "http://").startswith("http://")
        assert attributes.get("src", "data:image/png").startswith("data:image/png")


@given(TEXTS, st.sampled_from([None, "py", "html", "bash", "json", "raw", "unheard-of"]))
def test_highlighting_keeps_the_code_as_it_is(text, language):
    assert Parsed(code(text, language)).text.rstrip("\n") == text.rstrip("\n")


def test_markdown_hides_nothing():
    for text in ("[aside]: http://h/ 'unseen'", ">" * 30 + " unseen", "<!-- unseen -->", "a " * 30_000 + "unseen"):
        assert "unseen" in Parsed(markdown(text)).text
    assert "__init__.py" in Parsed(markdown("Edit __init__.py")).text


@given(st.lists(st.tuples(st.sampled_from(" +-"), st.text("ab", max_size=5)).map("".join), max_size=6))
def test_marking_an_edit_keeps_each_line(lines):
    assert ["".join(runs) for runs in edited_lines(lines)] == lines
