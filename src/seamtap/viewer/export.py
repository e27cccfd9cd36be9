"""Sessions as one HTML file that needs nothing else. It is written as it is read, a few turns at a time."""

from base64 import b64encode
from collections.abc import Iterator
from hashlib import sha256
from typing import Any, TextIO

from markupsafe import Markup

from seamtap.report import sessions
from seamtap.store.reader import CallReader, Filter
from seamtap.viewer.markup import visible
from seamtap.viewer.pages import TEMPLATES, asset
from seamtap.viewer.session_pages import find, overview
from seamtap.viewer.timeline import Branch, Timeline, Turn

_HELD = 50  # turns that wait for their tools' results, and their subagents' calls


def write_html(reader: CallReader, session: str | None, out: TextIO) -> None:
    """Writes one session, or else all. The file is ASCII, so it reads the same whatever the encoding of `out`."""
    one = find(reader, session) if session is not None and reader.last_seq() else None
    style, script = asset("layout.css") + asset("recorded.css"), asset("page.js")
    policy = f"default-src 'none'; style-src {_hash(style)}; script-src {_hash(script)}; img-src data:; base-uri 'none'"
    chunks = TEMPLATES.get_template("export.html").generate(
        exported=True,
        title=one.title or one.id if one else "Sessions",
        policy=f"{policy}; form-action 'none'",
        style=Markup(style),
        script=Markup(script),
        contents=None if one else _every_session(reader),
        sessions=(_section(reader, each) for each in ([one] if one else _every_session(reader))),
    )
    for chunk in chunks:
        out.write(visible(chunk).encode("ascii", "xmlcharrefreplace").decode())


def _every_session(reader: CallReader) -> Iterator[sessions.Session]:
    return filter(None, (sessions.session(reader, id) for id in sessions.session_ids(reader, Filter())))


def _section(reader: CallReader, session: sessions.Session) -> tuple[dict[str, Any], Iterator[Turn | Branch]]:
    figures = overview(reader, session)
    return figures, _entries(reader, session, Timeline(reader, figures["misses"], None))


def _entries(reader: CallReader, session: sessions.Session, timeline: Timeline) -> Iterator[Turn | Branch]:
    for call in reader.calls(Filter(session=session.id, model_calls_only=True)):
        timeline.add(call)
        yield from timeline.take(keep=_HELD)
    yield from timeline.take(keep=0)


def _hash(source: str) -> str:
    return f"'sha256-{b64encode(sha256(source.encode()).digest()).decode()}'"
