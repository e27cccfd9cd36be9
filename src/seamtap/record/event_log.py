"""The sink that writes the event log while calls go on, one file for each session."""

import re
import time
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path
from typing import NamedTuple

from seamtap.errors import UserError
from seamtap.home import home_folder
from seamtap.notices import Notices
from seamtap.report.events import call_events, encode_event, session_shutdown, session_start
from seamtap.report.sniff import Sniffing, sniff_settings
from seamtap.scope import Scope
from seamtap.store.logfiles import append_to_log
from seamtap.store.reader import read_calls
from seamtap.store.records import CallRow
from seamtap.wire.jsonio import Json


class _OpenLog(NamedTuple):
    session: str
    is_indented: bool
    notices: Notices


class EventLog:
    def __init__(self) -> None:
        self._files: dict[Path, _OpenLog] = {}

    def write(self, calls: Sequence[tuple[CallRow, Scope]]) -> None:
        """Reads each call back from the store, so that the log can hold nothing that the store masks."""
        for row, scope in calls:
            if not (row.is_model_call and (paths := _paths(row, scope))):
                continue
            try:
                with read_calls() as reader:
                    events = list(call_events(row, reader.bodies(reader.find_call(row.id))))
            except UserError as error:
                scope.notices.say_once("log", f"calls go on, but some are missing from the event log: {error}")
                continue
            for path in paths:
                is_open = path in self._files and path.exists()
                self._files[path] = _OpenLog(row.session, sniffing(scope).pretty_print, scope.notices)
                self._append(path, events if is_open else [session_start(row), *events])

    def close(self) -> None:
        for path, log in self._files.items():
            if path.exists():
                self._append(path, [session_shutdown(log.session, time.time())])

    def _append(self, path: Path, events: list[Json]) -> None:
        session, pretty, notices = self._files[path]
        try:
            append_to_log(path, session, b"".join(encode_event(event, pretty) for event in events))
        except (OSError, UserError) as error:
            notices.say_once("log", f"calls go on, but the event log in {path.parent} cannot be written: {error}")


def sniffing(scope: Scope) -> Sniffing:
    """Reads what `seamtap sniff` has saved, which the config overrides."""
    try:
        return sniff_settings(scope)
    except (UserError, OSError) as error:
        scope.notices.say_once("sniff", str(error))
        return Sniffing().under(scope.config)


def _paths(row: CallRow, scope: Scope) -> list[Path]:
    paths, loaded = [], scope.loaded
    if (folder := loaded.config.log_dir) and (file := loaded.file_of("logDir")):
        paths.append(file.folder / Path(folder).expanduser() / f"seamtap-{_file_name(row.session)}.jsonl")
    if row.client == "pi":
        paths.append(home_folder(scope.environ) / ".pi/logs" / f"pi-http-sniff-{_file_name(row.session)}.jsonl")
    return paths


def _file_name(session: str) -> str:
    """A session's id comes from a header, and may hold anything."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", session)[:80]
    return safe if safe == session else f"{safe}-{sha256(session.encode(errors='replace')).hexdigest()[:12]}"
