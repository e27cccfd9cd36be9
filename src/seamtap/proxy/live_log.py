"""The event log as it is written while calls go on: one file a session. For the recorder's thread."""

import re
import time
from collections.abc import Callable
from hashlib import sha256
from pathlib import Path

from seamtap.config.load import LoadedConfig
from seamtap.errors import UserError
from seamtap.report.events import call_events, encode_event, session_shutdown, session_start
from seamtap.report.sniff import Sniffing, saved_settings
from seamtap.store.logfiles import append_to_log
from seamtap.store.reader import read_calls
from seamtap.store.records import CallRow
from seamtap.wire.jsonio import Json


class LiveLog:
    def __init__(self, notice: Callable[[str, str], None]) -> None:
        self._notice = notice
        self._saved = Sniffing()
        self._sessions: dict[Path, tuple[str, bool]] = {}  # and whether the file is indented

    def refresh(self) -> None:
        """Take up what `seamtap sniff` has saved since."""
        try:
            self._saved = saved_settings()
        except (UserError, OSError) as error:
            self._notice("sniff", str(error))

    def sniffing(self, loaded: LoadedConfig) -> Sniffing:
        return self._saved.under(loaded.config)

    def write(self, row: CallRow, loaded: LoadedConfig) -> None:
        """Logs a stored call. It is read back, so that the log can hold nothing that the store masks."""
        if not (row.is_model_call and (paths := _paths(row, loaded))):
            return
        try:
            with read_calls() as reader:
                events = list(call_events(row, reader.bodies(reader.find_call(row.id))))
        except UserError as error:
            self._notice("log", f"calls go on, but some are missing from the event log: {error}")
            return
        for path in paths:
            is_open = path in self._sessions and path.exists()
            self._sessions[path] = row.session, self.sniffing(loaded).pretty_print
            self._append(path, events if is_open else [session_start(row), *events])

    def close(self) -> None:
        for path, (session, _) in self._sessions.items():
            if path.exists():
                self._append(path, [session_shutdown(session, time.time())])

    def _append(self, path: Path, events: list[Json]) -> None:
        session, pretty = self._sessions[path]
        try:
            append_to_log(path, session, b"".join(encode_event(event, pretty) for event in events))
        except (OSError, UserError) as error:
            self._notice("log", f"calls go on, but the event log in {path.parent} cannot be written: {error}")


def _paths(row: CallRow, loaded: LoadedConfig) -> list[Path]:
    paths = []
    if (folder := loaded.config.log_dir) and (file := loaded.file_of("logDir")):
        paths.append(file.folder / Path(folder).expanduser() / f"seamtap-{_file_name(row.session)}.jsonl")
    if row.client == "pi":
        paths.append(Path("~/.pi/logs").expanduser() / f"pi-http-sniff-{_file_name(row.session)}.jsonl")
    return paths


def _file_name(session: str) -> str:
    """A session's id comes from a header, and may hold anything."""
    safe = re.sub(r"[^A-Za-z0-9_-]", "_", session)[:80]
    return safe if safe == session else f"{safe}-{sha256(session.encode(errors='replace')).hexdigest()[:12]}"
