"""Lists the places where the config files for a folder can be, and picks the file at each."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from seamtap.config.project import Location, is_own, locate
from seamtap.home import home_folder, state_dir

if TYPE_CHECKING:  # a launch with no project's file need not load hashlib
    from seamtap.config.trust import TrustMarks

Kind = Literal["user", "project", "named"]


class Place(NamedTuple):
    kind: Kind
    candidates: tuple[Path, ...]
    """The first that exists is used."""


class Search:
    def __init__(self, explicit: Path | None, folder: Path, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.location: Location = locate(folder, environ)
        self.project = self.location.project
        state = state_dir(environ)
        self.trusted = state / "trusted"
        own = state / "seamtap.json"
        if explicit:
            named = folder / explicit
            self.places = [Place("user", () if same_place(named, own) else (own,)), Place("named", (named,))]
            return
        users = (own, home_folder(environ) / ".pify/pify.json")
        resolved = {_in_real_folder(path) for path in users}
        self.places = [Place("user", users)]
        for each in reversed(self.location.folders):
            self.places.append(Place("project", tuple(p for p in self.location.candidates(each) if p not in resolved)))

    @property
    def candidates(self) -> list[Path]:
        """Lists every possible config file, nearest first."""
        return [path for place in reversed(self.places) for path in place.candidates]

    def file_at(self, place: Place, skipped: list[Path]) -> Path | None:
        """Adds to `skipped` what belongs to another user."""
        for path in place.candidates:
            if place.kind == "named":
                return path
            if os.path.lexists(path):
                if place.kind == "user" or is_own(path) or self._works_with_owner(path):
                    return path
                skipped.append(path)
        return None

    def marks_of(self, path: Path) -> "TrustMarks":
        from seamtap.config.trust import TrustMarks

        checkout = self.location.checkout
        is_in_checkout = checkout and path.is_relative_to(checkout.root)
        return TrustMarks(self.trusted, path, checkout.in_main(path) if checkout and is_in_checkout else path)

    def root_of(self, path: Path) -> Path:
        """Returns the top of the tree that came with a project's file."""
        return next((root for root in self.location.checkout or () if path.is_relative_to(root)), path.parent)

    def _works_with_owner(self, path: Path) -> bool:
        """Whether another user's file counts, as in a container or under sudo, where they own the whole project."""
        here = self.location.folders[0]
        return path.parent == here or (
            path.lstat().st_uid == here.stat().st_uid and bool(self.marks_of(path).existing())
        )


def same_place(one: Path, other: Path) -> bool:
    return _in_real_folder(one) == _in_real_folder(other)


def _in_real_folder(path: Path) -> Path:
    return Path(os.path.realpath(path.parent)) / path.name
