"""Lists the sessions that were cloaked, for a launch that must know before any call whether it may resume one.

The pins decide for each call, but are too slow to open before a harness starts. This file holds only names: one JSON
line for a session, of which the last stands. Where it is missing, it is made from the record.
"""

import json
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from seamtap.config.project import project_of
from seamtap.errors import UserError
from seamtap.home import private_dir, state_dir


class CloakedSession(NamedTuple):
    client: str | None
    project: str | None
    session: str


def cloaked_sessions(client: str) -> list[CloakedSession]:
    """A harness's cloaked sessions. Raises UserError where that cannot be known."""
    found: dict[str, set[CloakedSession]] = {}
    try:
        for name, project, session, cloaks in json.loads(b"[%b]" % b",".join(_lines().splitlines())):
            if name == client and cloaks:
                found.setdefault(session, set()).add(CloakedSession(name, project, session))
            elif name == client:
                found.pop(session, None)
    except (ValueError, TypeError):
        raise UserError(f"{_path()} is damaged. Delete it, and seamtap makes it again from the record.") from None
    return [each for entries in found.values() for each in entries]


class CloakedSessionWriter:
    def __init__(self) -> None:
        self._written: dict[CloakedSession, bool] = {}

    def note(self, client: str | None, project: str | None, session: str, cloaks: bool) -> None:
        """Note that a session is cloaked, or with --no-cloak that it no longer is."""
        entry = CloakedSession(client, project, session)
        if self._written.get(entry) != cloaks:
            with suppress(OSError, UserError):  # the vault is beside it, so a cloaked call is refused then
                if cloaks or _line(entry, True) in _lines():
                    _append(_line(entry, cloaks))
                self._written[entry] = cloaks


def _path() -> Path:
    return state_dir() / "cloaked-sessions.jsonl"


def _line(entry: CloakedSession, cloaks: bool) -> bytes:
    return json.dumps([*entry, cloaks]).encode() + b"\n"


def _lines() -> bytes:
    try:
        if not _path().exists():
            if not (state_dir() / "vault.db").exists():
                return b""
            _append(b"")
        return _path().read_bytes()
    except OSError as error:
        raise UserError(f"cannot use {_path()}: {error.strerror}. Check its permissions.") from None


def _append(lines: bytes) -> None:
    if not _path().exists():
        lines = _from_record() + lines
    private_dir(state_dir())
    with open(_path(), "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(lines)


def _from_record() -> bytes:
    from seamtap.store.reader import Filter, read_calls

    with read_calls() as reader:
        found = {(row.client, row.project, row.session) for row in reader.calls(Filter()) if row.hidden}
    # Older rows name the working folder, which may be below the project.
    projects = {folder: str(project_of(Path(folder))) for _, folder, _ in found if folder and os.path.isdir(folder)}
    entries = (CloakedSession(client, projects.get(folder or "", folder), session) for client, folder, session in found)
    return b"".join(_line(entry, True) for entry in entries)
