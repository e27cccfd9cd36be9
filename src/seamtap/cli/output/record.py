"""What the commands that read the record have in common."""

from seamtap.errors import UserError
from seamtap.store.reader import CallReader, Filter, StoredBodies
from seamtap.store.records import CallRow

NOTHING_RECORDED = (
    "nothing is recorded yet. Record a session with `seamtap run claude`\n"
    "(or codex, or any other program), or see an example with `seamtap demo`."
)


def chosen_session(reader: CallReader, name: str | None) -> str | None:
    """Resolves `--session` to a full id. With an empty store, it returns the name as given."""
    return reader.find_session(name) if name is not None and reader.last_seq() else name


def chosen_call(reader: CallReader, name: str, turn: bool = False) -> CallRow:
    """Finds a call. With `turn`, `last` skips side calls, such as the harness's request for a title."""
    if not reader.last_seq():
        raise UserError(NOTHING_RECORDED)
    call = reader.find_call(name)
    if turn and name == "last" and call.purpose != "turn":
        return next((each for each in reader.newest_first(Filter(call.session)) if each.purpose == "turn"), call)
    return call


def why_no_bodies(bodies: StoredBodies | None) -> str | None:
    if bodies is None:
        return "The request and the reply are no longer stored; `retention` in the config sets how long they are."
    if bodies.exchange.filtered:
        return "The model filter excluded the request and the reply; `seamtap sniff all` keeps those of every model."
    return None


def stored_prompt(reader: CallReader, call: CallRow) -> StoredBodies:
    bodies = reader.bodies(call)
    if bodies is None or bodies.prompt is None:
        notes = " ".join(bodies.exchange.notes) if bodies and not bodies.request else ""
        why = why_no_bodies(bodies) or notes or "Its request is not a conversation; `seamtap show` prints it."
        raise UserError(f"cannot read call {call.id}. {why}")
    return bodies
