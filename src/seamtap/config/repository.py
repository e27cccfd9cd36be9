"""Finds the git checkout around a folder. It reads git's own files, since a launch cannot wait for `git`."""

import os
import re
from pathlib import Path
from typing import NamedTuple


class Checkout(NamedTuple):
    root: Path
    main_root: Path
    """The same as `root`, except in a linked worktree."""

    def in_main(self, path: Path) -> Path:
        """Where a path of this checkout lies in the main one."""
        return self.main_root / path.relative_to(self.root)


def find_checkout(folders: list[Path]) -> Checkout | None:
    """Looks in a folder and its parents, nearest first. A submodule counts as part of the repository that holds it."""
    root = None
    for folder in folders:
        if os.path.exists(folder / ".git"):
            if root and not _is_submodule(root, folder):
                break
            root = folder
    return Checkout(root, _main_root(root)) if root else None


def _is_submodule(inner: Path, outer: Path) -> bool:
    paths = re.findall(r'(?m)^\s*path\s*=\s*"?(.+?)"?\s*$', _read(outer / ".gitmodules"))
    return inner.relative_to(outer).as_posix() in paths


def _main_root(root: Path) -> Path:
    git_dir = _followed(root / ".git", prefix="gitdir: ")
    common = git_dir and _followed(git_dir / "commondir")
    # Any folder can claim to be a worktree, so the repository must name it in return.
    if not (git_dir and common and _followed(git_dir / "gitdir") == root / ".git"):
        return root
    return common.parent if common.name.startswith(".") else common  # a bare repository has no checkout


def _followed(file: Path, prefix: str = "") -> Path | None:
    """The path that one of git's files holds."""
    target = _read(file).removeprefix(prefix).strip()
    return Path(os.path.realpath(file.parent / target)) if target and "\0" not in target else None


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""
