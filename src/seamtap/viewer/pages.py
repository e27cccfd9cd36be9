"""What all pages share: their templates, their files, and the words of their links."""

import math
import time
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from seamtap.errors import UserError
from seamtap.report import units
from seamtap.report.calls import ending
from seamtap.report.pieces import preview
from seamtap.report.translated import fallback_model
from seamtap.viewer import blocks, markup

ASSETS = {
    "layout.css": "text/css",
    "recorded.css": "text/css",
    "page.js": "text/javascript",
    "live.js": "text/javascript",
}


@dataclass(frozen=True, slots=True)
class Answer:
    body: bytes
    content_type: str = "text/plain"
    status: int = 200
    location: str | None = None


@dataclass(frozen=True, slots=True)
class Follow:
    """A page fetches `url` whenever `pulse` no longer answers `version`."""

    url: str
    pulse: str
    version: int
    page: str = ""  # where it differs in what was fetched, the page is loaded anew


class Query:
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def text(self, name: str) -> str | None:
        return self._values.get(name, "").encode(errors="replace").decode() or None

    def number(self, name: str) -> float | None:
        if (text := self.text(name)) is None:
            return None
        try:
            value = float(text)
        except ValueError:
            value = math.nan
        if not 0 <= value < 2**53:
            raise UserError(f"`{name}` in this link should be a number. Check that the link is complete.")
        return value

    def whole(self, name: str) -> int | None:
        value = self.number(name)
        return None if value is None else int(value)

    def choice(self, name: str, choices: Collection[str], default: str | None = None) -> str:
        chosen = self.text(name) or default or next(iter(choices))
        if chosen not in choices:
            raise UserError(f"`{name}` in this link should be one of {', '.join(choices)}.")
        return chosen


def link(page: str, **query: object) -> str:
    """Builds a relative link, so that no page holds the token."""
    words = urlencode({name: value for name, value in query.items() if value is not None}, errors="replace")
    return f"{page or './'}?{words}".removesuffix("?")


def page(name: str, status: int = 200, **values: Any) -> Answer:
    html = TEMPLATES.get_template(f"{name}.html").render(values)
    return Answer(markup.visible(html).encode(), "text/html", status)


def redirect(location: str) -> Answer:
    return Answer(b"", status=302, location=location)


@cache
def asset(name: str) -> str:
    return (files("seamtap.viewer") / "static" / name).read_text(encoding="utf-8")


TEMPLATES = Environment(
    loader=PackageLoader("seamtap.viewer"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
TEMPLATES.globals |= {"link": link, "exported": False, "follow": None, "within": None, "words": ""}
TEMPLATES.filters |= {
    each.__name__: each
    for each in (
        *(units.count, units.short_count, units.dollars, units.duration, units.plural, ending, preview, units.percent),
        fallback_model,
        *(markup.markdown, markup.code, markup.marked, markup.is_inline_image),
        *(blocks.arguments, blocks.gist, blocks.size, blocks.as_json, blocks.edited_lines, blocks.contents),
    )
}
TEMPLATES.filters |= {
    "cost": lambda priced: units.cost(priced.cost_usd, priced.cost_basis),
    "clock": lambda seconds: time.strftime("%H:%M:%S", time.localtime(seconds)),
    "minute": lambda seconds: time.strftime("%Y-%m-%d %H:%M", time.localtime(seconds)),
    "folder": lambda path: PureWindowsPath(path).name or path,  # which knows both kinds of slash
}
