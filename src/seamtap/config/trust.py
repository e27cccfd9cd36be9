"""A project's config file may have come with a clone or a pull, so it is used only once the user trusts it.

Trust is for the content of the file and of the project's files that its hooks name, at one place in one project.
A link is not followed: a copy of a trusted file in another folder would reach that folder's other scripts.
"""

import os
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from seamtap.config.hook_files import HookFiles
from seamtap.config.rules import Hook
from seamtap.config.source import Source
from seamtap.errors import UserError
from seamtap.home import write_private


class TrustMarks:
    """What was trusted at one place: a file in `trusted/` for each worktree, which holds a hash."""

    def __init__(self, folder: Path, path: Path, in_main_checkout: Path) -> None:
        self._shared, own = (sha256(os.fsencode(each)).hexdigest() for each in (in_main_checkout, path))
        self.own = folder / own if own == self._shared else folder / f"{self._shared}-{own}"
        self._before_worktrees = folder / own  # where the first release kept a worktree's

    def existing(self) -> list[Path]:
        """Lists the marks on disk, this checkout's first."""
        shared = sorted(self.own.parent.glob(f"{self._shared}*"))
        return list(filter(os.path.isfile, dict.fromkeys([self.own, self._before_worktrees, *shared])))

    def holding(self, digest: str) -> Path | None:
        for mark in self.existing():
            with suppress(OSError):
                if mark.read_bytes() == digest.encode():
                    return mark
        return None


class Trust:
    """One version of a project's config file and of its hooks' files, and whether the user trusts it."""

    def __init__(self, source: Source, hooks: list[Hook], root: Path, marks: TrustMarks) -> None:
        self.source, self.root, self.marks, self._hooks = source, root, marks, hooks
        self.of_hooks = {hook.address: HookFiles(hook, source.path.parent, root) for hook in hooks}
        self.files = dict(sorted(each for files in self.of_hooks.values() for each in files.digests.items()))
        # By relative names, which are the same in each worktree.
        listing = "".join(f"\0{self.name_of(path)}\0{digest}" for path, digest in self.files.items())
        self.digest = sha256(source.content + os.fsencode(listing)).hexdigest()

    def name_of(self, path: Path) -> str:
        return os.path.relpath(path, self.source.path.parent)

    def is_given(self) -> bool:
        mark = self.marks.holding(self.digest)
        if mark and mark != self.marks.own:  # it must outlast the other worktree's next version
            with suppress(OSError):
                write_private(self.marks.own, self.digest.encode())
        return mark is not None

    def trusted_code(self, hook: Hook) -> dict[Path, str] | None:
        """Returns the hashes of a hook's files as they are on disk now, or None if the user has not trusted those."""
        known = self.of_hooks[hook.address]
        if known.watch.has_changed():
            now = Trust(self.source, self._hooks, self.root, self.marks)
            if now.of_hooks[hook.address].digests != known.digests and not now.is_given():
                return None
            known = self.of_hooks[hook.address] = now.of_hooks[hook.address]
        return known.digests

    def warning(self) -> str:
        subject = f"{self.source.path}"
        if not self.marks.existing():
            return f"{subject} is not trusted yet."
        return f"{subject}{', or a file that its hooks name,' * bool(self.files)} has changed since you trusted it."

    def refusal(self) -> UserError:
        advice = f"Review it with `seamtap check`, then run `seamtap trust` in {self.source.path.parent}."
        return UserError(f"{self.warning()} {advice}")
