"""Lists the sessions that were cloaked, for a launch that must know before any call whether it may resume one.

The pins decide for each call, but are too slow to open before a harness starts. This file holds only names: one JSON
line of client, project, session and whether it is cloaked, of which a session's last stands. It is searched as bytes,
since a launch waits for that. Where it is missing or damaged, it is made again from the record.
"""

import json
import os
import re
from contextlib import suppress
from pathlib import Path

from seamtap.config.project import project_of
from seamtap.errors import UserError
from seamtap.home import append_private, state_dir


def was_cloaked(session: str) -> bool:
    """Tells whether a session was cloaked. Raises UserError where that cannot be known."""
    return _is_cloaked(_read(), _as_json(session))


def has_cloaked_session(client: str, project: str | None) -> bool:
    """Searches that project, or with None all. A session of `serve` may be any project's. Raises UserError."""
    lines = _read()
    projects = b"(?:%b|null)" % re.escape(_as_json(project)) if project else b".*"
    entries = re.finditer(rb'\[%b, %b, (".*"), true\]' % (re.escape(_as_json(client)), projects), lines)
    return any(_is_cloaked(lines, entry[1]) for entry in entries)


class CloakedSessionWriter:
    def __init__(self) -> None:
        self._written: dict[tuple[str | None, str], bool] = {}

    def note(self, client: str | None, project: str | None, session: str, cloaks: bool) -> None:
        """Note that a session is cloaked, or with --no-cloak that it no longer is."""
        if self._written.get((client, session)) != cloaks:
            with suppress(OSError, UserError):  # the vault is beside it, so a cloaked call is refused then
                if was_cloaked(session) or cloaks:
                    append_private(_path(), _line(client, project, session, cloaks))
                self._written[client, session] = cloaks


def _is_cloaked(lines: bytes, session: bytes) -> bool:
    return lines.rfind(b", %b, true]" % session) > lines.rfind(b", %b, false]" % session)


def _as_json(value: object) -> bytes:
    return json.dumps(value).encode()


def _line(client: str | None, project: str | None, session: str, cloaks: bool) -> bytes:
    return _as_json([client, project, session, cloaks]) + b"\n"


def _path() -> Path:
    return state_dir() / "cloaked-sessions.jsonl"


def _read() -> bytes:
    try:
        lines = _path().read_bytes() if _path().exists() else b""
        if not lines.endswith(b"]\n") and (state_dir() / "vault.db").exists():
            append_private(_path(), added := b"\n" * bool(lines) + (_from_record() or b"[]\n"))
            lines += added
    except OSError as error:
        raise UserError(f"cannot use {_path()}: {error.strerror}. Check its permissions.") from None
    return lines


def _from_record() -> bytes:
    from seamtap.store.reader import Filter, read_calls

    with read_calls() as reader:
        found = {(row.client, row.project, row.session) for row in reader.calls(Filter()) if row.hidden}
    # Older rows name the working folder, which may be below the project.
    projects = {folder: str(project_of(Path(folder), {})) for _, folder, _ in found if folder and os.path.isdir(folder)}
    lines = (_line(client, projects.get(folder or "", folder), session, True) for client, folder, session in found)
    return b"".join(lines)
