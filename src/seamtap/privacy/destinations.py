"""Decides what becomes of the placeholders in a tool call, by where the call would put their values.

docs/restoring.md lists these places for users; keep the two in step.
"""

import re
from collections.abc import Callable, Iterable
from fnmatch import fnmatchcase
from pathlib import PurePosixPath
from typing import NamedTuple

from seamtap.config.privacy import Privacy
from seamtap.privacy.placeholders import placeholders_written_in
from seamtap.wire.harness.shell_actions import shell_actions
from seamtap.wire.harness.tool_actions import Action, actions_of, full_name
from seamtap.wire.model import Block

_PUBLIC_FILE = re.compile(
    r"""(?:^|/)(?: [^/]*\.(?:example|sample|template|dist)(?:\.[^/.]+)?
                 | \.?env[_-](?:example|sample|template) | \.?(?:example|sample|template)\.env
                 | (?:README|CHANGELOG|CONTRIBUTING)(?:\.[^/]*)? | docs?/.*\.(?:md|mdx|rst|adoc)
                 | (?:COMMIT|TAG)_EDITMSG | MERGE_MSG )\Z""",
    re.IGNORECASE | re.VERBOSE,
)
_PUBLISHING_COMMAND = re.compile(
    r"""git\ (?:commit|tag|notes|merge) | (?:hg|svn)\ (?:commit|ci) | jj\ (?:commit|describe|desc|new)
      | (?:gh|glab)\ (?:pr|mr|issue|discussion|release|gist|snippet|search)\b.*
      | (?:gh|glab)\ api\ .*\b(?:issues|pulls|merge_requests|comments|releases|gists)\b.*""",
    re.VERBOSE,
)
# Tools are matched by their names, as lower-case words.
_POST = r"(?:pull\ request|merge\ request|pr|issue|comment|discussion|gist|commit)s?"
_PUBLISHING_TOOL = re.compile(
    rf"""\b(?: (?:create|update|edit|add|post|submit|reply|save|merge)\b.*\b{_POST} | {_POST}\ (?:create|update|write)
             | git\ commit | push\ files | create\ or\ update\ file
             | (?:slack|discord|teams)\b.*\b(?:post|send|reply) )\b""",
    re.VERBOSE,
)
_WEB_TOOL = re.compile(
    r"""\b(?: (?:web|internet|google|bing)\ ?(?:search|fetch|run) | search\ (?:the\ )?(?:web|internet) | codesearch
            | fetch\ (?:url|page|web\w*|html|markdown) | (?:^|fetch\ )fetch$ | brave | tavily | exa | duckduckgo
            | perplexity | firecrawl | kagi | searxng | serpapi | serper | jina )\b""",
    re.VERBOSE,
)
_WEB_DESCRIPTION = re.compile(
    r"[^.\n]{0,60}\b(?:(?:search|fetch)\w* (?:on |from )?(?:the |a )?(?:web|internet|url)|(?:web|internet) search)",
    re.IGNORECASE,
)
_GARBLED = (
    "{} in it stands for no value and could overwrite a real one. Make the call again, with each placeholder copied "
    "exactly."
)
_LONGEST_PLACE = 120


class Verdict(NamedTuple):
    kept: frozenset[str] = frozenset()  # the placeholders that stay as they are
    places: tuple[str, ...] = ()  # the files, commands and tools that get a secret
    refusal: str | None = None  # why the call must not run, worded for the model


class Destinations(NamedTuple):
    privacy: Privacy
    description_of: Callable[[str], str]  # takes a tool's name
    file_holds: Callable[[str, str], bool]  # takes a path and a placeholder

    def judge(self, call: Block, kinds: dict[str, str], garbled: str | None) -> Verdict:
        """Takes the kind of each placeholder in the call, and a garbled one if it has any."""
        tool, placeholders = full_name(call), set(kinds)
        secrets = {name for name, kind in kinds.items() if kind == "secret"}
        actions = actions_of(call)
        keeps = [self._keeps_placeholders(action) for action in actions]
        if all(keeps) or _matches(self.privacy.never_restore_in, tool, call.name):
            return Verdict(frozenset(placeholders))
        if garbled:
            return Verdict(refusal=_GARBLED.format(garbled))
        held = [placeholders & placeholders_written_in(f"{each.path} {each.text} {each.old_text}") for each in actions]
        # A script may get a value to any of its tools by ways that cannot be followed without running it.
        stray = placeholders.difference(*held) if actions[0].tool != tool else set()
        kept, restored, places = set[str](), set[str](), list[str]()
        for action, names, is_kept in zip(actions, held, keeps, strict=True):
            if is_kept:
                kept |= names | stray
                continue
            restored |= names | stray
            for step in _steps(action) if (names | stray) & secrets else ():
                if not (given := (placeholders_written_in(step.text) | stray) & secrets):
                    continue
                if leaked := self._published(step, given):
                    return Verdict(refusal=_publishing(min(leaked), _place(step)))
                places.append(_place(step))
        if both := kept & restored:
            return Verdict(refusal=f"{min(both)} in it may go both to the web and to another tool. Make two calls.")
        return Verdict(frozenset(kept), tuple(places or ([tool] if secrets - kept else [])))

    def _keeps_placeholders(self, action: Action) -> bool:
        if _matches(self.privacy.never_restore_in, action.tool):
            return True
        if _matches(self.privacy.restore_in, action.tool):
            return False
        if _WEB_TOOL.search(_words(action.tool)):
            return True
        return not (action.path or action.command) and bool(_WEB_DESCRIPTION.match(self.description_of(action.tool)))

    def _published(self, step: Action, secrets: set[str]) -> set[str]:
        """Returns the secrets that the step would newly put where others read them."""
        if _matches(self.privacy.restore_in, step.tool, step.command) or self._is_allowed_file(step.path):
            return set()
        new = secrets - placeholders_written_in(step.old_text)
        if _PUBLISHING_TOOL.search(_words(step.tool)) or _PUBLISHING_COMMAND.fullmatch(step.command or ""):
            return new
        if step.path and _PUBLIC_FILE.search(step.path.replace("\\", "/")):
            return {name for name in new if not self.file_holds(step.path, name)}
        return set()

    def _is_allowed_file(self, path: str | None) -> bool:
        parts = PurePosixPath(path.replace("\\", "/")).parts if path else ()
        return _matches(self.privacy.restore_in, path, *("/".join(parts[n:]) for n in range(len(parts))))


def _steps(action: Action) -> Iterable[Action]:
    if action.command is None or _PUBLISHING_TOOL.search(_words(action.tool)):
        return [action]
    return shell_actions(action.tool, action.command, lambda text: " ".join(placeholders_written_in(text)))


def _matches(globs: list[str], *names: str | None) -> bool:
    return any(fnmatchcase(name, glob) for glob in globs for name in names if name)


def _words(name: str) -> str:
    return " ".join(re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z\d]+", name[:200])).lower()


def _place(step: Action) -> str:
    place = step.path or (f"$ {step.command}" if step.command else step.tool)
    return " ".join(place.split())[-_LONGEST_PLACE:]


def _publishing(placeholder: str, place: str) -> str:
    return (
        f"it would put the secret behind {placeholder} into `{place.removeprefix('$ ')}`, which others may read. "
        "Make the call again with a dummy value, or without one. If the real value belongs there, ask the user to add "
        "that place to `privacy.restoreIn` in seamtap's config."
    )
