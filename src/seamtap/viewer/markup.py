"""Recorded text as HTML. Whatever it holds, it runs nothing, loads nothing and cannot leave its box."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token
from markupsafe import Markup, escape
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_all_lexers, get_lexer_by_name

# Both parsers are pure Python and some of their rules are quadratic. Longer text is shown whole, but unstyled.
_MAX_MARKDOWN, _MAX_CODE, _MAX_CODE_LINE = 40_000, 12_000, 400
# Control characters, the marks that reorder text, and lone surrogates, which UTF-8 cannot carry.
_UNSEEN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
# No SVG: it is a document, with scripts and links of its own.
_INLINE_IMAGE = re.compile(r"data:image/(?:png|jpeg|gif|webp);base64,[A-Za-z0-9+/=\r\n]*")
_WEB_LINK = re.compile(r"https?://", re.IGNORECASE)
_AWAY = 'rel="noreferrer noopener" target="_blank"'
_FORMATTER = HtmlFormatter(nowrap=True, classprefix="t-")


def visible(text: str) -> str:
    """Escapes what a browser would hide or interpret, showing control characters as their pictures."""
    return _UNSEEN.sub(lambda found: _picture(ord(found[0])), text)


def is_inline_image(url: str | None) -> bool:
    return bool(_INLINE_IMAGE.fullmatch(url or ""))


def markdown(text: str) -> Markup:
    styled = _markdown(text) if len(text) <= _MAX_MARKDOWN else None
    return styled or Markup('<div class="verbatim">{}</div>').format(text)


def code(text: str, language: str | None = None) -> Markup:
    """Highlights code. `language` is a name or a file's extension."""
    lexer = _lexer(language.lower()) if language and len(text) <= _MAX_CODE else None
    if lexer is None or max(map(len, text.split("\n"))) > _MAX_CODE_LINE:
        return Markup("<pre><code>{}</code></pre>").format(text)
    return _highlighted(text, lexer)


def marked(text: str, pattern: re.Pattern[str]) -> Markup:
    """Wraps each match in a `mark`. The pattern is one group."""
    pieces = pattern.split(text)
    return Markup().join(Markup("<mark>{}</mark>").format(each) if n % 2 else each for n, each in enumerate(pieces))


def _picture(point: int) -> str:
    return chr(0x2400 + point) if point < 0x20 else f"\\u{point:04x}"


@lru_cache(512)  # a page that follows a session renders the same turns again with each new call
def _markdown(text: str) -> Markup | None:
    tokens = _PARSER.parse(visible(text))
    if any(token.level >= _PARSER.options["maxNesting"] - 1 for token in tokens):
        return None  # the parser drops what lies deeper
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


@lru_cache(512)
def _highlighted(text: str, lexer: Lexer) -> Markup:
    return Markup(f"<pre><code>{highlight(text, lexer, _FORMATTER)}</code></pre>")


@lru_cache(128)
def _lexer(language: str) -> Lexer | None:
    known = list(get_all_lexers(plugins=False))
    by_name = [names[0] for _, names, _, _ in known if language in names]
    by_extension = [names[0] for _, names, files, _ in known if names and f"*.{language}" in files]
    # The `raw` lexer takes its text for a list of tokens, and would show something else.
    name = next((each for each in by_name + by_extension if each != "raw"), None)
    return get_lexer_by_name(name, stripnl=False) if name else None


class _Renderer(RendererHTML):
    def fence(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        return str(code(tokens[idx].content, next(iter(tokens[idx].info.split()), None)))

    def image(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        url, words = str(tokens[idx].attrs["src"]), escape(tokens[idx].content)
        if is_inline_image(url):
            return f'<img src="{escape(url)}" alt="{words}">'
        return f'<span class="unloaded">image, not loaded: {words} {escape(url)}</span>'

    def link_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        url = str(tokens[idx].attrs["href"])
        # A relative link would lead into the viewer. Models write them for files.
        target = f'href="{escape(url)}" {_AWAY}' if _WEB_LINK.match(url) else 'class="path"'
        return f'<a {target} title="{escape(url)}">'

    def strong_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Keeps two underscores as text: they are more often `__init__.py` than emphasis."""
        return "__" if tokens[idx].markup == "__" else "<strong>" if tokens[idx].nesting > 0 else "</strong>"

    strong_close = strong_open

    def th_open(self, tokens: Sequence[Token], idx: int, *_: Any) -> str:
        """Aligns a cell by class, since the content security policy allows no `style` attribute."""
        side = str(tokens[idx].attrs.get("style", "")).removeprefix("text-align:")
        return f'<{tokens[idx].tag} class="{side}">'

    td_open = th_open


_PARSER = MarkdownIt("commonmark", {"html": False, "breaks": True}, renderer_cls=_Renderer)
_PARSER.enable(["table", "strikethrough"]).disable("reference")  # whose definitions would vanish from the page
