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
        """Returns where a path of this checkout lies in the main one."""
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


def is_untracked(path: Path) -> bool:
    """Whether git's index shows that the file is not part of the repository. False if that is unknown."""
    path = Path(os.path.realpath(path))
    root = next((folder for folder in path.parents if os.path.exists(folder / ".git")), None)
    if root is None:
        return False
    git_dir = _followed(root / ".git", prefix="gitdir: ") or root / ".git"
    index = _read(git_dir / "index")
    # Version 4 shortens its paths, and a split index keeps them in another file.
    lists_all = index.startswith(("DIRC\0\0\0\2", "DIRC\0\0\0\3")) and not any(git_dir.glob("sharedindex.*"))
    return lists_all and f"{path.name}\0" not in index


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
    """Returns the path that one of git's files holds."""
    target = _read(file).removeprefix(prefix).strip()
    return Path(os.path.realpath(file.parent / target)) if target and "\0" not in target else None


def _read(file: Path) -> str:
    try:
        return os.fsdecode(file.read_bytes()) if file.is_file() else ""
    except OSError:
        return ""
