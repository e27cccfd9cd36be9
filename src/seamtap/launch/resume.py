"""How each harness resumes a conversation: whether a launch may resume a cloaked one, and the command that does."""

import re
from typing import NamedTuple

from seamtap.launch import options
from seamtap.store.cloaked_sessions import has_cloaked_session, was_cloaked

_WHOLE_ID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}|ses_\w{20,}")


class ResumeOptions(NamedTuple):
    client: str  # as the record has it
    by_name: tuple[str, ...]  # resume a session of any project, by id, by name or from a list. seamtap prints the first
    from_here: tuple[str, ...]  # resume one of this project
    one_shot: tuple[str, ...]  # leave no way to resume later on
    unsaved: tuple[str, ...] = ()
    repeated: tuple[tuple[str, str | None], ...] = ()  # options without which a resume finds no session or provider


HARNESSES = {
    "claude": ResumeOptions(
        "claude-code",
        ("--resume", "-r", "--from-pr"),
        ("--continue", "-c"),
        ("--print", "-p"),
        ("--no-session-persistence",),
    ),
    "codex": ResumeOptions(
        "codex", ("resume", "fork"), ("--last",), ("exec", "e", "review"), ("--ephemeral",), (("--profile", "-p"),)
    ),
    "pi": ResumeOptions(
        "pi",
        ("--session", "--resume", "-r", "--fork"),
        ("--continue", "-c", "--session-id"),
        ("--print", "-p"),
        ("--no-session",),
        (("--agent-dir", None), ("--session-dir", None)),
    ),
    "gemini": ResumeOptions("gemini", ("--session-file",), ("--resume", "-r"), ("--prompt", "-p")),
    "opencode": ResumeOptions("opencode", ("--session", "-s"), ("--continue", "-c"), ("run",)),
}


def may_resume_cloaked(harness: str, args: list[str], project: str | None) -> bool:
    """Whether this launch may resume a cloaked conversation, also by picking one after the start."""
    if not (words := HARNESSES.get(harness)):
        return False
    args = options.before_separator(args)
    given = {arg.partition("=")[0] for arg in args}
    spelled_out = given | {f"-{letter}" for arg in args if re.fullmatch(r"-[a-zA-Z]{2,4}", arg) for letter in arg[1:]}
    is_from_here = not spelled_out.isdisjoint(words.from_here) and "--all" not in given
    if not spelled_out.isdisjoint(words.by_name) and not is_from_here:
        ids = {value for word in words.by_name for value, *_ in options.find(args, word)}
        if not ids or not all(map(_WHOLE_ID.fullmatch, ids)):
            return has_cloaked_session(words.client, None)
        if any(map(was_cloaked, ids)):
            return True
    can_pick = is_from_here or given.isdisjoint(words.one_shot)
    return can_pick and has_cloaked_session(words.client, project)


def resume_args(harness: str, args: list[str], session: str) -> list[str] | None:
    """Returns the harness's arguments that go on with a session. None if it was not saved."""
    words = HARNESSES[harness]
    if not options.flags_in(args).isdisjoint(words.unsaved):
        return None
    if harness == "gemini":  # it does not tell its session's id, and its `latest` is the last one that was begun
        resumed = options.last_value(args, "--resume", "-r") or "-"
        return ["--resume", "latest" if resumed.startswith("-") else resumed]
    kept = [word for name in words.repeated for each in options.find(args, *name) for word in (name[0], each.value)]
    return [*kept, words.by_name[0], session]
