"""The config in force for one folder: its files, their rules, and the settings that they add up to."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import Struct, field

from seamtap.config.rules import Rule
from seamtap.config.schema import Config
from seamtap.config.search import Kind, Place, Search
from seamtap.config.watch import Watch

if TYPE_CHECKING:  # a launch with no project's file need not load hashlib
    from seamtap.config.trust import Trust


class ConfigFile(Struct, frozen=True, eq=False):
    path: Path
    place: Place
    config: Config
    """Its settings, with the gaps filled from the files before it. `rules` holds only its own."""
    written: dict[str, Any] = {}
    """What it sets itself, as the file spells it."""
    project: Path | None = None
    """For a project's file, that project. Its budgets and its retention are for that project's calls alone."""
    depth: int = 0
    """How many files come before it."""
    trust: "Trust | None" = None
    """None for a file that needs none."""

    @property
    def kind(self) -> Kind:
        """Whether it is the user's own, was found in the project, or was named by --config."""
        return self.place.kind

    @property
    def folder(self) -> Path:
        """Returns the folder that its relative paths start from."""
        return self.path.parent


NO_FILE = ConfigFile(Path("seamtap.json"), Place("user", ()), Config())


class LoadedRule(Struct, frozen=True):
    rule: Rule
    name: str
    """What messages and the record call it."""
    file: ConfigFile
    may_route: bool = True
    """False for a rule that is inherited by a file which routes calls itself."""


class LoadedConfig(Struct, frozen=True):
    config: Config = field(default_factory=Config)
    """The settings of all files together. For the rules in force, see `rules`."""
    files: tuple[ConfigFile, ...] = ()
    """The user's own first, the nearest last."""
    rules: tuple[LoadedRule, ...] = ()
    project: Path | None = None
    """The project of the folder, whether or not it has a file."""
    notices: tuple[str, ...] = ()
    """What to tell the user at the start."""
    problem: str = ""
    """Why the files as they are saved now are not in force, and what to do about it."""
    privacy_is_incomplete: bool = False
    """Whether a file that is not in force asks to hide something, and that cannot be done."""
    search: Search | None = None
    watch: Watch = field(default_factory=Watch)
    """The files whose change could make it another config."""

    @property
    def explicit(self) -> bool:
        return any(file.kind == "named" for file in self.files)

    @property
    def has_project_file(self) -> bool:
        return any(file.kind == "project" for file in self.files)

    def file_of(self, key: str) -> ConfigFile | None:
        """Returns the file whose value for a top-level key, such as "retention" or "logDir", is in force."""
        return next((file for file in reversed(self.files) if key in file.written), None)

    def awaiting_trust(self) -> list["Trust"]:
        return [file.trust for file in self.files if file.trust and not file.trust.is_given()]
