"""Reads what a tool call does: which file it reads or writes, or which command it runs.

Harnesses name their tools differently but their parameters much alike, so the parameters decide.
"""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from seamtap.wire.harness.tool_scripts import calls_in_script
from seamtap.wire.jsonio import as_object, as_text
from seamtap.wire.model import Block

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "notebook_path", "target_file", "filename", "file")
_COMMAND_KEYS = ("command", "cmd", "commands", "chars")
_OLD_TEXT_KEYS = frozenset(("old_string", "oldString", "old_str", "oldText", "old_text"))
_REMARK_KEYS = frozenset(("description", "instruction", "justification", "explanation"))
_PATCHED_FILE = re.compile(
    r"^(?:\*\*\* (?:Add|Update|Delete) File: |--- .*\n\+\+\+ (?:b/)?)(.+?)\r?$(?:\n\*\*\* Move to: (.+?)\r?$)?",
    re.MULTILINE,
)


@dataclass(frozen=True, slots=True)
class Action:
    tool: str
    path: str | None = None
    command: str | None = None
    text: str = ""  # all that it is given, or for a file, what it puts there
    old_text: str = ""  # what an edit expects the file to hold


def actions_of(call: Block) -> list[Action]:
    """Returns one action for most calls, one for each file of a patch, and one for each tool that a script calls."""
    name, given = full_name(call), call.input
    script = given if isinstance(given, str) else as_text(as_object(given).get("code"))
    inner = [] if script.lstrip().startswith("***") else calls_in_script(script)
    return [action for each in inner or [(name, given)] for action in _actions(*each)]


def full_name(call: Block) -> str:
    """Returns a tool's name with its namespace, which is how Codex tells MCP servers apart."""
    namespace = as_text(as_object(call.node).get("namespace")).rstrip("_")
    return f"{namespace}__{call.name}" if namespace not in ("", "functions") else call.name or ""


def source_of(call: Block) -> str | None:
    """Returns the one file that a call is about, or `$ ` and its commands."""
    actions = actions_of(call)
    if len(paths := {action.path for action in actions}) == 1 and None not in paths:
        return paths.pop()
    commands = [action.command or f"cat {action.path}" for action in actions if action.command or action.path]
    return f"$ {'; '.join(commands)}" if commands else None


def patch_actions(tool: str, patch: str) -> list[Action]:
    """Returns an action for each file of a unified diff, or of a patch in the format of `apply_patch`."""
    _, *rest = _PATCHED_FILE.split(patch)
    files = zip(rest[::3], rest[1::3], rest[2::3], strict=True)
    return [_diff_action(tool, moved or path, diff, is_moved=bool(moved)) for path, moved, diff in files]


def strings_in(value: Any, key: str = "") -> Iterator[tuple[str, str]]:
    """Yields each string, keys included, with the key that holds it."""
    if isinstance(value, str):
        yield key, value
    elif isinstance(value, list):
        for each in value:
            yield from strings_in(each, key)
    elif isinstance(value, dict):
        for name, each in value.items():
            yield "", name
            yield from strings_in(each, name)


def _actions(tool: str, given: Any) -> list[Action]:
    fields, strings = as_object(given), list(strings_in(given))
    whole = "\n".join(text for _, text in strings)
    if "patch" in tool and (patched := patch_actions(tool, whole)):
        return patched
    path = next(filter(None, (as_text(fields.get(key)) for key in _PATH_KEYS)), None)
    if pattern := as_text(fields.get("pattern")):
        return [
            Action(tool, command=f"{'grep' if 'grep' in tool.lower() else 'find'} {pattern} {path or '.'}", text=whole)
        ]
    if path and isinstance(fields.get("diff"), str):
        return [_diff_action(tool, path, fields["diff"])]
    if path:
        old = (text for key, text in strings if key in _OLD_TEXT_KEYS)
        new = (text for key, text in strings if key not in _OLD_TEXT_KEYS and key not in _REMARK_KEYS)
        return [Action(tool, path, text="\n".join(new), old_text="\n".join(old))]
    return [Action(tool, command=_command(fields), text=whole)]


def _command(fields: dict[str, Any]) -> str | None:
    key = next((key for key in _COMMAND_KEYS if fields.get(key)), "")
    if isinstance(given := fields.get(key), list):
        return "\n".join(map(as_text, given)) if key == "commands" else shlex.join(map(as_text, given))
    return as_text(given) or None


def _diff_action(tool: str, path: str, diff: str, is_moved: bool = False) -> Action:
    lines = diff.splitlines()
    added, others = (line for line in lines if line[:1] == "+"), (line for line in lines if line[:1] != "+")
    if is_moved:  # all of it is new to that path
        return Action(tool, path, text=diff)
    return Action(tool, path, text="\n".join(added), old_text="\n".join(others))
