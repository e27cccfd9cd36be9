"""What the commands that read the record have in common."""

from seamtap.store.reader import CallReader

NOTHING_RECORDED = (
    "nothing is recorded yet. Record a session with `seamtap run claude`\n"
    "(or codex, or any other program), or see an example with `seamtap demo`."
)


def chosen_session(reader: CallReader, name: str | None) -> str | None:
    """The whole id for `--session`. An empty store has no session to look for, and says so in its own way."""
    return reader.find_session(name) if name is not None and reader.last_seq() else name
