"""Which project a folder belongs to, and where that project's config files can be."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from seamtap.config.repository import Checkout, find_checkout
from seamtap.home import home_folder

FILE_NAMES = ("seamtap.json", "pify.json")


class Location(NamedTuple):
    folders: list[Path]
    """The folder itself, then each parent that may hold the project's file. Links are resolved."""
    checkout: Checkout | None

    @property
    def project(self) -> Path:
        if self.checkout:
            return self.checkout.main_root
        with_file = (each for each in self.folders if any(is_own(each / name) for name in FILE_NAMES))
        return next(with_file, self.folders[0])

    def candidates(self, folder: Path) -> list[Path]:
        """Returns the files that can stand for one of `folders`, best first."""
        paths = [folder / name for name in FILE_NAMES]
        # A file that git ignores is missing from a new worktree, which must not lose its settings for that.
        if (checkout := self.checkout) and checkout.root != checkout.main_root and folder.is_relative_to(checkout.root):
            paths += [checkout.in_main(path) for path in paths]
        return paths


def project_of(folder: Path, environ: Mapping[str, str]) -> Path:
    """Returns the project of a folder.

    That is the repository's main root, for all of its subfolders, submodules and worktrees. Outside a repository it
    is the nearest folder with a config file, or else the folder itself.
    """
    return locate(folder, environ).project


def locate(typed: Path, environ: Mapping[str, str]) -> Location:
    home = _resolved(home_folder(environ))
    folders = _with_parents(_resolved(typed), home)
    if checkout := find_checkout(folders):
        return Location(folders[: folders.index(checkout.root) + 1], checkout)
    # A link in a project can lead to a folder that is in no repository. Who went through it is still in the project.
    link = next(filter(os.path.islink, (typed, *typed.parents)), None)
    if link and _resolved(link.parent) not in (home, *home.parents):
        around = locate(link.parent, environ)
        return Location(list(dict.fromkeys(folders + around.folders)), around.checkout)
    return Location(folders, None)


def is_own(path: Path) -> bool:
    """Whether the file exists, and belongs to the user."""
    return os.path.lexists(path) and (os.name == "nt" or path.lstat().st_uid == os.geteuid())


def _with_parents(folder: Path, home: Path) -> list[Path]:
    """Stops below home, where a repository of dotfiles would make all else one project."""
    folders = [folder, *folder.parents]
    return folders[: folders.index(home) or 1] if home in folders else folders


def _resolved(path: Path) -> Path:
    return Path(os.path.realpath(path))
